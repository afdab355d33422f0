"""The model that fills a gap, against one FOLD for each order."""

import pytest
import torch
from torch.nn import functional as F

from treeheap.gap_filling import GapBatch, GapFiller
from treeheap.lifting import LearnedLifting


def test_each_order_is_folded_by_its_own_weights_and_decoded_from_the_root():
    torch.manual_seed(0)
    orders = torch.stack([torch.randperm(8) for _ in range(3)])
    model = GapFiller(orders, ids=10, dim=4, hidden=5, temperature=0.5).requires_grad_(False)
    for weights in model.folds:
        weights.normal_(std=0.3)
    model.logits.copy_(torch.tensor([0.0, 1.0, 0.5]))
    batch, lifting, expected = GapBatch(torch.randint(10, (6, 8)), torch.arange(6)), LearnedLifting(4), []
    for index, order in enumerate(orders):
        for own, stacked in zip(lifting.parameters(), model.folds, strict=True):
            own.data = stacked[index]
        lifted, _ = lifting.fold(
            model.embedding(batch.contexts[:, order]), torch.ones(6, 8, dtype=torch.bool)
        )
        expected.append(F.cross_entropy(model.decoder(lifted.root[:, 0]), batch.words))
    torch.testing.assert_close(model(batch), torch.tensor([0.0, 2.0, 1.0]).softmax(0) @ torch.stack(expected))
    torch.testing.assert_close(model.winner()(batch), expected[1])
    with pytest.raises(ValueError, match="8 words do not fit orders of 16"):
        model.winner(torch.arange(16))(batch)
