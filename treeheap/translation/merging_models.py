"""The encoders of the frontier and leaf-bypass studies, and their models. All are read by attention."""

from typing import Literal, get_args

import torch
from torch import Tensor, nn

from treeheap import frontier
from treeheap.frontier import NO_MERGE, Compose, LearnedRoute, Merged, Route
from treeheap.hardware import Linear
from treeheap.read import Attention, Memory
from treeheap.text.batches import Vocabulary
from treeheap.translation.decoders import FeedingDecoder
from treeheap.translation.models import FlatEncoder, NoSource
from treeheap.translation.translator import Translator

RuleName = Literal["fixed", "random"]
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
    """What `embedding` makes of the source, and its validity."""

    def __init__(self, embedding: nn.Module, pad: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.pad = pad

    def forward(self, source: Tensor) -> Memory:
        return Memory(self.embedding(source), source != self.pad)


class FrontierEncoder(nn.Module):
    """The `keep` nodes that merging leaves. `forward` also takes a route to follow in place of its own."""

    def __init__(self, leaves: Leaves, keep: int, compose: nn.Module, route: nn.Module | RuleName) -> None:
        super().__init__()
        self.leaves = leaves
        self.keep = keep
        self.compose = compose
        self.rule = route if isinstance(route, str) else None
        self.learned = None if isinstance(route, str) else route

    def merge(self, source: Tensor, route: Route | None = None) -> tuple[Memory, Merged]:
        leaves = self.leaves(source)
        route = route or self.learned
        if route is None:
            is_fixed = self.rule == "fixed"
            route = frontier.fixed_route if is_fixed else frontier.random_route(source, leaves.valid)
        return leaves, frontier.merge(leaves.states, leaves.valid, self.keep, self.compose, route)

    def forward(self, source: Tensor, route: Route | None = None) -> Memory:
        _, merged = self.merge(source, route)
        return Memory(merged.frontier.states, merged.frontier.valid)


class LearnedTreeEncoder(FrontierEncoder):
    """Learned merges up to one root. The memory is the leaves, then the inner nodes as they were made."""

    def __init__(self, leaves: Leaves, dim: int) -> None:
        super().__init__(leaves, 1, Compose(dim), LearnedRoute(dim))

    def forward(self, source: Tensor, route: Route | None = None) -> Memory:
        leaves, merged = self.merge(source, route)
        return Memory(
            torch.cat([leaves.states, merged.parents], dim=1),
            torch.cat([leaves.valid, merged.pairs != NO_MERGE], dim=1),
        )


class FixedTreeEncoder(nn.Module):
    """Every level of the balanced tree."""

    def __init__(self, leaves: Leaves, dim: int) -> None:
        super().__init__()
        self.leaves = leaves
        self.compose = Compose(dim)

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
    """Decoder and reader are drawn first, so that after the same seed all models start from the same ones.

    `bounded` puts the leaves through tanh, as every parent is.
    """
    decoder, reader = FeedingDecoder(vocabulary, dim), Attention(dim)
    return Translator(decoder, _build_encoder(name, vocabulary, dim, keep, bounded), reader)


def _build_encoder(
    name: EncoderName, vocabulary: Vocabulary, dim: int, keep: int, bounded: bool
) -> nn.Module:
    if name in ("flat_seq", "target_only"):
        if bounded:
            raise ValueError(f"'{name}' has no leaves to bound")
        return FlatEncoder(vocabulary, dim) if name == "flat_seq" else NoSource(dim)
    embedding = nn.Embedding(vocabulary.size, dim)
    leaves = Leaves(nn.Sequential(embedding, nn.Tanh()) if bounded else embedding, vocabulary.pad)
    match name:
        case "learned_frontier":
            return FrontierEncoder(leaves, keep, Compose(dim), LearnedRoute(dim))
        case "fixed_frontier":
            return FrontierEncoder(leaves, keep, Compose(dim), "fixed")
        case "random_frontier":
            return FrontierEncoder(leaves, keep, Compose(dim), "random")
        case "flat_k":
            network = nn.Sequential(Linear(dim, dim), nn.GELU(), Linear(dim, dim), nn.Tanh())
            return SegmentEncoder(leaves, keep, network)
        case "learned_tree":
            return LearnedTreeEncoder(leaves, dim)
        case "fixed_tree":
            return FixedTreeEncoder(leaves, dim)
        case "bag_of_words":
            return SegmentEncoder(leaves, 1, nn.Identity())
    raise ValueError(f"unknown model '{name}'; known: {', '.join(ENCODER_NAMES)}")
