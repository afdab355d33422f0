"""The encoders of the frontier and leaf-bypass studies, and their models. All are read by attention."""

from typing import Literal, get_args

import torch
from torch import Tensor, nn

from treeheap import frontier
from treeheap.frontier import NO_MERGE, Compose, LearnedRoute, Merged, Route
from treeheap.hardware import Linear
from treeheap.models import FlatEncoder, NoSource
from treeheap.read import Attention, Memory
from treeheap.text.batches import Vocabulary
from treeheap.translator import Decoder, Translator

RouteName = Literal["learned", "fixed", "random"]
EncoderName = Literal[
    "learned_frontier",
    "fixed_frontier",
    "random_frontier",
    "flat_k",
    "learned_tree",
    "fixed_tree",
    "bag_of_words",
    "flat_seq",
    "target_only",
]
ENCODER_NAMES: tuple[EncoderName, ...] = get_args(EncoderName)


class Leaves(nn.Module):
    """Embeddings and their validity. `bounded` puts them through tanh, as every parent is."""

    def __init__(self, vocabulary: Vocabulary, dim: int, bounded: bool) -> None:
        super().__init__()
        self.pad = vocabulary.pad
        self.dim = dim
        self.bounded = bounded
        self.embedding = nn.Embedding(vocabulary.size, dim)

    def forward(self, source: Tensor) -> Memory:
        states = self.embedding(source)
        return Memory(states.tanh() if self.bounded else states, source != self.pad)


class FrontierEncoder(nn.Module):
    """The `keep` nodes that merging leaves. `forward` also takes a route to follow in place of its own."""

    def __init__(self, leaves: Leaves, keep: int, route: RouteName) -> None:
        super().__init__()
        self.leaves = leaves
        self.keep = keep
        self.route = route
        self.compose = Compose(leaves.dim)
        self.learned = LearnedRoute(leaves.dim) if route == "learned" else None

    def merge(self, source: Tensor, route: Route | None = None) -> tuple[Memory, Merged]:
        leaves = self.leaves(source)
        route = route or self.learned
        if route is None:
            is_fixed = self.route == "fixed"
            route = frontier.fixed_route if is_fixed else frontier.random_route(source, leaves.valid)
        return leaves, frontier.merge(leaves.states, leaves.valid, self.keep, self.compose, route)

    def forward(self, source: Tensor, route: Route | None = None) -> Memory:
        _, merged = self.merge(source, route)
        return Memory(merged.frontier.states, merged.frontier.valid)


class LearnedTreeEncoder(FrontierEncoder):
    """Learned merges up to one root. The memory is the leaves, then the inner nodes as they were made."""

    def __init__(self, leaves: Leaves) -> None:
        super().__init__(leaves, 1, "learned")

    def forward(self, source: Tensor, route: Route | None = None) -> Memory:
        leaves, merged = self.merge(source, route)
        return Memory(
            torch.cat([leaves.states, merged.parents], dim=1),
            torch.cat([leaves.valid, merged.pairs != NO_MERGE], dim=1),
        )


class FixedTreeEncoder(nn.Module):
    """Every level of the balanced tree."""

    def __init__(self, leaves: Leaves) -> None:
        super().__init__()
        self.leaves = leaves
        self.compose = Compose(leaves.dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        return Memory(*frontier.merge_by_levels(states, valid, self.compose))


class SegmentEncoder(nn.Module):
    """The mean embedding of each of a few equal segments, passed through `network`."""

    def __init__(self, leaves: Leaves, segments: int, network: nn.Module) -> None:
        super().__init__()
        self.leaves = leaves
        self.segments = segments
        self.network = network

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        means = frontier.segment_means(states, valid, self.segments)
        return Memory(self.network(means.states), means.valid)


def build_merging_model(
    name: EncoderName, vocabulary: Vocabulary, dim: int, keep: int = 4, bounded: bool = False
) -> Translator:
    """Decoder and reader are drawn first, so that after the same seed all models start from the same ones."""
    decoder, reader = Decoder(vocabulary, dim), Attention(dim)
    return Translator(decoder, _build_encoder(name, vocabulary, dim, keep, bounded), reader)


def _build_encoder(
    name: EncoderName, vocabulary: Vocabulary, dim: int, keep: int, bounded: bool
) -> nn.Module:
    if name in ("flat_seq", "target_only"):
        if bounded:
            raise ValueError(f"'{name}' has no leaves to bound")
        return FlatEncoder(vocabulary, dim) if name == "flat_seq" else NoSource(dim)
    leaves = Leaves(vocabulary, dim, bounded)
    match name:
        case "learned_frontier":
            return FrontierEncoder(leaves, keep, "learned")
        case "fixed_frontier":
            return FrontierEncoder(leaves, keep, "fixed")
        case "random_frontier":
            return FrontierEncoder(leaves, keep, "random")
        case "flat_k":
            network = nn.Sequential(Linear(dim, dim), nn.GELU(), Linear(dim, dim), nn.Tanh())
            return SegmentEncoder(leaves, keep, network)
        case "learned_tree":
            return LearnedTreeEncoder(leaves)
        case "fixed_tree":
            return FixedTreeEncoder(leaves)
        case "bag_of_words":
            return SegmentEncoder(leaves, 1, nn.Identity())
    raise ValueError(f"unknown model '{name}'; known: {', '.join(ENCODER_NAMES)}")
