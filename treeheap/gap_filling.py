"""Predicting a missing word from the root of a heap, while learning in which order to put the heap's leaves.

The words around the gap are the leaves. They are put in some order and folded, and the decoder sees the root
alone.
"""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from treeheap.lifting import LearnedLifting

EMBEDDING_STD = 0.5


class GapBatch(NamedTuple):
    contexts: Tensor  # (gaps, leaves), in the order of the text
    words: Tensor  # (gaps,)


class _Root(LearnedLifting):
    def forward(self, leaves: Tensor) -> Tensor:
        valid = torch.ones(leaves.shape[:2], dtype=torch.bool, device=leaves.device)
        return self.fold(leaves, valid)[0].root[:, 0]


class GapFiller(nn.Module):
    """A model for each of several `orders` (count, leaves), and a softmax over them, the selector.

    The orders share the embedding and the decoder. Each has its own FOLD, and all of these start out equal.
    With a common FOLD, the selector would keep whichever order that FOLD happened to suit first.
    One FOLD serves every node of its heap, so it fits any depth and has no weights for an address.
    """

    orders: Tensor

    def __init__(self, orders: Tensor, ids: int, dim: int, hidden: int, temperature: float) -> None:
        super().__init__()
        self.register_buffer("orders", orders)
        self.temperature = temperature
        self.logits = nn.Parameter(torch.zeros(len(orders)))
        self.embedding = nn.Embedding(ids, dim)
        nn.init.normal_(self.embedding.weight, std=EMBEDDING_STD)
        self.decoder = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, hidden), nn.GELU(), nn.Linear(hidden, ids)
        )
        self.root = _Root(dim).requires_grad_(False)  # only its form is used, with the weights in `folds`
        self.folds = nn.ParameterList(
            torch.stack([weights] * len(orders)) for weights in self.root.parameters()
        )

    @property
    def mass(self) -> Tensor:
        """The probability that the selector gives each order."""
        return (self.logits / self.temperature).softmax(0)

    def losses(self, batch: GapBatch) -> Tensor:
        """The NLL of each missing word under each order: (count, gaps)."""
        if (width := batch.contexts.shape[1]) != self.orders.shape[1]:
            raise ValueError(f"contexts of {width} words do not fit orders of {self.orders.shape[1]} leaves")
        leaves = self.embedding(batch.contexts[:, self.orders].transpose(0, 1))
        folds = dict(zip(dict(self.root.named_parameters()), self.folds, strict=True))
        roots = torch.vmap(lambda weights, heaps: functional_call(self.root, weights, heaps))(folds, leaves)
        logits, words = self.decoder(roots.flatten(0, 1)), batch.words.repeat(len(roots))
        return F.cross_entropy(logits, words, reduction="none").view(len(roots), -1)

    def forward(self, batch: GapBatch) -> Tensor:
        """The training loss, which is the mean NLL of each order, weighted by its mass."""
        return self.mass @ self.losses(batch).mean(1)

    def winner(self, order: Tensor | None = None) -> "GapFiller":
        """A copy that keeps only the order with the largest mass, and its FOLD.

        If `order` is given, it takes that order's place. It may have another number of leaves.
        """
        best, kept = int(self.logits.argmax()), copy.deepcopy(self)
        kept.orders = (self.orders[best] if order is None else order)[None]
        kept.logits = nn.Parameter(self.logits.new_zeros(1))
        kept.folds = nn.ParameterList(weights[best, None].detach().clone() for weights in self.folds)
        return kept
