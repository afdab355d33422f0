"""S2-LIFT-GAP-C02: is it the tree that helps, or only the mixing of its leaves?"""

from typing import Any

from araflow.run import Run
from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.experiments.shared.translation import Trained, seeds_experiment
from treeheap.experiments.shared.tree_audit import audit_scored_read
from treeheap.translation.registry import RematchSpec


class RematchSettings(RematchSpec, TranslationSettings):
    pass


def _audit(trained: Trained, settings: RematchSettings, run: Run) -> dict[str, Any]:
    """Each test pair is an item. It has the same number in both directions, so the two form one cluster."""
    tokens = (trained.test.target != trained.corpus.vocabulary.pad).sum(1)
    run.items(
        {"pair": range(len(tokens)), "tokens": tokens, "nll": trained.scorer.nll_by_sentence() / tokens}
    )
    return audit_scored_read(trained, run)


experiment = seeds_experiment(RematchSettings, _audit)
