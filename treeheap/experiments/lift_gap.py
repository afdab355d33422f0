"""S2-LIFT-GAP-C01: with the same decoder, size and tuning, can a lifting tree match flat encoders?"""

from typing import Any

from araflow.run import Run
from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.experiments.shared.translation import Trained, intervene, seeds_experiment
from treeheap.experiments.shared.tree_audit import audit_tree
from treeheap.scored_read import ScoredRead
from treeheap.translation.interventions import forced_to_leaves
from treeheap.translation.registry import GapSpec
from treeheap.translation.scoring import Variant


class GapSettings(GapSpec, TranslationSettings):
    pass


def audit_read(trained: Trained, settings: TranslationSettings, run: Run) -> dict[str, Any]:
    """For a tree, where READ stops, and what it costs to force it to the leaves."""
    if not isinstance(read := trained.fast_model.reader, ScoredRead):
        return {}
    forced = Variant("force_leaf", reader=forced_to_leaves(read))
    return audit_tree(trained, run) | intervene(trained, lambda batch: [forced])


experiment = seeds_experiment(GapSettings, audit_read)
