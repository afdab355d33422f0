"""S1-COMPOUND-C01: from the vectors of a compound's two parts, find its definition among held-out ones."""

from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from araflow.run import Run
from treeheap.compose import Composer, Contrast, Examples, HeapComposer, LinearComposer, MlpComposer
from treeheap.experiments.shared.compound_data import Compounds, Lexicon, load_pools
from treeheap.experiments.shared.corpora import Settings
from treeheap.experiments.shared.runs import set_up_hardware
from treeheap.text.compound_splits import Parts
from treeheap.training.step import Recipe, Step

Share = Annotated[float, Field(ge=0, lt=1)]
PLOTTED_RANKS = (1, 2, 3, 5, 10, 20, 30, 50, 100)


class CompoundSettings(Settings):
    lexicon: Lexicon
    parts: Parts
    """Which of the held-out compounds are scored. The candidates are always those of both kinds."""
    test: bool = True
    """Tuning turns this off, so that it scores no test compound."""

    model: Literal["sum", "linear", "mlp", "heap"]
    hidden: PositiveInt
    dropout: Share
    nodes: PositiveInt
    decay: PositiveFloat
    learn_addresses: bool = True

    temperature: PositiveFloat
    input_dropout: Share
    batch: PositiveInt
    epochs: PositiveInt
    lr: PositiveFloat = Recipe.lr
    weight_decay: NonNegativeFloat = Recipe.weight_decay
    precision: Literal["auto", "fp32"] = "auto"

    def build(self, dim: int) -> Composer:
        match self.model:
            case "sum":
                return Composer()
            case "linear":
                return LinearComposer(dim)
            case "mlp":
                return MlpComposer(dim, self.hidden, self.dropout)
            case "heap":
                return HeapComposer(
                    dim, self.hidden, self.dropout, self.nodes, self.decay, self.learn_addresses
                )


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    settings = CompoundSettings(**params)
    device, bf16 = set_up_hardware(run, settings.precision)
    train, valid, test = load_pools(settings.lexicon, run, device)

    torch.manual_seed(run.seed)
    composer = settings.build(train.examples.pairs.shape[-1]).to(device)
    metrics = fit(composer, train.examples, settings, bf16)
    composer.eval()
    with torch.no_grad():
        if settings.test:
            report_test(composer, test, settings.parts, run)
        if isinstance(composer, HeapComposer):
            shares = composer.word_logits(valid.examples.pairs).softmax(-1)
            metrics["largest_share"] = shares.amax(-1).mean().item()
        ranks = composer.ranks(valid.examples)[valid.rows_with(settings.parts)]
    return metrics | {"valid_mrr": (1 / ranks).mean().item()}


def fit(composer: Composer, examples: Examples, settings: CompoundSettings, bf16: bool) -> dict[str, Any]:
    """Train to the end of a cosine schedule. Each epoch leaves out the compounds that fill no batch."""
    if not list(composer.parameters()):
        return {"parameters": 0}
    count = len(examples.pairs)
    if not (batches := count // settings.batch):
        raise ValueError(f"a batch of {settings.batch} is larger than the {count} training compounds")
    recipe = Recipe(
        settings.lr,
        settings.weight_decay,
        bf16=bf16,
        cosine_steps=settings.epochs * batches,
        decay_vectors=False,
    )
    step = Step(Contrast(composer, settings.temperature, settings.input_dropout), recipe)
    for _ in range(settings.epochs):
        for rows in torch.randperm(count).split(settings.batch)[:batches]:
            step(Examples(*(each[rows] for each in examples)))
    return {"parameters": sum(each.numel() for each in step.parameters), "finite": bool(step.finite)}


def report_test(composer: Composer, pool: Compounds, parts: Parts, run: Run) -> None:
    """Each compound is an item. Its `mrr` is 1 / rank, so the mean over the items is the MRR."""
    rows = pool.rows_with(parts)
    ranks = composer.ranks(pool.examples)[rows]
    swapped = composer.ranks(pool.examples._replace(pairs=pool.examples.pairs.flip(1)))[rows]
    run.items(
        {
            "id": [pool.ids[row] for row in rows],
            "part": [pool.places[row].cluster for row in rows],
            "mrr": 1 / ranks,
            "top1": ranks == 1,
            "top10": ranks <= 10,
            "swapped_mrr": 1 / swapped,
        }
    )
    shares = [(ranks <= rank).float().mean().item() for rank in PLOTTED_RANKS]
    run.plot("Share of compounds whose definition is among the k nearest", PLOTTED_RANKS, shares, x_label="k")
