"""The models of the later claims. One embedding serves source, target and output, under a `TiedDecoder`."""

import torch
from torch import Tensor, nn

from treeheap.frontier import Compose, Route
from treeheap.hardware import Linear
from treeheap.layers import Corrected, Positions, SharedEmbedding
from treeheap.lifting import LearnedLifting, Lifted
from treeheap.mixing import NeighbourMixing
from treeheap.read import Memory
from treeheap.scored_read import OnDemandRead, ScoredRead, folded_memory
from treeheap.text.batches import Vocabulary
from treeheap.translation.decoders import TiedDecoder
from treeheap.translation.merging_models import FrontierEncoder, Leaves
from treeheap.translation.models import TreeEncoder
from treeheap.translation.translator import Translator
from treeheap.two_channel import TwoChannelCompose


def tied_ends(vocabulary: Vocabulary, dim: int, positions: int, dropout: float) -> tuple[Leaves, TiedDecoder]:
    """Source leaves with positions, and the decoder. Drawn first, they are the same in all arms of a seed."""
    shared = SharedEmbedding(vocabulary.size, dim)
    leaves = Leaves(nn.Sequential(shared, nn.Dropout(dropout), Positions(positions, dim)), vocabulary.pad)
    return leaves, TiedDecoder(vocabulary, shared, dropout)


class MixedTreeEncoder(TreeEncoder):
    """Neighbour mixing, then a FOLD with a learned update. Both can be undone."""

    def __init__(self, leaves: Leaves, dim: int, width: int) -> None:
        super().__init__(leaves.embedding, leaves.pad, width, LearnedLifting(dim))
        self.mixing = NeighbourMixing(dim)

    def fold(self, source: Tensor) -> tuple[Lifted, list[Tensor]]:
        ids = self.fill(source)
        return self.lifting.fold(self.mixing(self.embedding(ids), ids != self.pad), ids != self.pad)

    def embeddings_from(self, lifted: Lifted) -> Tensor:
        return self.mixing.invert(super().embeddings_from(lifted), lifted.valid)


def tree_model(
    vocabulary: Vocabulary, dim: int, width: int, dropout: float, budget: int | None = None
) -> Translator:
    leaves, decoder = tied_ends(vocabulary, dim, width, dropout)
    return Translator(
        decoder, MixedTreeEncoder(leaves, dim, width), ScoredRead(dim, width.bit_length(), budget)
    )


class _Folded(nn.Module):
    def __init__(self, tree: TreeEncoder) -> None:
        super().__init__()
        self.tree = tree

    def forward(self, source: Tensor) -> Memory:
        return folded_memory(self.tree.fold(source)[0])


def on_demand(model: Translator) -> Translator:
    """The same weights, with a decoder that gets only the root and the details."""
    if not (isinstance(model.encoder, TreeEncoder) and isinstance(model.reader, ScoredRead)):
        raise TypeError("reading on demand needs a TreeEncoder under a ScoredRead")
    reader = OnDemandRead(model.reader, model.encoder.lifting)
    return Translator(model.decoder, _Folded(model.encoder), reader).train(model.training)


def finish(dim: int) -> nn.Module:
    """What each of a few vectors goes through on its way to the decoder."""
    return nn.Sequential(Corrected(dim), nn.LayerNorm(dim))


class _WithStructure(nn.Module):
    def __init__(self, dim: int, structure_dim: int) -> None:
        super().__init__()
        self.structure = Linear(dim, structure_dim)

    def forward(self, values: Tensor) -> Tensor:
        return torch.cat([self.structure(values).to(values.dtype), values], dim=-1)


class ValueFrontier(FrontierEncoder):
    """Merges two-channel nodes, and hands on their values alone."""

    def __init__(self, leaves: Leaves, keep: int, dim: int, structure_dim: int, route: nn.Module) -> None:
        both = Leaves(nn.Sequential(leaves.embedding, _WithStructure(dim, structure_dim)), leaves.pad)
        super().__init__(both, keep, TwoChannelCompose(structure_dim, dim), route)
        self.dim = dim
        self.finish = finish(dim)

    def forward(self, source: Tensor, route: Route | None = None) -> Memory:
        nodes = self.merge(source, route)[1].frontier
        values = nodes.states[..., -self.dim :] * nodes.sizes.clamp(min=1).rsqrt()[..., None]
        return Memory(self.finish(values), nodes.valid)


class OneChannelFrontier(FrontierEncoder):
    """The study's nodes, under the same finish."""

    def __init__(self, leaves: Leaves, keep: int, dim: int, route: nn.Module) -> None:
        super().__init__(leaves, keep, Compose(dim), route)
        self.finish = finish(dim)

    def forward(self, source: Tensor, route: Route | None = None) -> Memory:
        states, valid = super().forward(source, route)
        return Memory(self.finish(states), valid)
