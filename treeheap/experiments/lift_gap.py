"""S2-LIFT-GAP-C01: with the same decoder, size and tuning, can a lifting tree match flat encoders?"""

from typing import Any, Literal

from araflow.run import Run
from treeheap.experiments.settings import TiedSettings
from treeheap.experiments.translation import intervene, train_and_score
from treeheap.experiments.tree_audit import audit_tree
from treeheap.lifting import leaves_for
from treeheap.read import Attention
from treeheap.scored_read import ScoredRead
from treeheap.text.batches import Vocabulary
from treeheap.translation.flat_encoders import BidirectionalGru, SmallTransformer, StackedGru
from treeheap.translation.interventions import forced_to_leaves
from treeheap.translation.scoring import Variant
from treeheap.translation.tied_models import tied_ends, tree_model
from treeheap.translation.translator import Translator

RIVALS = {"gru": StackedGru, "bigru": BidirectionalGru, "transformer": SmallTransformer}


class GapSettings(TiedSettings):
    model: Literal["tree", "gru", "bigru", "transformer"]

    def build(self, vocabulary: Vocabulary) -> Translator:
        width = leaves_for(self.width)
        if self.model == "tree":
            return tree_model(vocabulary, self.dim, width, self.dropout)
        leaves, decoder = tied_ends(vocabulary, self.dim, width, self.dropout)
        return Translator(decoder, RIVALS[self.model](leaves, self.dim), Attention(self.dim))


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    trained = train_and_score(GapSettings.model_validate(params), run)
    encoder, read = trained.model.encoder, trained.model.reader
    if not isinstance(read, ScoredRead):
        return trained.metrics
    forced = forced_to_leaves(read)
    damage = intervene(trained, lambda batch: [Variant("force_leaf", encoder(batch.source), forced)])
    return trained.metrics | audit_tree(trained, run) | damage
