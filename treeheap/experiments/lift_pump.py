"""S1-LIFT-PUMP-C01: is lifting exact, and does a next-token loss on the root alone train its predictor?"""

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from araflow.run import Run
from treeheap import echo
from treeheap.echo import Blocks, NextToken, SummaryName
from treeheap.experiments.corpora import CorpusSettings, load_corpus
from treeheap.experiments.translation import set_up_hardware
from treeheap.lifting import Lifting
from treeheap.step import Recipe, step_for
from treeheap.text.corpus import POOLS, Corpus
from treeheap.train import Epoch, train

CLOSURE_TREES, CLOSURE_DEPTHS = 17, range(1, 7)


class PumpSettings(CorpusSettings):
    summary: SummaryName
    frozen: bool = False
    """Whether the predictor keeps its first weights."""
    length: Literal[4, 8, 16, 32, 64]
    blocks: PositiveInt
    """For each epoch, drawn afresh and rounded up to whole batches."""
    echo_blocks: PositiveInt
    dim: PositiveInt
    batch: PositiveInt
    epochs: PositiveInt
    patience: PositiveInt = 2
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    clip: PositiveFloat
    precision: Literal["auto", "fp32"] = "auto"


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    settings = PumpSettings.model_validate(params)
    device, bf16 = set_up_hardware(run, settings.precision)
    corpus = load_corpus(settings, run)
    stream, *held_out = (_stream(corpus, pool, settings.length) for pool in POOLS)
    draws = torch.Generator().manual_seed(run.seed)  # its own, so that all arms of a seed see the same blocks
    validation, test = (_cut(tokens.to(device), settings.length, draws) for tokens in held_out)

    torch.manual_seed(run.seed)
    model = NextToken(corpus.vocabulary.pieces, settings.dim, settings.summary).to(device)
    if model.folds:
        first_weights = parameters_to_vector(model.lifting.parameters()).detach()
        model.lifting.requires_grad_(not settings.frozen)
    elif settings.frozen:
        raise ValueError(f"the summary '{settings.summary}' has no predictor to freeze")
    recipe = Recipe(settings.lr, settings.weight_decay, settings.clip, bf16)
    found = _fit(model, stream, validation, recipe, settings, draws, run)
    save_file(model.state_dict(), run.dir / "model.safetensors")

    found |= _predict(model, test)
    found["unigram_nll"] = _unigram_nll(stream, test.following.cpu(), corpus.vocabulary.pieces)
    gain = found["unigram_nll"] - found["nll"]
    run.plot(
        "What the block tells about the next token", [""], [gain], kind="bars", y_label="NLL below unigram"
    )
    if not model.folds:
        return found
    sample = Blocks(*(part[: settings.echo_blocks] for part in test))
    moved = parameters_to_vector(model.lifting.parameters()).detach() - first_weights
    return found | {
        "predictor": {"gradient_norm": _gradient_norm(model, sample), "moved": moved.norm().item()},
        "closure_error": {
            name: _closure_error(copy.deepcopy(model.lifting).to(dtype), settings.dim, draws)
            for name, dtype in (("fp32", torch.float32), ("fp64", torch.float64))
        },
        "echo": _echo(model, sample.context, run),
    }


def _stream(corpus: Corpus, pool: str, length: int) -> Tensor:
    """The target side of a pool as one row of ids, with EOS after each sentence."""
    ids = [piece for example in corpus.pool(pool) for piece in (*example.target_ids, corpus.vocabulary.eos)]
    if len(ids) < 2 * (length + 1):
        raise ValueError(
            f"the {pool} pool has {len(ids)} target tokens, too few for 2 blocks of {length + 1}"
        )
    return torch.tensor(ids)


