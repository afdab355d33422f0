"""Zero-based addresses in a complete binary tree stored as an array: the children of i are 2i + 1 and 2i + 2.

Heaps are tensors of shape (..., nodes, dim). Depth counts from the root, which has depth 0.
"""

from typing import TypeVar

import torch
from torch import Tensor

Address = TypeVar("Address", int, Tensor)


def left(node: Address) -> Address:
    return 2 * node + 1


def right(node: Address) -> Address:
    return 2 * node + 2


def parent(node: Address) -> Address:
    return (node - 1) // 2


def node_count(levels: int) -> int:
    return (1 << levels) - 1


def level_count(nodes: int) -> int:
    levels = nodes.bit_length()
    if nodes < 1 or nodes != node_count(levels):
        raise ValueError(f"a complete heap has 1, 3, 7, 15, ... nodes, not {nodes}")
    return levels


def level(depth: int) -> slice:
    """The addresses at one depth, from left to right."""
    return slice(node_count(depth), node_count(depth + 1))


def depths(nodes: int, device: torch.device | str | None = None) -> Tensor:
    """The depth of every address: (nodes,)."""
    level_count(nodes)
    return torch.tensor([(node + 1).bit_length() - 1 for node in range(nodes)], device=device)
