"""Reading and judging the shipped claims, and sizes at which those on text run in a moment."""

from functools import cache
from pathlib import Path

from araflow.judging.gates import judge_gate
from araflow.plan.keys import RunKey
from araflow.project.load import load_plan
from araflow.util.metrics import flatten
from treeheap.experiments.lift_gap import GapSettings
from treeheap.experiments.lift_pump import PumpSettings
from treeheap.experiments.lift_rematch import RematchSettings
from treeheap.experiments.shared.merging import MergingSettings
from treeheap.experiments.sparse_read import SparseSettings
from treeheap.experiments.value_compose import ValueSettings

GAP, SPARSE, VALUE = "S2-LIFT-GAP-C01", "S2-SPARSE-READ-C01", "S3-VALUE-COMPOSE-C01"
REMATCH = "S2-LIFT-GAP-C02"
PUMP, FOLD, FRONTIER = "S1-LIFT-PUMP-C01", "S3-WMT-LEARNED-FOLD-C01", "S3-WMT-FRONTIER-C01"
WORDS = {"red": "红", "green": "绿", "cat": "猫", "dog": "狗", "big": "大", "small": "小", "cow": "牛"}
CORPUS = {"corpus": [{"format": "tsv", "data": "words", "source": 1, "target": 2}], "vocabulary": 50}
TRANSLATION = CORPUS | {"pairs": [128, 8, 16], "pieces": [2, 7], "dim": 16, "batch": 32, "epochs": 2}
SMALL = {PUMP: CORPUS | {"blocks": 64, "batch": 32, "epochs": 1}, FOLD: TRANSLATION, FRONTIER: TRANSLATION}
# Many positions and a small dim stand in for the vocabulary that all of a real stage's arms share.
SMALL[GAP] = SMALL[REMATCH] = TRANSLATION | {"pieces": [2, 127], "dim": 4}
SMALL |= {SPARSE: TRANSLATION | {"lengths": [4, 32]}, VALUE: TRANSLATION}
KINDS = {PUMP: PumpSettings, GAP: GapSettings, SPARSE: SparseSettings, VALUE: ValueSettings}
KINDS[REMATCH] = RematchSettings


@cache
def plan_of(claim):
    return load_plan(Path(__file__).parents[2], claim)


def settings_of(claim, arm, stage="smoke"):
    """At the first point of the claim's tuning grids."""
    plan = plan_of(claim)
    tuned = {
        key: values[0] for each in plan.stages.values() if each.tune for key, values in each.tune.grid.items()
    }
    return KINDS.get(claim, MergingSettings)(**tuned | plan.stages[stage].params | plan.prereg.arms[arm])


def gate_results(claim, metrics_by_arm, names):
    """The result of each named gate, judged on one seed."""
    results = {RunKey(arm, 0): flatten(metrics) for arm, metrics in metrics_by_arm.items()}
    return {name: judge_gate(plan_of(claim).claim.gates[name], [0], results).result for name in names}
