"""The output layer of a finished model: most of the work of scoring and decoding. Results are fp32's."""

import math
from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor, nn

from treeheap import hardware

SMALLEST_LAYER_TO_TUNE = 2**20  # weights; all logits of a smaller one stay in the cache anyway
TOKENS_AT_ONCE = 512
CLASSES_AT_ONCE = 1024  # such a block of logits stays in the cache
SHORTLIST_GROUP = 64  # every new matrix shape makes the CPU's library generate a kernel
LARGEST_SAFE_LOG_SUM = 60  # fp32 holds e^-87 to e^88
BF16_ROUNDING = 2**-8
FP32_ROUNDING = 2**-24


class FrozenOutput:
    """Keeps rearranged copies of the layer's weights, so make a new one when they have changed."""

    def __init__(self, layer: nn.Linear) -> None:
        self.weight, self.bias = layer.weight.detach(), layer.bias.detach()
        self.tuned = hardware.suits_onednn(self.weight) and self.weight.numel() >= SMALLEST_LAYER_TO_TUNE

    def logits(self, features: Tensor) -> Tensor:
        return hardware.linear(features, self.weight, self.bias)

    def nlls(self, features: Tensor, expected: Tensor) -> Tensor:
        """Each token's cross-entropy."""
        parts = features.split(TOKENS_AT_ONCE if features.is_cpu else 8 * TOKENS_AT_ONCE)
        log_sums = torch.cat([self._log_sum_exp(part) for part in parts])
        hits = (features * self.weight.index_select(0, expected)).sum(1) + self.bias[expected]
        return log_sums - hits

    def argmax(self, features: Tensor) -> Tensor:
        if self.tuned and hardware.has_bf16(features.device):
            classes = self._shortlist(features)
            if classes is not None:
                logits = hardware.linear(features, self.weight.index_select(0, classes), self.bias[classes])
                return classes[hardware.argmax(logits)]
        return hardware.argmax(self.logits(features))

    def _log_sum_exp(self, features: Tensor) -> Tensor:
        if self.tuned:  # without subtracting the largest logit, which takes another pass and is rarely needed
            found = torch.stack([block(features).exp2_().sum(1) for block in self._blocks]).sum(0).log()
            if (found.abs() < LARGEST_SAFE_LOG_SUM).all():
                return found
        logits = self.logits(features)
        return logits.amax(1) - logits.log_softmax(1).amax(1)  # twice as fast as `logsumexp`

    def _shortlist(self, features: Tensor) -> Tensor | None:
        """From logits in bf16, every class that rounding may have kept from a row's first place."""
        rounded = features.bfloat16()
        # Among positive floats, and against them, the bits compare as the values do, and far faster.
        bits = self._in_bf16(rounded).view(torch.int16).numpy()
        best = torch.from_numpy(bits.max(1)).view(torch.bfloat16)
        weight_norm, weight_error, bias_error = self._bounds
        error = (  # by Cauchy-Schwarz, no logit is further off before its own rounding
            (features - rounded).norm(dim=1) * weight_norm + rounded.float().norm(dim=1) * weight_error
        ) + bias_error
        lowest = (best.float() * (1 - BF16_ROUNDING) - 2 * error).bfloat16()
        if not (lowest > 0).all():
            return None
        close = bits >= lowest.view(torch.int16).numpy()[:, None]
        classes = torch.from_numpy(close.any(0).nonzero()[0])
        return torch.cat([classes, classes[-1:].expand(-len(classes) % SHORTLIST_GROUP)])

    @cached_property
    def _blocks(self) -> list[Callable[[Tensor], Tensor]]:
        """They give logits in bits: on a CPU, `exp2` is several times as fast as `exp`."""
        blocks = zip(self.weight.split(CLASSES_AT_ONCE), self.bias.split(CLASSES_AT_ONCE), strict=True)
        return [hardware.packed_linear(weight / math.log(2), bias / math.log(2)) for weight, bias in blocks]

    @cached_property
    def _in_bf16(self) -> Callable[[Tensor], Tensor]:
        return hardware.packed_linear(self.weight.bfloat16(), self.bias.bfloat16())

    @cached_property
    def _bounds(self) -> tuple[Tensor, Tensor, Tensor]:
        """Over all classes: the longest weight vector, and the most that weights and bias lose in bf16."""
        longest = self.weight.norm(dim=1).max()
        lost = torch.cat(
            [(part - part.bfloat16()).norm(dim=1) for part in self.weight.split(CLASSES_AT_ONCE)]
        )
        summing = self.weight.shape[1] * FP32_ROUNDING  # the products are added up in fp32
        return longest, lost.max() + summing * longest, BF16_ROUNDING * self.bias.abs().max()
