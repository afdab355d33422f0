"""M0-ROT-C02B and M0-ROT-C02C: a masked-prediction loss chooses among permutations of a heap."""

import random
from typing import Any

import torch
from torch import Tensor

from araflow.run import Run
from treeheap import permute
from treeheap.candidates import draw_candidates
from treeheap.masked import correlated_heaps
from treeheap.selection import Settings, select

CURVE_POINTS = 30


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    run.precision = "float32"
    nodes, identity = params["nodes"], torch.arange(params["nodes"])
    rng = random.Random(run.seed + params["candidate_seed_offset"])
    groups = draw_candidates(nodes, params["swaps"], params["shuffles"], rng)
    if params["identity"]:
        groups["identity"] = identity[None]
    candidates = torch.cat(list(groups.values()))
    names = [name for name, group in groups.items() for _ in group]
    member = {group: torch.tensor([name == group for name in names]) for group in groups}
    # Scrambled data are stored so that only the first random candidate puts the tree together again.
    storage = permute.invert(groups["random"][0]) if params["scrambled"] else identity
    edges = permute.edges_kept(storage[candidates])
    generator = torch.Generator().manual_seed(run.seed + params["data_seed_offset"])

    def draw(count: int) -> Tensor:
        heaps = correlated_heaps(count, nodes, params["dim"], params["correlation"], generator)
        return permute.permute(heaps, storage) if params["scrambled"] else heaps

    settings = Settings(steps=params["steps"], batch=params["batch"], **params["training"])
    selection = select(draw, candidates, settings, generator)
    mass, mse = selection.mass[-1], selection.validation_mse
    winner, intact = int(mass.argmax()), edges == 1

    run.plot(
        "Loss of each candidate",
        edges.tolist(),
        mse.tolist(),
        kind="points",
        x_label="share of edges kept",
        y_label="validation MSE",
    )
    for step in range(0, settings.steps + 1, max(settings.steps // CURVE_POINTS, 1)):
        run.curve("Mass on candidates that keep every edge", step, selection.mass[step, intact].sum().item())
    return {
        "winner": names[winner],
        "winner_mse": mse[winner].item(),
        "winner_advantage": (mse.mean() - mse[winner]).item(),
        "exact_mass": mass[member["exact"]].sum().item(),
        "intact_mass": mass[intact].sum().item(),
        "replica_exact_share": member["exact"][selection.replica_mass.argmax(-1)].float().mean().item(),
        "mse": {group: mse[members].mean().item() for group, members in member.items()},
        "r": torch.corrcoef(torch.stack([edges, mse]))[0, 1].item(),
        "exact_edges_kept": permute.edges_kept(groups["exact"]).min().item(),
        "echo": echo(draw(settings.validation_batch), candidates),
    }


def echo(heaps: Tensor, candidates: Tensor) -> dict[str, float]:
    """Apply each candidate and then its inverse."""
    largest, mses = [], []
    for candidate in candidates:
        error = permute.permute(permute.permute(heaps, candidate), permute.invert(candidate)) - heaps
        largest.append(error.abs().max())
        mses.append(error.square().mean())
    return {
        "error": torch.stack(largest).max().item(),
        "mse_variance": torch.stack(mses).var(correction=0).item(),
        "distinct_nodes": min(len(candidate.unique()) for candidate in candidates),
    }
