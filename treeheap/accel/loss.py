"""The output layer and its cross-entropy as one operation. Together they are most of a training step."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.accel.cpu_kernels import linear, softmax_
from treeheap.accel.hardware import in_working_precision

ALIGNMENT = 64


def aligned(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Add classes that have no probability, until their number is a multiple of `ALIGNMENT`.

    With 16,001 classes, cuBLAS falls back on old and slow kernels for all three of the layer's products.
    """
    missing = -len(weight) % ALIGNMENT
    return F.pad(weight, (0, 0, 0, missing)), F.pad(bias, (0, missing), value=-math.inf)


def linear_cross_entropy(features: Tensor, layer: nn.Linear, expected: Tensor, ignore: int) -> Tensor:
    """Equals `F.cross_entropy(layer(features), expected, ignore_index=ignore)`. `ignore` must be a class."""
    counted = (expected != ignore).to(layer.weight.dtype)
    features, weight, bias = map(in_working_precision, (features, layer.weight, layer.bias))
    if not features.is_cpu:  # a CPU would only pay for the copy
        weight, bias = aligned(weight, bias)
    with torch.autocast(features.device.type, enabled=False):
        return _LinearCrossEntropy.apply(features, weight, bias, expected, counted / counted.sum())


class _LinearCrossEntropy(torch.autograd.Function):
    """Keeps a single array of the size of the logits, where autograd would write several.

    The gradient of the logits is their softmax, less 1 at each expected class. `forward` computes that in
    place. `shares` is each token's weight in the mean loss.
    """

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, expected: Tensor, shares: Tensor
    ) -> Tensor:
        errors = softmax_(linear(features, weight, bias))
        right_answers = torch.arange(len(expected), device=expected.device), expected
        hit = errors[right_answers]
        errors[right_answers] = hit - 1  # scatter_ would copy all of a bf16 array to fp32 and back
        ctx.save_for_backward(features, weight, errors, shares)
        # This limits a token's reported loss to 87 nats. The gradient does not use it, and stays exact.
        floored = hit.to(shares.dtype).clamp(min=torch.finfo(shares.dtype).tiny)
        return -(floored.log() * shares).sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, errors, shares = ctx.saved_tensors
        scale = (upstream * shares).to(errors.dtype)[:, None]  # scaling `errors` itself would take longer
        by_features = linear(errors, weight.T) * scale
        by_weight = linear(errors.T, (features * scale).T)
        return by_features, by_weight, (scale.T @ errors)[0], None, None
