"""S2-LIFT-WMT-C01: does translation loss teach a decoder to read a lifting tree from the root down?"""

from collections.abc import Iterator
from typing import Any

from araflow.run import Batched, Run
from treeheap.experiments.settings import TranslationSettings
from treeheap.experiments.translation import Trained, intervene, train_and_score_seeds
from treeheap.experiments.tree_audit import audit_tree
from treeheap.lifting import leaves_for
from treeheap.read import RecursiveRead
from treeheap.text.batches import Vocabulary
from treeheap.translation.interventions import tree_variants
from treeheap.translation.models import ModelName, build_model
from treeheap.translation.translator import Translator


class LiftSettings(TranslationSettings):
    model: ModelName

    def build(self, vocabulary: Vocabulary) -> Translator:
        return build_model(self.model, vocabulary, self.dim, leaves_for(self.width))


@Batched
def experiment(params: dict[str, Any], runs: list[Run]) -> Iterator[dict[str, Any]]:
    settings = LiftSettings.model_validate(params)
    return map(_audit, train_and_score_seeds(settings, runs), runs)


def _audit(trained: Trained, run: Run) -> dict[str, Any]:
    if not isinstance(trained.model.reader, RecursiveRead):
        return trained.metrics
    return {
        **trained.metrics,
        **audit_tree(trained, run),
        **intervene(
            trained, lambda batch: tree_variants(trained.model, batch.source, trained.donors[batch.rows])
        ),
    }
