"""S1-ROT-LANG-C01, run from its prereg on made-up sentences."""

import json
import random

import pytest
from shipped_claims import gate_results, plan_of

from araflow.run import Run
from treeheap.experiments.rotation_in_language import experiment

CLAIM = "S1-ROT-LANG-C01"


@pytest.fixture
def run_counting_text(tmp_path):
    """Runs an arm on sentences that count upwards, so that a word's neighbours give it away."""
    draw = random.Random(0)
    sentences = [[(start + at) % 12 for at in range(draw.randint(9, 24))] for start in list(range(12)) * 40]
    (tmp_path / "text.tsv").write_text("".join(f"{' '.join(map(str, each))}\tx\n" for each in sentences))
    small = {"corpus": [{"format": "tsv", "data": "text", "source": 1, "target": 2}], "vocabulary": 12}
    small |= {"sentences": 8, "choosing_steps": 2, "choosing_lr": 0.01, "steps": 2, "batch": 64}

    def run_arm(arm, **changes):
        prereg, run = plan_of(CLAIM).prereg, Run(arm, 0, tmp_path, tmp_path, {"text": tmp_path / "text.tsv"})
        metrics = experiment(prereg.params | small | prereg.arms[arm] | changes, run)
        return metrics, [json.loads(line) for line in run.item_lines]

    return run_arm


def test_word_order_is_learned_and_shuffling_removes_it(run_counting_text):
    (ordered, items), (shuffled, other_items) = (
        run_counting_text(arm, steps=80, scored_on="valid") for arm in ("keeping", "keeping_shuffled")
    )
    assert ordered["valid_nll"] < 1 < 2 < shuffled["valid_nll"]
    assert [(row["id"], row["gaps"]) for row in items] == [(row["id"], row["gaps"]) for row in other_items]
    total = sum(row["nll"] * row["gaps"] for row in items) / sum(row["gaps"] for row in items)
    assert total == pytest.approx(ordered["valid_nll"], abs=1e-5)


def test_the_audit_gate_notices_mislabelled_arms(run_counting_text):
    metrics = {arm: run_counting_text(arm)[0] for arm in ("keeping", "random", "same_ends")}
    assert gate_results(CLAIM, metrics, ["as_labelled"]) == {"as_labelled": "PASS"}
    metrics["random"] = metrics["keeping"]
    assert gate_results(CLAIM, metrics, ["as_labelled"]) != {"as_labelled": "PASS"}


@pytest.mark.parametrize(
    "changes, message",
    [({"vocabulary": 13}, "13 words from a text that has 12"), ({"sentences": 900}, "and needs 900")],
)
def test_too_little_text_is_refused(run_counting_text, changes, message):
    with pytest.raises(ValueError, match=message):
        run_counting_text("none", **changes)
