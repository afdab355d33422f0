"""S2-LIFT-WMT-C01: does translation loss teach a decoder to read a lifting tree from the root down?"""

from typing import Any

from araflow.run import Run
from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.experiments.shared.translation import Trained, intervene, seeds_experiment
from treeheap.experiments.shared.tree_audit import audit_tree
from treeheap.read import RecursiveRead
from treeheap.translation.interventions import tree_variants
from treeheap.translation.registry import LiftingSpec


class LiftSettings(LiftingSpec, TranslationSettings):
    pass


def _audit(trained: Trained, settings: LiftSettings, run: Run) -> dict[str, Any]:
    model = trained.fast_model
    if not isinstance(model.reader, RecursiveRead):
        return {}
    return audit_tree(trained, run) | intervene(
        trained, lambda batch: tree_variants(model, batch.source, trained.donors[batch.rows])
    )


experiment = seeds_experiment(LiftSettings, _audit)
