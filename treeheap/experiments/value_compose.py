"""S3-VALUE-COMPOSE-C01: does a value channel let four merged vectors keep a sentence's content?"""

from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveInt
from torch import nn

from araflow.run import Run
from treeheap.experiments.frontier_wmt import train_and_audit
from treeheap.experiments.merging import FrontierSettings
from treeheap.experiments.settings import TiedSettings
from treeheap.read import Attention
from treeheap.text.batches import Vocabulary
from treeheap.translation.merging_models import Leaves, SegmentEncoder
from treeheap.translation.tied_models import OneChannelFrontier, ValueFrontier, finish, tied_ends
from treeheap.translation.translator import Translator
from treeheap.two_channel import StructureRoute


class ValueSettings(TiedSettings, FrontierSettings):
    model: Literal["two_channel", "one_channel", "segment_means"]
    structure_dim: PositiveInt
    balance: NonNegativeFloat
    steering: NonNegativeFloat
    """This and `balance` are the `StructureRoute`'s."""

    def build(self, vocabulary: Vocabulary) -> Translator:
        leaves, decoder = tied_ends(vocabulary, self.dim, self.width, self.dropout)
        reader = Attention(self.dim)
        return Translator(decoder, self._encoder(leaves), reader)

    def _encoder(self, leaves: Leaves) -> nn.Module:
        if self.model == "segment_means":
            return SegmentEncoder(leaves, self.keep, finish(self.dim))
        route = StructureRoute(self.structure_dim, self.balance, self.steering)
        if self.model == "one_channel":
            return OneChannelFrontier(leaves, self.keep, self.dim, route)
        return ValueFrontier(leaves, self.keep, self.dim, self.structure_dim, route)


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    return train_and_audit(ValueSettings.model_validate(params), run)
