"""Gaps in sentences, the model that fills them, and the experiment of S1-ROT-LANG-C01."""

import json
import random

import pytest
import torch
from shipped_claims import gate_results, plan_of
from torch.nn import functional as F

from araflow.run import Run
from treeheap.experiments.rotation_in_language import experiment
from treeheap.gap_filling import GapBatch, GapFiller
from treeheap.lifting import LearnedLifting
from treeheap.text.words import OUTSIDE, RARE, Gaps, commonest_words, word_ids

CLAIM = "S1-ROT-LANG-C01"


def test_a_context_holds_neither_its_own_word_nor_another_sentence():
    vocabulary = commonest_words(["The cat, the dog.", "the cat"], 2)
    the, cat = vocabulary["the"], vocabulary["cat"]
    gaps = Gaps([word_ids(text, vocabulary) for text in ("The old cat", "no!", "cat")])
    assert gaps.words.tolist() == [the, cat, cat] and gaps.sentences.tolist() == [0, 0, 2]
    assert gaps.contexts(torch.arange(3), 4).tolist() == [
        [OUTSIDE, OUTSIDE, RARE, cat],
        [the, RARE, OUTSIDE, OUTSIDE],
        [OUTSIDE] * 4,
    ]


def test_each_order_is_folded_by_its_own_weights_and_decoded_from_the_root():
    torch.manual_seed(0)
    orders = torch.stack([torch.randperm(8) for _ in range(3)])
    model = GapFiller(orders, ids=10, dim=4, hidden=5, temperature=0.5).requires_grad_(False)
    for weights in model.folds:
        weights.normal_(std=0.3)
    model.logits.copy_(torch.tensor([0.0, 1.0, 0.5]))
    batch, lifting, expected = GapBatch(torch.randint(10, (6, 8)), torch.arange(6)), LearnedLifting(4), []
    for index, order in enumerate(orders):
        for own, stacked in zip(lifting.parameters(), model.folds, strict=True):
            own.data = stacked[index]
        lifted, _ = lifting.fold(
            model.embedding(batch.contexts[:, order]), torch.ones(6, 8, dtype=torch.bool)
        )
        expected.append(F.cross_entropy(model.decoder(lifted.root[:, 0]), batch.words))
    torch.testing.assert_close(model(batch), torch.tensor([0.0, 2.0, 1.0]).softmax(0) @ torch.stack(expected))
    torch.testing.assert_close(model.winner()(batch), expected[1])
    with pytest.raises(ValueError, match="8 words do not fit orders of 16"):
        model.winner(torch.arange(16))(batch)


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