def _cut(stream: Tensor, length: int, draws: torch.Generator) -> Blocks:
    """Blocks that do not overlap, in random order, so that the block before each is an unrelated donor."""
    starts = torch.randperm(len(stream) // (length + 1), generator=draws) * (length + 1)
    return Blocks.at(stream, starts.to(stream.device), length)


def _fit(
    model: NextToken,
    stream: Tensor,
    validation: Blocks,
    recipe: Recipe,
    settings: PumpSettings,
    draws: torch.Generator,
    run: Run,
) -> dict[str, Any]:
    step, steps = step_for(model, recipe), math.ceil(settings.blocks / settings.batch)

    def batches() -> Iterator[Blocks]:
        for starts in torch.randint(len(stream) - settings.length, (steps, settings.batch), generator=draws):
            yield Blocks.at(stream, starts, settings.length)

    @torch.no_grad()
    def validate() -> float:
        return echo.score(model, model.summarise(validation.context), validation.following)[0]

    def log(epoch: Epoch) -> None:
        run.curve("Validation NLL", epoch.number, epoch.valid_loss, x_label="epoch")
        run.progress(epoch.number, settings.epochs, "training")

    best = train(step, batches, validate, epochs=settings.epochs, patience=settings.patience, after_epoch=log)
    return {
        "parameters": sum(weights.numel() for weights in model.parameters() if weights.requires_grad),
        "best_epoch": best.number,
        "finite": bool(step.finite),
        "valid_nll": best.valid_loss,
    }


def _by_name(key: str, values: Iterable[tuple[str, float]]) -> dict[str, Any]:
    """`{NAME: {key: value}}`, where the labels `NAME/k` give a list."""
    found: dict[str, dict[str, Any]] = {}
    for label, value in values:
        name, by_level, _ = label.partition("/")
        found[name] = {key: [*found.get(name, {}).get(key, []), value] if by_level else value}
    return found


@torch.no_grad()
def _predict(model: NextToken, test: Blocks) -> dict[str, Any]:
    nll, top1 = echo.score(model, model.summarise(test.context), test.following)
    damages = (
        (label, echo.score(model, summaries, test.following)[0] - nll)
        for label, summaries in echo.tampered_summaries(model, test.context, test.context.roll(1, 0))
    )
    return {"nll": nll, "top1": top1, **_by_name("damage", damages)}


def _unigram_nll(stream: Tensor, following: Tensor, pieces: int) -> float:
    counts = stream.bincount(minlength=pieces).double() + 1
    return -(counts / counts.sum()).log()[following].mean().item()


def _gradient_norm(model: NextToken, blocks: Blocks) -> float:
    """Of the loss with respect to the predictor; 0 if none reaches it."""
    model.zero_grad()
    model(blocks).backward()
    gradients = [weights.grad for weights in model.lifting.parameters() if weights.grad is not None]
    return nn.utils.get_total_norm(gradients).item()


@torch.no_grad()
def _closure_error(lifting: Lifting, dim: int, draws: torch.Generator) -> float:
    errors = []
    for depth in CLOSURE_DEPTHS:
        leaves = torch.randn(CLOSURE_TREES, 2**depth, dim, generator=draws).to(next(lifting.parameters()))
        lifted, _ = lifting.fold(leaves, torch.ones_like(leaves[..., 0], dtype=torch.bool))
        errors.append((lifting.unfold(lifted)[0] - leaves).abs().max())
    return torch.stack(errors).max().item()


@torch.no_grad()
def _echo(model: NextToken, context: Tensor, run: Run) -> dict[str, Any]:
    (own, (leaves, *_)), (donor, _) = model.fold(context), model.fold(context.roll(1, 0))
    right = echo.echo(model, own, context)
    lost = {  # by position in the block
        label: right.double().mean(0) - echo.echo(model, lifted, context).double().mean(0)
        for label, lifted in echo.tampered_states(own, donor)
    }
    run.heatmap(
        "Share of tokens that the echo loses, by position",
        {label: shares.tolist() for label, shares in lost.items()},
        map(str, range(1, context.shape[1] + 1)),
    )
    return {
        "state_mse": (model.lifting.unfold(own)[0] - leaves).double().square().mean().item(),
        "tokens": right.double().mean().item(),
        "blocks": right.all(1).double().mean().item(),
        **_by_name("drop", ((label, shares.mean().item()) for label, shares in lost.items())),
    }
