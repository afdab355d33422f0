"""S2-SPARSE-READ-C01: does a READ that unfolds a few nodes of each level keep its quality, and save time?"""

from typing import Any, cast

import torch
from pydantic import PositiveInt, field_validator
from torch import Tensor

from araflow.run import Run
from treeheap.accel.swap import for_inference
from treeheap.experiments.shared.read_cost import read_costs
from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.experiments.shared.translation import Trained, intervene, seeds_experiment
from treeheap.experiments.shared.tree_audit import audit_tree
from treeheap.lifting import leaves_for
from treeheap.read import Reading
from treeheap.scored_read import OnDemandRead
from treeheap.text.batches import Pairs
from treeheap.translation.models import on_demand
from treeheap.translation.registry import SparseSpec
from treeheap.translation.scoring import Scorer, Variant
from treeheap.translation.translator import Translator

COST_TITLES = {
    "milliseconds": ("Latency of one READ", "ms"),
    "megaflops": ("Arithmetic of one READ", "million FLOPs"),
    "peak_megabytes": ("Peak memory of one READ", "MB"),
}


class SparseSettings(SparseSpec, TranslationSettings):
    lengths: list[PositiveInt]
    """The source lengths at which READ is timed."""
    timed_sentences: PositiveInt
    timed_repeats: PositiveInt

    @field_validator("lengths")
    @classmethod
    def _fill_a_tree(cls, lengths: list[int]) -> list[int]:
        if odd := [length for length in lengths if length != leaves_for(length)]:
            raise ValueError(f"each length must be a power of two, and {odd[0]} is not")
        return lengths


def _audit(trained: Trained, settings: SparseSettings, run: Run) -> dict[str, Any]:
    sparse = on_demand(trained.model)
    reader = cast(OnDemandRead, sparse.reader)
    found = audit_tree(trained, run)
    found["on_demand"] = _score_on_demand(sparse, trained.test)
    if settings.trained_with_budget:
        return found | _costs(reader, settings, run)
    pruned = Variant("pruned", reader=for_inference(reader.read.with_budget(settings.budget)))
    return found | intervene(trained, lambda batch: [pruned])


experiment = seeds_experiment(SparseSettings, _audit)


class _VisitCounter(OnDemandRead):
    """Reads as `OnDemandRead` does, but returns four numbers for each query in place of its weights.

    They are the valid nodes visited, all valid nodes, the slots computed, and the first divided by the
    second.
    """

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        context, addresses, _ = self.walk(state, prepared)
        valid = prepared[1][:, None].expand(-1, state.shape[1], -1)
        visited, nodes = valid.gather(2, addresses).sum(2), valid.sum(2)
        slots = torch.full_like(nodes, addresses.shape[2])
        return Reading(context, torch.stack([visited, nodes, slots, visited / nodes], dim=-1))


def _score_on_demand(sparse: Translator, test: Pairs) -> dict[str, float]:
    """The NLL with READ on demand, and how many nodes it visits, as shares of the valid ones."""
    reader = cast(OnDemandRead, sparse.reader)
    counting = Translator(sparse.decoder, sparse.encoder, _VisitCounter(reader.read, reader.lifting))
    scorer = Scorer(for_inference(counting), test)
    visited, nodes, slots, share = scorer.mean_read_weights().tolist()
    return {
        "nll": scorer.nll,
        "visited": visited / nodes,
        "visited_in_mean_step": share,
        "computed": slots / nodes,
    }


def _costs(reader: OnDemandRead, settings: SparseSettings, run: Run) -> dict[str, Any]:
    """For each kind of cost and each reader, a list with one value for each source length."""
    by_length = [
        read_costs(reader.read, reader.lifting, settings.timed_sentences, length, settings.timed_repeats)
        for length in settings.lengths
    ]
    found: dict[str, Any] = {}
    for kind, (title, unit) in COST_TITLES.items():
        found[kind] = {name: [getattr(each[name], kind) for each in by_length] for name in by_length[0]}
        for name, values in found[kind].items():
            run.plot(
                f"{title}, for {settings.timed_sentences} sentences",
                map(str, settings.lengths),
                values,
                series=name,
                x_label="source length",
                y_label=unit,
                log_y=True,
            )
    return found
