"""The smaller experiments on text, run on a made-up language, and gates that catch bugs."""

import json

import pytest
import torch
from shipped_claims import (
    CORPUS,
    FOLD,
    FRONTIER,
    GAP,
    PUMP,
    REMATCH,
    SMALL,
    SPARSE,
    VALUE,
    gate_results,
    plan_of,
    settings_of,
)

from treeheap import frontier
from treeheap.experiments.shared.echo import NextToken
from treeheap.frontier import Compose
from treeheap.lifting import Lifting, Predictor
from treeheap.mixing import NeighbourMixing
from treeheap.text.batches import Pairs
from treeheap.text.corpus import Corpus
from treeheap.translation import checkpoints, interventions, scoring
from treeheap.translation.encoders import flat

READ_BY_VALIDITY_GATES = {
    PUMP: ["learned", "frozen"],
    FOLD: ["learned_tree", "bounded_tree"],
    FRONTIER: ["learned_frontier", "fixed_frontier", "random_frontier", "bounded_frontier", "flat_k"],
    GAP: ["tree", "transformer", "gru", "bigru"],
    REMATCH: ["tree", "leaves", "bigru"],
    SPARSE: ["sparse", "dense"],
    VALUE: ["two_channel", "one_channel", "segment_means"],
}


def thawed(requires_grad_):
    return lambda lifting, flag: requires_grad_(lifting, True)


def hashing_padding(random_route):
    return lambda ids, valid, variant=0: random_route(ids, torch.ones_like(valid), variant)


def one_merge_short(merge):
    return lambda leaves, valid, keep, *rest: merge(leaves, valid, keep + 1, *rest)


def not_closing_up(close_up):
    return lambda nodes, weights: (1 - weights) * nodes[:, :-1]


def overflowing(forward):
    return lambda *arguments: forward(*arguments) * torch.inf


def scaled_unfold(unfold):
    return lambda *arguments: [1.001 * level for level in unfold(*arguments)]


# Each bug: the claim, the gates that must fail, what to replace, and a function from the sound to the broken.
BUGS = {
    "inexact UNFOLD": (PUMP, "exact_closure P2", Lifting, "unfold", scaled_unfold),
    "idle shuffle": (PUMP, "P4", interventions, "shuffle_detail", lambda f: lambda own, *_: own),
    "detached predictor": (PUMP, "P5", Predictor, "forward", lambda f: lambda *a: f(*a).detach()),
    "thawed predictor": (PUMP, "frozen_is_frozen", Lifting, "requires_grad_", thawed),
    "tree with a gap": (FOLD, "whole_tree", frontier, "close_up", not_closing_up),
    "tree that overflows": (FOLD, "L1", Compose, "forward", overflowing),
    "fifth vector": (FRONTIER, "four_vectors", frontier, "merge", one_merge_short),
    "frontier with a gap": (FRONTIER, "covers_once", frontier, "close_up", not_closing_up),
    "hashed padding": (FRONTIER, "padding_is_ignored", frontier, "random_route", hashing_padding),
    "frontier that overflows": (FRONTIER, "finite", Compose, "forward", overflowing),
    "mixing that is not undone": (
        GAP,
        "sound",
        NeighbourMixing,
        "invert",
        lambda f: lambda _, mixed, valid: mixed,
    ),
    "oversized rival": (GAP, "same_size", flat, "LAYERS", lambda layers: 4 * layers),
    "unfolding that swaps": (REMATCH, "sound", Lifting, "children_of", lambda f: lambda *a: f(*a).flip(-2)),
    "oversized leaves": (
        REMATCH,
        "same_size",
        flat,
        "NeighbourMixing",
        lambda f: lambda dim, n: f(dim, 9 * n),
    ),
    "mirrored children": (
        SPARSE,
        "same_read sound",
        Lifting,
        "children_of",
        lambda f: lambda *a: f(*a).flip(-2),
    ),
    "fifth value": (VALUE, "four_vectors", frontier, "merge", one_merge_short),
    "values with a gap": (VALUE, "sound", frontier, "close_up", not_closing_up),
}


@pytest.mark.parametrize("claim", SMALL)
def test_sound_runs_give_the_planned_metrics_and_pass_validity_gates_that_each_have_a_bug(claim, run_arm):
    plan = plan_of(claim)
    found = {arm: run_arm(claim, arm)[0] for arm in plan.prereg.arms}
    json.dumps(found, allow_nan=False)
    assert {name for metrics in found.values() for name in metrics} == set(plan.prereg.metrics)

    validity = [name for name, gate in plan.claim.gates.items() if gate.validity]
    caught = {gate for owner, gates, *_ in BUGS.values() if owner == claim for gate in gates.split()}
    assert gate_results(claim, found, validity) == dict.fromkeys(caught, "PASS")


