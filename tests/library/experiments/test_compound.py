"""S1-COMPOUND-C01, run from its prereg on the invented lexicon."""

import json
from statistics import mean

import pytest
from shipped_claims import gate_results, plan_of

from araflow.run import Run
from treeheap.experiments.compound import CompoundSettings, experiment

CLAIM = "S1-COMPOUND-C01"


def params_of(arm, stage):
    prereg = plan_of(CLAIM).prereg
    return prereg.params | prereg.stages[stage].params | prereg.arms[arm] | {"parts": "seen"}


@pytest.fixture(scope="module")
def run_compounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compounds")

    def run_compounds(arm, **changes):
        run = Run(arm, 0, folder, folder)
        metrics = experiment(params_of(arm, "smoke") | changes, run)
        return metrics, list(map(json.loads, run.item_lines))

    return run_compounds


def test_the_heap_learns_what_masking_hides_from_the_sum(run_compounds):
    heap, summed = run_compounds("heap")[1], run_compounds("summed")[1]
    assert mean(item["mrr"] for item in summed) < 0.15
    assert mean(item["mrr"] for item in heap) > 0.3
    assert mean(item["mrr"] - item["swapped_mrr"] for item in heap) > 0.03
    assert all(item["mrr"] == item["swapped_mrr"] for item in summed)


def test_the_tasks_share_no_compound(run_compounds):
    seen, unseen = (
        {item["id"] for item in run_compounds("summed", parts=each)[1]} for each in ("seen", "unseen")
    )
    assert seen and unseen and not seen & unseen


def test_tuning_scores_no_test_compound(run_compounds):
    metrics, items = run_compounds("linear", test=params_of("linear", "tune")["test"])
    assert metrics["valid_mrr"] > 0.3 and not items


def test_the_rivals_have_the_size_of_the_heap():
    def size(arm):
        composer = CompoundSettings(**params_of(arm, "main")).build(384)
        return {"parameters": sum(each.numel() for each in composer.parameters())}

    sizes = {arm: size(arm) for arm in ("heap", "linear", "mlp")}
    assert gate_results(CLAIM, sizes, ["same_size"]) == {"same_size": "PASS"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"batch": 10_000}, "larger than the .* training compounds"),
        ({"nodes": 6}, "a complete heap has"),
        ({"lexicon": {"kind": "invented", "words": 4, "compounds": 3, "dim": 4}}, "compounds are too few"),
    ],
)
def test_bad_settings_are_named(run_compounds, changes, message):
    with pytest.raises(ValueError, match=message):
        run_compounds("heap", **changes)
