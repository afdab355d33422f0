"""The encoders of the lifting study, and its five models."""

from typing import Literal, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.hardware import Linear
from treeheap.lifting import Lifted, Lifting, Predictor, as_heap, valid_levels
from treeheap.read import Attention, Memory, RecursiveRead
from treeheap.recurrent import Recurrence
from treeheap.text.batches import Vocabulary
from treeheap.translation.decoders import FeedingDecoder
from treeheap.translation.translator import Translator

ModelName = Literal["target_only", "flat_seq", "lifting_root", "lifting_full", "lifting_recursive"]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)


class NoSource(nn.Module):
    """One learned vector, whatever the source says."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.vector = nn.Parameter(torch.zeros(dim))

    def forward(self, source: Tensor) -> Memory:
        return Memory(self.vector.repeat(len(source), 1, 1), torch.ones_like(source[:, :1], dtype=torch.bool))


class FlatEncoder(nn.Module):
    """The state of a left-to-right GRU at every position."""

    def __init__(self, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__()
        self.pad = vocabulary.pad
        self.embedding = nn.Embedding(vocabulary.size, dim)
        self.token_gates = Linear(dim, 3 * dim)
        self.recurrence = Recurrence(dim)

    def forward(self, source: Tensor) -> Memory:
        return Memory(self.recurrence.over(self.token_gates(self.embedding(source.T))), source != self.pad)


class TreeEncoder(nn.Module):
    """Every node of the lifting tree, in heap order. The source fills the leaves from the left."""

    def __init__(self, embedding: nn.Module, pad: int, leaves: int, lifting: Lifting) -> None:
        super().__init__()
        self.embedding = embedding
        self.pad = pad
        self.leaves = leaves
        self.lifting = lifting

    def fill(self, source: Tensor) -> Tensor:
        """The id at each leaf."""
        if source.shape[1] > self.leaves:
            raise ValueError(f"a source of {source.shape[1]} tokens does not fit {self.leaves} leaves")
        return F.pad(source, (0, self.leaves - source.shape[1]), value=self.pad)

    def fold(self, source: Tensor) -> tuple[Lifted, list[Tensor]]:
        ids = self.fill(source)
        return self.lifting.fold(self.embedding(ids), ids != self.pad)

    def unfold(self, lifted: Lifted) -> Memory:
        """The heap that a root and details stand for, also when they have been tampered with."""
        return Memory(as_heap(self.lifting.unfold(lifted)), as_heap(valid_levels(lifted.valid)))

    def embeddings_from(self, lifted: Lifted) -> Tensor:
        """What went into `fold`, from what came out."""
        return self.lifting.unfold(lifted)[0]

    def forward(self, source: Tensor) -> Memory:
        lifted, levels = self.fold(source)  # UNFOLD would only rebuild these levels
        return Memory(as_heap(levels), as_heap(valid_levels(lifted.valid)))


class RootEncoder(TreeEncoder):
    """The root alone."""

    def forward(self, source: Tensor) -> Memory:
        lifted, _ = self.fold(source)
        return Memory(lifted.root, lifted.valid.any(1, keepdim=True))


class LeafEncoder(TreeEncoder):
    """The unfolded leaves. They equal the embeddings, so the predictor has no effect and is not run."""

    def forward(self, source: Tensor) -> Memory:
        return Memory(self.embedding(source), source != self.pad)


def build_model(name: ModelName, vocabulary: Vocabulary, dim: int, leaves: int) -> Translator:
    """The decoder is drawn first, so that after the same seed all five start from the same one."""
    decoder = FeedingDecoder(vocabulary, dim)

    def tree(kind: type[TreeEncoder]) -> TreeEncoder:
        return kind(nn.Embedding(vocabulary.size, dim), vocabulary.pad, leaves, Lifting(Predictor(dim)))

    match name:
        case "target_only":
            return Translator(decoder, NoSource(dim), Attention(dim))
        case "flat_seq":
            return Translator(decoder, FlatEncoder(vocabulary, dim), Attention(dim))
        case "lifting_root":
            return Translator(decoder, tree(RootEncoder), Attention(dim))
        case "lifting_full":
            return Translator(decoder, tree(LeafEncoder), Attention(dim))
        case "lifting_recursive":
            return Translator(decoder, tree(TreeEncoder), RecursiveRead(dim, leaves))
    raise ValueError(f"unknown model '{name}'; known: {', '.join(MODEL_NAMES)}")
