"""What all translation experiments share: the data, training and scores of one model."""

import math
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from safetensors.torch import save_file

from araflow.run import Run
from treeheap import hardware, metrics, scoring
from treeheap.experiments.corpora import CorpusSettings, load_corpus
from treeheap.scoring import Variant
from treeheap.step import GraphedStep, Recipe, step_for
from treeheap.text.batches import Batch, Pairs, Vocabulary
from treeheap.text.corpus import POOLS, TOKENISER_FILE, Corpus, Example
from treeheap.train import Epoch, train
from treeheap.translator import Translator

SAMPLES = 5
Count = PositiveInt | Literal["all"]


class TranslationSettings(CorpusSettings):
    pairs: tuple[Count, Count, Count]
    """For training, validation and test."""
    pieces: tuple[PositiveInt, PositiveInt]
    """The fewest and the most on each side of a pair, without EOS."""
    dim: PositiveInt
    batch: PositiveInt
    epochs: PositiveInt
    patience: PositiveInt = 2
    lr: PositiveFloat = Recipe.lr
    weight_decay: NonNegativeFloat = Recipe.weight_decay
    clip: PositiveFloat = Recipe.clip
    precision: Literal["auto", "fp32"] = "auto"
    """Of training. `auto` is bf16 where the hardware has it. Scores are always computed in fp32."""
    bleu_tokeniser: Literal["zh", "13a", "intl", "char", "none"] = "zh"

    @property
    def width(self) -> int:
        """The longest sentence that the length filter admits, with its EOS. Also the limit of decoding."""
        return self.pieces[1] + 1


@dataclass(frozen=True)
class Trained:
    """A model at its best epoch, its test set, and its metrics there."""

    model: Translator
    corpus: Corpus
    examples: list[Example]
    test: Pairs
    donors: torch.Tensor  # for each test sentence, the source that shuffles give it
    metrics: dict[str, Any]


def set_up_hardware(run: Run, precision: str) -> tuple[torch.device, bool]:
    """The device, and whether to train in bf16. Both go on the run's record."""
    if not torch.cuda.is_available():
        run.device = "cpu"
    device = torch.device(run.device)
    bf16 = precision == "auto" and hardware.has_bf16(device)
    run.precision = "bf16" if bf16 else "fp32"
    hardware.keep_freed_memory()
    return device, bf16


def train_and_score(
    settings: TranslationSettings, run: Run, build: Callable[[Vocabulary], Translator]
) -> Trained:
    """Train the model that `build` makes, save its best checkpoint and score it on the test set."""
    device, bf16 = set_up_hardware(run, settings.precision)
    corpus = load_corpus(settings, run)
    examples = [
        corpus.select(pool, *settings.pieces, None if count == "all" else count)
        for pool, count in zip(POOLS, settings.pairs, strict=True)
    ]
    training, validation, test = (
        Pairs.of(
            [e.source_ids for e in pool], [e.target_ids for e in pool], corpus.vocabulary, settings.width
        )
        for pool in examples
    )
    donors = test.donors(run.seed).to(device)

    torch.manual_seed(run.seed)
    model = build(corpus.vocabulary).to(device)
    recipe = Recipe(settings.lr, settings.weight_decay, settings.clip, bf16)
    found = _fit(model, training, validation, recipe, settings, run)
    save_file(model.state_dict(), run.dir / "model.safetensors")
    shutil.copy(corpus.folder / TOKENISER_FILE, run.dir)

    nll = scoring.nll(model, test)
    found |= {"nll": nll, "perplexity": metrics.perplexity(nll)}
    found |= _score_translations(model, corpus, examples[-1], test, settings, run)
    trained = Trained(model, corpus, examples[-1], test, donors, found)
    shuffled = intervene(trained, lambda batch: [scoring.shuffle_source(model, donors[batch.rows])])
    return replace(trained, metrics=found | shuffled)


def intervene(trained: Trained, variants: Callable[[Batch], Iterable[Variant]]) -> dict[str, Any]:
    """The test NLL of each variant, and its damage: the rise over the model's own. `NAME/k` gives lists."""
    found: dict[str, dict[str, Any]] = {}
    for label, nll in scoring.variant_nlls(trained.model, trained.test, variants).items():
        name, by_level, _ = label.partition("/")
        entry = found.setdefault(name, {})
        for key, value in ("nll", nll), ("damage", nll - trained.metrics["nll"]):
            entry[key] = [*entry.get(key, []), value] if by_level else value
    return found


def _fit(
    model: Translator,
    training: Pairs,
    validation: Pairs,
    recipe: Recipe,
    settings: TranslationSettings,
    run: Run,
) -> dict[str, Any]:
    step = step_for(model, recipe)
    order = torch.Generator().manual_seed(
        run.seed
    )  # its own, so that all arms of a seed see the same batches
    most_steps = settings.epochs * math.ceil(len(training) / settings.batch)

    def log(epoch: Epoch) -> None:
        run.curve("Training loss", epoch.number, epoch.train_loss, x_label="epoch")
        run.curve("Validation NLL", epoch.number, epoch.valid_loss, x_label="epoch")

    best = train(
        step,
        lambda: training.shuffled(settings.batch, order, fixed=isinstance(step, GraphedStep)),
        lambda: scoring.nll(model, validation),
        epochs=settings.epochs,
        patience=settings.patience,
        after_step=lambda steps: run.progress(steps, most_steps, "training"),
        after_epoch=log,
    )
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "best_epoch": best.number,
        "finite": bool(step.finite),
        "valid_nll": best.valid_loss,
    }


def _score_translations(
    model: Translator,
    corpus: Corpus,
    examples: list[Example],
    test: Pairs,
    settings: TranslationSettings,
    run: Run,
) -> dict[str, Any]:
    outputs = scoring.translate(model, test.source, settings.width)
    texts = [corpus.tokeniser.decode(output) for output in outputs]
    for example, text in zip(examples[:SAMPLES], texts, strict=False):
        run.sample(source=example.source, reference=example.target, output=text)
    return {
        "nonempty": sum(map(bool, outputs)) / len(outputs),
        "token_bleu4": metrics.token_bleu4(outputs, [example.target_ids for example in examples]),
        **metrics.sacrebleu_scores(texts, [example.target for example in examples], settings.bleu_tokeniser),
    }
