"""Faster CPU versions of a few operations. They have no gradients, and fall back on PyTorch's own.

oneDNN is a library of CPU kernels that comes with PyTorch. On AMD cores its fp32 matrix product is twice as
fast as the default one, from MKL. PyTorch offers it only through private operators, so `has_onednn_linear`
tries them once, and the functions here call `F.linear` if they are gone or have changed.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

SMALLEST_PRODUCT_FOR_ONEDNN = 2**22  # multiplications; below it, the call costs more than it saves
TYPICAL_ROWS = 256  # only a hint for the layout of packed weights


@cache
def has_onednn_linear() -> bool:
    """Whether both private operators exist, and compute a small linear layer correctly."""
    weight = torch.arange(6, dtype=torch.float32, device="cpu").view(3, 2)
    x, bias = weight[:2], weight[:, 0].contiguous()
    try:
        found = [_onednn_linear(x, form, bias) for form in (weight, _packed(weight))]
    except (AttributeError, RuntimeError, TypeError):
        return False
    return all(torch.equal(each, F.linear(x, weight, bias)) for each in found)


def suits_onednn(x: Tensor) -> bool:
    """Whether products with `x` are fp32 on a CPU, and oneDNN is there to compute them."""
    return (
        x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu") and has_onednn_linear()
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, through oneDNN where that is faster."""
    if len(weight) > 1 and x.numel() * len(weight) >= SMALLEST_PRODUCT_FOR_ONEDNN and suits_onednn(x):
        return _onednn_linear(x, weight, bias)
    return F.linear(x, weight, bias)


def packed_linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """A linear layer for many calls, whose weights are put in oneDNN's layout once and not at each call.

    Check `suits_onednn` first.
    """
    packed = _packed(weight)
    return lambda x: _onednn_linear(x, packed, bias)


def argmax(scores: Tensor) -> Tensor:
    """The argmax over the last axis. On a CPU, NumPy's is five times as fast as PyTorch's."""
    return torch.as_tensor(scores.numpy().argmax(-1)) if scores.is_cpu else scores.argmax(-1)


def softmax_(logits: Tensor) -> Tensor:
    """The softmax over the last axis. On a CPU it overwrites the logits, which are still in the cache."""
    return torch.softmax(logits, -1, out=logits) if logits.is_cpu else logits.softmax(-1)


def tanh(x: Tensor) -> Tensor:
    """For fp32 on a CPU this uses NumPy, which on AMD cores is several times as fast as PyTorch."""
    return torch.as_tensor(np.tanh(x.numpy())) if x.is_cpu and x.dtype == torch.float32 else x.tanh()


def _packed(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)


def _onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")
