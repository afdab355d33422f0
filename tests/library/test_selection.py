"""Candidates, the masked predictor and the choice among rotations."""

import random

import pytest
import torch

from treeheap.candidates import draw_candidates
from treeheap.heap import depths
from treeheap.masked import NeighbourPredictor, correlated_heaps, hide
from treeheap.permute import edges_kept, invert, permute
from treeheap.selection import Settings, select

SWAPS = [1, 2, 4, 8, 12, 16]


def test_seed_42_draws_the_published_candidates():
    groups = draw_candidates(127, SWAPS, 12, random.Random(42))
    assert {name: (126 * edges_kept(group)).round().tolist() for name, group in groups.items()} == {
        "exact": [126] * 6,
        "mild": [120, 117, 109, 94, 86, 79],
        "random": [12, 13, 13, 10, 12, 12, 11, 13, 11, 13, 17, 9],
    }


@pytest.mark.parametrize("seed", range(17, 22))
def test_candidates_are_distinct_invertible_and_keep_levels(seed):
    candidates = torch.cat(list(draw_candidates(127, SWAPS, 12, random.Random(seed)).values()))
    assert len(candidates.unique(dim=0)) == 24
    assert (candidates.gather(1, invert(candidates)) == torch.arange(127)).all()
    assert (depths(127)[candidates] == depths(127)).all()


def test_more_candidates_than_exist_are_refused():
    with pytest.raises(ValueError, match="ask for fewer"):
        draw_candidates(3, [1, 1], 0, random.Random(0))


def test_correlation_decays_with_distance_in_the_tree():
    values = correlated_heaps(20_000, 7, 2, 0.8, torch.Generator().manual_seed(0))
    distances_from_node_3 = torch.tensor([2, 1, 3, 0, 2, 4, 4])
    covariances = (values * values[:, 3:4]).mean((0, 2))
    torch.testing.assert_close(covariances, 0.8**distances_from_node_3, atol=0.03, rtol=0)


def plain_error(weight, heap, hidden, node):
    zero = torch.zeros_like(heap[0])
    parent, sibling = (node - 1) // 2, node + 1 if node % 2 else node - 1
    children = [
        heap[child] for child in (2 * node + 1, 2 * node + 2) if child < len(heap) and not hidden[child]
    ]
    inputs = [
        zero if hidden[parent] else heap[parent],
        zero if hidden[sibling] else heap[sibling],
        sum(children) / len(children) if children else zero,
        torch.tensor([not hidden[parent], not hidden[sibling], len(children) / 2, 1]),
    ]
    return (weight @ torch.cat(inputs) - heap[node]).square().mean()


@pytest.mark.parametrize("seed", range(3))
def test_the_predictor_equals_a_loop_in_which_leaves_have_no_children(seed):
    generator = torch.Generator().manual_seed(seed)
    heaps = correlated_heaps(4, 15, 3, 0.9, generator).requires_grad_()
    hidden, predictor = hide(heaps, 0.4, generator), NeighbourPredictor(3, generator)
    permutations = torch.stack([torch.randperm(15, generator=generator) for _ in range(3)])
    rows = [
        torch.stack(
            [plain_error(predictor.weight, heaps[heap, order], hidden[heap], node) for order in permutations]
        )
        for heap, node in hidden.nonzero().tolist()
    ]
    fast, plain = predictor(heaps, permutations, hidden), torch.stack(rows)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(e.sum(), [heaps, predictor.weight]) for e in (fast, plain))
    )


def test_selection_waits_for_the_warm_up_and_then_finds_the_order_of_the_data():
    generator = torch.Generator().manual_seed(0)
    candidates = draw_candidates(31, [], 5, random.Random(0))["random"]
    settings = Settings(
        steps=150, warm_up=40, batch=32, replicas=4, predictor_rate=0.02, validation_batches=1
    )

    def draw(count):
        return permute(correlated_heaps(count, 31, 2, 0.9, generator), invert(candidates[3]))

    selection = select(draw, candidates, settings, generator)
    assert (selection.mass[:41] == selection.mass[0, 0]).all()
    assert selection.mass[-1, 3] > 0.9
    assert selection.validation_mse.argmin() == 3
    assert selection.replica_mass.argmax(-1).tolist() == [3] * 4


def test_a_batch_with_nothing_hidden_does_no_harm():
    generator = torch.Generator().manual_seed(0)
    settings = Settings(steps=20, warm_up=0, batch=1, replicas=1, mask_rate=0.1, validation_batches=1)
    candidates = torch.tensor([[0, 1, 2], [0, 2, 1]])
    selection = select(
        lambda count: correlated_heaps(count, 3, 1, 0.5, generator), candidates, settings, generator
    )
    assert selection.mass.isfinite().all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"steps": 100}, "warm-up of 150"), ({"batch": 8}, "64 replicas"), ({"mask_rate": 0}, "mask_rate")],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Settings(**settings)
