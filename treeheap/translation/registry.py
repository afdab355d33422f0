"""The list of all translation models, which checkpoints and `treeheap translate` look models up in.

A spec holds the settings that are needed to build a model and to translate with it. A family is one class of
spec, which covers the models of one study. An experiment's settings extend a family with those of training.
"""

from abc import abstractmethod
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from treeheap.lifting import leaves_for
from treeheap.read import Attention, AveragedAttention
from treeheap.text.batches import Vocabulary
from treeheap.translation import models
from treeheap.translation.encoders.base import Encoder, Leaves
from treeheap.translation.encoders.flat import BidirectionalGru, MixedLeaves, SmallTransformer, StackedGru
from treeheap.translation.encoders.merging import OneChannelFrontier, SegmentEncoder, finish
from treeheap.translation.encoders.two_channel import StructureRoute, ValueFrontier
from treeheap.translation.generation import Search
from treeheap.translation.translator import Translator


class ModelSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    dim: PositiveInt
    pieces: tuple[PositiveInt, PositiveInt]
    """The fewest and the most pieces that each side of a training pair may have, not counting EOS."""
    search: Search | None = None
    """The beam search to translate with. Without one, decoding is greedy."""

    @property
    def width(self) -> int:
        """The length of the longest allowed sentence, with its EOS. Decoding stops after that many steps."""
        return self.pieces[1] + 1

    @abstractmethod
    def build(self, vocabulary: Vocabulary) -> Translator:
        """An untrained model, with weights drawn from PyTorch's global generator."""


class LiftingSpec(ModelSpec):
    """The models of the published translation study."""

    model: models.ModelName

    def build(self, vocabulary: Vocabulary) -> Translator:
        return models.build_model(self.model, vocabulary, self.dim, leaves_for(self.width))


class MergingSpec(ModelSpec):
    """The models of the published frontier and leaf-bypass studies."""

    model: models.EncoderName
    keep: PositiveInt = 4
    """How many vectors a frontier, or the segment means, hand to the decoder."""
    bounded: bool = False
    """Whether the leaves go through tanh."""

    def build(self, vocabulary: Vocabulary) -> Translator:
        return models.build_merging_model(self.model, vocabulary, self.dim, self.keep, self.bounded)


class TiedSpec(ModelSpec):
    """The base of the follow-up studies' families, whose models start from `models.tied_ends`."""

    dropout: float = Field(ge=0, lt=1)


class GapSpec(TiedSpec):
    """A lifting tree, and three flat encoders of about its size."""

    model: Literal["tree", "gru", "bigru", "transformer"]

    def build(self, vocabulary: Vocabulary) -> Translator:
        width = leaves_for(self.width)
        if self.model == "tree":
            return models.tree_model(vocabulary, self.dim, width, self.dropout)
        leaves, decoder = models.tied_ends(vocabulary, self.dim, width, self.dropout)
        flat = {"gru": StackedGru, "bigru": BidirectionalGru, "transformer": SmallTransformer}[self.model]
        return Translator(decoder, flat(leaves, self.dim), Attention(self.dim))


class RematchSpec(TiedSpec):
    """The same lifting tree, and two flat encoders that are read by several heads."""

    model: Literal["tree", "leaves", "bigru"]
    heads: PositiveInt = 1
    """For the flat encoders."""
    mixing_steps: PositiveInt = Field(2, multiple_of=2)
    """For `leaves`. An odd number would swap the halves of the embedding, which the output layer shares."""

    def build(self, vocabulary: Vocabulary) -> Translator:
        width = leaves_for(self.width)
        if self.model == "tree":
            return models.tree_model(vocabulary, self.dim, width, self.dropout)
        leaves, decoder = models.tied_ends(vocabulary, self.dim, width, self.dropout)
        mixed = self.model == "leaves"
        encoder = (
            MixedLeaves(leaves, self.dim, self.mixing_steps) if mixed else BidirectionalGru(leaves, self.dim)
        )
        return Translator(decoder, encoder, AveragedAttention(self.dim, self.heads))


class SparseSpec(TiedSpec):
    """The same lifting tree, whose READ may have a budget."""

    budget: PositiveInt
    """How many nodes of each level may be unfolded."""
    trained_with_budget: bool
    """If false, the model itself has no budget, and the experiment applies one only after training."""

    def build(self, vocabulary: Vocabulary) -> Translator:
        budget = self.budget if self.trained_with_budget else None
        return models.tree_model(vocabulary, self.dim, leaves_for(self.width), self.dropout, budget)


class ValueSpec(TiedSpec):
    """A frontier of two-channel nodes, and two baselines that hand on as many vectors."""

    model: Literal["two_channel", "one_channel", "segment_means"]
    keep: PositiveInt = 4
    structure_dim: PositiveInt
    balance: NonNegativeFloat
    steering: NonNegativeFloat
    """`StructureRoute` explains `balance` and `steering`."""

    def build(self, vocabulary: Vocabulary) -> Translator:
        leaves, decoder = models.tied_ends(vocabulary, self.dim, self.width, self.dropout)
        reader = Attention(self.dim)
        return Translator(decoder, self._encoder(leaves), reader)

    def _encoder(self, leaves: Leaves) -> Encoder:
        if self.model == "segment_means":
            return SegmentEncoder(leaves, self.keep, finish(self.dim))
        route = StructureRoute(self.structure_dim, self.balance, self.steering)
        if self.model == "one_channel":
            return OneChannelFrontier(leaves, self.keep, self.dim, route)
        return ValueFrontier(leaves, self.keep, self.dim, self.structure_dim, route)


# Checkpoints store these names, so a name must not change without a migration in `checkpoints`.
FAMILIES: dict[str, type[ModelSpec]] = {
    "lifting": LiftingSpec,
    "merging": MergingSpec,
    "gap": GapSpec,
    "rematch": RematchSpec,
    "sparse": SparseSpec,
    "value": ValueSpec,
}


def family_of(spec: ModelSpec) -> str:
    """The name of the family whose `build` the spec uses, or its class name if it has its own `build`."""
    names = (name for name, family in FAMILIES.items() if type(spec).build is family.build)
    return next(names, type(spec).__name__)
