"""S1-RELAX-C01: gradient descent on an energy of the node values, with nothing learned."""

import random
from typing import Any

import torch
from torch import Tensor

from araflow.run import Run
from treeheap import relaxation
from treeheap.descent import descend
from treeheap.permute import permute

INNER_NODES, LEAVES, DIM = 3, 4, 2


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    run.precision = "float64"
    return {"scalar": scalar_case(params), "vector": vector_case(params, run)}


def scalar_case(params: dict[str, Any]) -> dict[str, Any]:
    def energy(heap: Tensor) -> Tensor:
        return relaxation.sibling_energy(heap) + relaxation.parent_energy(heap)

    start = torch.tensor(params["scalar_start"], dtype=torch.float64)[:, None]
    path = descend(energy, start, params["scalar_steps"], params["scalar_rate"])
    return {
        "energy_ratio": (energy(path[-1]) / energy(start)).item(),
        "start_parent_energy": relaxation.parent_energy(start).item(),
        "after_one_step": path[1].flatten().tolist(),
        "final": path[-1].flatten().tolist(),
    }


def draw_heap(seed: int, leaves: list[list[float]] | str) -> list[list[float]]:
    rng = random.Random(seed)
    drawn = [[rng.uniform(-3, 3) for _ in range(DIM)] for _ in range(INNER_NODES + LEAVES)]
    if leaves == "random":
        return drawn
    if isinstance(leaves, str):
        raise ValueError(f"leaves must be 'random' or {LEAVES} points, not {leaves!r}")
    return drawn[:INNER_NODES] + leaves


def vector_case(params: dict[str, Any], run: Run) -> dict[str, Any]:
    drawn = [draw_heap(run.seed + start, params["leaves"]) for start in range(params["starts"])]
    heaps = torch.tensor(drawn, dtype=torch.float64)
    centroids, wiring = relaxation.centroids(heaps), torch.tensor(params["wiring"])

    def energy(heap: Tensor) -> Tensor:
        pull = (heap - centroids).square().sum((-2, -1))
        return relaxation.parent_energy(permute(heap, wiring)) + params["anchor_weight"] * pull

    path = relaxation.relax(heaps, energy, params["steps"], params["rate"])
    ratios = energy(path) / energy(heaps)
    errors = (path - centroids)[..., :INNER_NODES, :].norm(dim=-1).mean(-1)
    drops = errors[0] - errors[-1]
    for title, values in {"Energy ratio": ratios, "Distance from the centroids": errors}.items():
        run.plot(
            f"{title}, worst start", range(0, len(path), 5), values[::5].amax(-1).tolist(), x_label="step"
        )
    return {
        "mean_energy_ratio": ratios[-1].mean().item(),
        "worst_energy_ratio": ratios[-1].max().item(),
        "mean_error_drop": drops.mean().item(),
        "least_error_drop": drops.min().item(),
        "worst_final_error": errors[-1].max().item(),
        "leaf_drift": (path - heaps)[..., INNER_NODES:, :].abs().max().item(),
        "centroid_energy": relaxation.parent_energy(centroids).max().item(),
    }