@pytest.mark.parametrize("bug", BUGS)
def test_a_broken_operator_fails_its_validity_gates(bug, run_arm, monkeypatch):
    claim, gates, owner, name, breaking = BUGS[bug]
    monkeypatch.setattr(owner, name, breaking(getattr(owner, name)))
    found = {arm: run_arm(claim, arm, epochs=1)[0] for arm in READ_BY_VALIDITY_GATES[claim]}
    assert gate_results(claim, found, gates.split()) == dict.fromkeys(gates.split(), "FAIL")


@pytest.mark.parametrize("claim", SMALL)
def test_a_run_leaves_nothing_behind_for_the_next_in_its_process(claim, run_arm):
    first, second = READ_BY_VALIDITY_GATES[claim][:2]
    before, _ = run_arm(claim, first)
    run_arm(claim, second)
    untimed = {"milliseconds": None}
    assert run_arm(claim, first)[0] | untimed == before | untimed


def test_with_a_small_predictor_a_wrong_root_spoils_only_the_first_leaf(run_arm):
    for arm, spoilt in ("frozen", 0), ("mirrored", 15):
        _, run = run_arm(PUMP, arm, dim=128, frozen=True)
        lost = run.heatmaps[0]["rows"]["root_shuffle"]
        assert [position for position, share in enumerate(lost) if share > 0.1] == [spoilt]


def test_swapping_pairs_keeps_the_tokens_so_a_mean_does_not_notice(run_arm):
    assert run_arm(PUMP, "mean_pool")[0]["pair_swap"]["damage"] == pytest.approx([0, 0, 0], abs=1e-6)
    assert min(map(abs, run_arm(PUMP, "learned")[0]["pair_swap"]["damage"])) > 1e-5


@pytest.mark.parametrize("claim", [FOLD, FRONTIER])
def test_the_untrained_route_is_the_scorer_before_training(claim, run_arm):
    idle, moved = (run_arm(claim, READ_BY_VALIDITY_GATES[claim][0], lr=lr)[0] for lr in (1e-12, 0.05))
    assert idle["untrained_route"]["damage"] == 0 != moved["untrained_route"]["damage"]
    assert idle["fixed_route"]["damage"] != 0


def test_the_echo_model_has_the_published_parameter_count():
    assert sum(weights.numel() for weights in NextToken(16_000, 128, "root").parameters()) == 4_178_176


@pytest.mark.parametrize(
    ("arm", "changes", "message"),
    [
        ("mean_pool", {"frozen": True}, "no predictor to freeze"),
        ("learned", {"length": 12}, "length"),
        (
            "learned",
            {"corpus": [CORPUS["corpus"][0] | {"data": "few"}], "length": 64},
            "too few for 2 blocks",
        ),
    ],
)
def test_bad_parameters_are_named(run_arm, arm, changes, message):
    with pytest.raises(ValueError, match=message):
        run_arm(PUMP, arm, **changes)


def test_visits_count_valid_nodes_alone(run_arm):
    narrow, wide = (run_arm(SPARSE, "sparse", budget=budget)[0]["on_demand"]["visited"] for budget in (1, 4))
    assert 5 / 15 <= narrow <= 7 / 11  # one path and its siblings, in trees of 5 to 8 leaves
    assert wide == 1


def test_the_two_directions_score_the_same_pairs_and_each_item_is_its_own_pairs_nll(run_arm):
    (_, forward), (found, run) = (run_arm(REMATCH, "leaves", reverse=flag) for flag in (False, True))
    assert [(s["source"], s["reference"]) for s in forward.samples] == [
        (s["reference"], s["source"]) for s in run.samples
    ]
    model, spec, corpus = checkpoints.load(run.dir)
    items = list(map(json.loads, run.item_lines))
    for item, sample in zip(items, run.samples, strict=False):
        source, target = ([corpus.tokeniser.encode(sample[side])] for side in ("source", "reference"))
        alone = scoring.nll(model, Pairs.of(source, target, corpus.vocabulary, spec.width))
        assert (item["nll"], item["tokens"]) == (pytest.approx(alone, abs=1e-5), len(target[0]) + 1)
    tokens = sum(item["tokens"] for item in items)
    assert sum(item["nll"] * item["tokens"] for item in items) / tokens == pytest.approx(found["nll"])


def test_scoring_on_validation_reads_no_test_sentence(run_arm, monkeypatch):
    pool = Corpus.pool
    monkeypatch.setattr(Corpus, "pool", lambda corpus, name: pool(corpus, name) if name != "test" else [])
    found, _ = run_arm(GAP, "gru", scored_on="valid", pairs=[128, 8, 8])
    assert found["nll"] == found["valid_nll"]
    with pytest.raises(ValueError, match="the test pool has 0 pairs"):
        run_arm(GAP, "gru")


@pytest.mark.parametrize("claim", SMALL)
def test_the_counting_stages_are_valid_and_pin_the_translation_studys_corpus(claim):
    plan, pinned = plan_of(claim), plan_of("S2-LIFT-WMT-C01").stages["news"]
    for name, stage in list(plan.stages.items())[1:]:
        assert (stage.data, stage.params["corpus"]) == (pinned.data, pinned.params["corpus"])
        for arm in plan.prereg.arms:
            settings_of(claim, arm, name)
