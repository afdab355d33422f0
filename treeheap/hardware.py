"""What the machine can do, and the few calls that depend on it."""

import ctypes
import platform
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

SMALLEST_PRODUCT_FOR_ONEDNN = 2**22  # multiplications; below it, the call costs more than it saves
TYPICAL_ROWS = 256  # only a hint for the layout of packed weights


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is native. Emulated, it is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # oneDNN also says yes where it would emulate, and the CPU where oneDNN is absent or capped: ask both.
    return (
        torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks from now on, rather than map fresh pages at every step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_max, 0)
        libc.mallopt(m_trim_threshold, 2**31 - 1)


def in_working_precision(tensor: Tensor) -> Tensor:
    """Cast once what autocast would otherwise cast at every use."""
    device = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else tensor


def argmax(scores: Tensor) -> Tensor:
    """Over the last axis. On a CPU, NumPy's is five times as fast as PyTorch's."""
    return torch.as_tensor(scores.numpy().argmax(-1)) if scores.is_cpu else scores.argmax(-1)


def tanh(x: Tensor) -> Tensor:
    """Outside autograd on a CPU, NumPy's: on AMD cores it is several times as fast as MKL's."""
    if x.is_cpu and x.dtype == torch.float32 and not torch.is_grad_enabled():
        return torch.as_tensor(np.tanh(x.detach().numpy()))
    return x.tanh()


def gelu_of_sum(a: Tensor, b: Tensor) -> Tensor:
    """Outside autograd, one large array serves for both."""
    return F.gelu(a + b) if torch.is_grad_enabled() else torch.ops.aten.gelu_(a + b)


def suits_onednn(x: Tensor) -> bool:
    """Outside autograd, fp32 on a CPU can go through oneDNN: on AMD cores, twice as fast as MKL."""
    return (
        not torch.is_grad_enabled()
        and x.is_cpu
        and x.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
        and not torch.is_autocast_enabled("cpu")
    )


def skipping_padding(function: Callable[..., Tensor], valid: Tensor, *inputs: Tensor) -> Tensor:
    """`function` of each node, for a caller who masks the invalid ones. Scoring on a CPU skips them."""
    if not suits_onednn(inputs[0]):
        return function(*inputs)
    places = valid.flatten().nonzero().squeeze(1)
    found = function(*(x.flatten(0, 1).index_select(0, places) for x in inputs))
    return (
        found.new_zeros(valid.numel(), *found.shape[1:])
        .index_copy_(0, places, found)
        .unflatten(0, valid.shape)
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, through oneDNN where that is faster."""
    if suits_onednn(x) and x.numel() * len(weight) >= SMALLEST_PRODUCT_FOR_ONEDNN:
        return _onednn_linear(x, weight, bias)
    return F.linear(x, weight, bias)


def packed_linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """For many calls with the same weights, which oneDNN would otherwise rearrange each time."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
    return lambda x: _onednn_linear(x, packed, bias)


def _onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
