"""The doubled set, against a Python list of its keys."""

import random

import pytest
import torch

from treeheap.search import BudgetExhausted, DoubledSet, Status, binary_search


def random_set(seed):
    rng = random.Random(seed)
    keys = sorted(rng.sample(range(-20, 20), 1 + seed % 9))
    doubled = DoubledSet.of(torch.tensor(keys), max_depth=4)
    for _ in range(seed % 5):
        offset = keys[-1] - keys[0] + rng.randint(1, 5)
        doubled, keys = doubled.doubled(offset), keys + [key + offset for key in keys]
    return doubled, keys


@pytest.mark.parametrize("seed", range(30))
def test_every_integer_in_range_is_found_at_its_index_or_refused(seed):
    doubled, keys = random_set(seed)
    assert doubled.expand().tolist() == keys
    assert len(doubled) == len(keys)
    queries = torch.arange(keys[0] - 3, keys[-1] + 4)
    expected = [keys.index(query) if query in keys else -1 for query in queries.tolist()]
    for lookup in (doubled.search(queries), binary_search(torch.tensor(keys).take, len(keys), queries)):
        assert lookup.address.tolist() == expected
        assert lookup.status.tolist() == [Status.FOUND if at >= 0 else Status.NOT_FOUND for at in expected]


@pytest.mark.parametrize("budget", range(10))
def test_comparisons_are_counted_truly_and_stop_at_the_budget(budget):
    doubled, keys = random_set(44)
    calls = []

    class Watched(DoubledSet):
        def stored(self, sector, slot):
            calls.append("probe")
            return super().stored(sector, slot)

    def rule(position):
        calls.append("level")
        return position >= 0

    # Nine base keys doubled four times: the first key takes 4 levels, then the slots 4, 2, 1 and 0.
    lookup = Watched(**vars(doubled)).search(torch.tensor(keys[0]), rule, budget)
    assert lookup.comparisons == len(calls) == min(budget, 8)
    assert lookup.status == (Status.FOUND if budget >= 8 else Status.BUDGET_EXHAUSTED)


def test_growth_stops_at_the_greatest_depth():
    with pytest.raises(BudgetExhausted, match="greatest depth, 1"):
        DoubledSet.of(torch.tensor([1, 2]), max_depth=1).doubled(5).doubled(50)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda keys: DoubledSet.of(keys.base.flip(0), 3), "strictly increasing"),
        (lambda keys: keys.doubled(4), "breaks the order"),
        (lambda keys: keys.doubled(2**63 - 2), "beyond int64"),
        (lambda keys: keys.search(torch.tensor([1.5])), "must be int64"),
        (lambda keys: keys.search(keys.base, budget=-1), "cannot be negative"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(DoubledSet.of(torch.tensor([1, 3, 5]), max_depth=3))
