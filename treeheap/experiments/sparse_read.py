"""S2-SPARSE-READ-C01: does a READ that unfolds a few nodes of each level keep its quality, and save time?"""

from typing import Any, cast

import torch
from pydantic import PositiveInt, field_validator
from torch import Tensor

from araflow.run import Run
from treeheap.experiments.settings import TiedSettings
from treeheap.experiments.translation import Trained, intervene, train_and_score
from treeheap.experiments.tree_audit import audit_tree
from treeheap.lifting import leaves_for
from treeheap.read import Reading
from treeheap.read_cost import read_costs, with_budget
from treeheap.scored_read import OnDemandRead
from treeheap.text.batches import Vocabulary
from treeheap.translation import scoring
from treeheap.translation.scoring import Variant
from treeheap.translation.tied_models import on_demand, tree_model
from treeheap.translation.translator import Translator

COST_TITLES = {
    "milliseconds": ("Latency of one READ", "ms"),
    "megaflops": ("Arithmetic of one READ", "million FLOPs"),
    "peak_megabytes": ("Peak memory of one READ", "MB"),
}


class SparseSettings(TiedSettings):
    budget: PositiveInt
    """The nodes of each level that may be unfolded."""
    trained_with_budget: bool
    lengths: list[PositiveInt]
    """Of the sources on which READ is timed."""
    timed_sentences: PositiveInt
    timed_repeats: PositiveInt

    @field_validator("lengths")
    @classmethod
    def _fill_a_tree(cls, lengths: list[int]) -> list[int]:
        if odd := [length for length in lengths if length != leaves_for(length)]:
            raise ValueError(f"timed lengths are powers of two, unlike {odd[0]}")
        return lengths

    def build(self, vocabulary: Vocabulary) -> Translator:
        budget = self.budget if self.trained_with_budget else None
        return tree_model(vocabulary, self.dim, leaves_for(self.width), self.dropout, budget)


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    settings = SparseSettings.model_validate(params)
    trained = train_and_score(settings, run)
    sparse = on_demand(trained.model)
    reader = cast(OnDemandRead, sparse.reader)
    found = trained.metrics | audit_tree(trained, run)
    found["on_demand"] = {"nll": scoring.nll(sparse, trained.test), **_visits(trained, sparse)}
    if settings.trained_with_budget:
        return found | _costs(reader, settings, run)
    pruned = with_budget(reader.read, settings.budget)
    return found | intervene(
        trained, lambda batch: [Variant("pruned", trained.model.encoder(batch.source), pruned)]
    )


class _VisitCounter(OnDemandRead):
    """In place of weights, it gives each query's counts of nodes."""

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        context, addresses, _ = self.walk(state, prepared)
        valid = prepared[1][:, None].expand(-1, state.shape[1], -1)
        visited, nodes = valid.gather(2, addresses).sum(2), valid.sum(2)
        slots = torch.full_like(nodes, addresses.shape[2])
        return Reading(context, torch.stack([visited, nodes, slots, visited / nodes], dim=-1))


def _visits(trained: Trained, sparse: Translator) -> dict[str, float]:
    """Shares of the valid nodes, over the test set's real target tokens."""
    reader = cast(OnDemandRead, sparse.reader)
    counting = Translator(sparse.decoder, sparse.encoder, _VisitCounter(reader.read, reader.lifting))
    visited, nodes, slots, share = scoring.mean_read_weights(counting, trained.test).tolist()
    return {"visited": visited / nodes, "visited_in_mean_step": share, "computed": slots / nodes}


def _costs(reader: OnDemandRead, settings: SparseSettings, run: Run) -> dict[str, Any]:
    """For each kind of cost and each reader, a list by length."""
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
