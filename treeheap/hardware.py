"""What the machine can do, and the few calls that depend on it."""

import ctypes
import platform

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SMALLEST_PRODUCT_FOR_ONEDNN = 2**22  # multiplications; below it, the call costs more than it saves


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


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. Outside autograd, fp32 on a CPU goes through oneDNN: on AMD cores, twice as fast as MKL."""
    if (
        not torch.is_grad_enabled()
        and x.is_cpu
        and x.dtype == torch.float32
        and x.numel() * len(weight) >= SMALLEST_PRODUCT_FOR_ONEDNN
        and torch.backends.mkldnn.is_available()
        and not torch.is_autocast_enabled("cpu")
    ):
        return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
