"""The output layer and its cross-entropy as one operation: together they are most of a training step."""

from typing import Any

import torch
from torch import Tensor, nn

from treeheap.hardware import in_working_precision, linear


def linear_cross_entropy(features: Tensor, layer: nn.Linear, expected: Tensor, ignore: int) -> Tensor:
    """`F.cross_entropy(layer(features), expected, ignore_index=ignore)`, where `ignore` is a class."""
    counted = (expected != ignore).to(layer.weight.dtype)
    features, weight, bias = map(in_working_precision, (features, layer.weight, layer.bias))
    with torch.autocast(features.device.type, enabled=False):
        return _LinearCrossEntropy.apply(features, weight, bias, expected, counted / counted.sum())


class _LinearCrossEntropy(torch.autograd.Function):
    """Turns the softmax into the gradient in place; autograd would write several more arrays of its size."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, expected: Tensor, shares: Tensor
    ) -> Tensor:
        errors = linear(features, weight, bias).softmax(-1)
        right_answers = torch.arange(len(expected), device=expected.device), expected
        hit = errors[right_answers]
        errors[right_answers] = hit - 1  # scatter_ would copy all of a bf16 array to fp32 and back
        ctx.save_for_backward(features, weight, errors, shares)
        # The floor caps a token's reported loss at 87 nats. Its gradient is exact regardless.
        floored = hit.to(shares.dtype).clamp(min=torch.finfo(shares.dtype).tiny)
        return -(floored.log() * shares).sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, errors, shares = ctx.saved_tensors
        scale = (upstream * shares).to(errors.dtype)[:, None]  # applied to the small factors, not to `errors`
        by_features = linear(errors, weight.T) * scale
        by_weight = linear(errors.T, (features * scale).T)
        return by_features, by_weight, (scale.T @ errors)[0], None, None
