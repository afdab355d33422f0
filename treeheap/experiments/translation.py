"""What all translation experiments share: the data, training and scores of a model."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from araflow.run import Run
from treeheap import hardware
from treeheap.experiments import checkpoints
from treeheap.experiments.corpora import load_corpus
from treeheap.experiments.settings import TranslationSettings
from treeheap.step import GraphedStep, Recipe, step_for
from treeheap.text.batches import Batch, Pairs
from treeheap.text.corpus import Corpus, Example
from treeheap.train import Epoch, Trainee, train_together
from treeheap.translation import metrics, scoring, seed_group
from treeheap.translation.generation import Search
from treeheap.translation.scoring import Scorer, Variant
from treeheap.translation.translator import Translator

SAMPLES = 5


@dataclass(frozen=True)
class Trained:
    """A model at its best epoch, its test set, and its metrics there."""

    model: Translator
    corpus: Corpus
    examples: list[Example]
    test: Pairs
    scorer: Scorer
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


def train_and_score(settings: TranslationSettings, run: Run) -> Trained:
    """Train the model that the settings build, save its best checkpoint and score it on the test set."""
    (trained,) = train_and_score_seeds(settings, [run])
    return trained


def train_and_score_seeds(settings: TranslationSettings, runs: Sequence[Run]) -> Iterator[Trained]:
    """`train_and_score` for each run in order. As many as the device has room for train as one model."""
    for run in runs:
        device, bf16 = set_up_hardware(run, settings.precision)
    corpus = load_corpus(settings, runs[0])
    examples = [
        corpus.select(pool, *settings.pieces, None if count == "all" else count)
        for pool, count in zip(("train", "valid", settings.scored_on), settings.pairs, strict=True)
    ]
    training, validation, test = (
        Pairs.of(
            [e.source_ids for e in pool], [e.target_ids for e in pool], corpus.vocabulary, settings.width
        )
        for pool in examples
    )
    donors = {run.seed: test.donors(run.seed).to(device) for run in runs}
    most_steps = settings.epochs * math.ceil(len(training) / settings.batch)
    cosine_steps = most_steps if settings.schedule == "cosine" else None
    recipe = Recipe(
        settings.lr, settings.weight_decay, settings.clip, bf16, cosine_steps, settings.decay_vectors
    )

    def first_model(run: Run) -> Translator:
        torch.manual_seed(run.seed)
        model = settings.build(corpus.vocabulary)
        model.decoder.prime(training.target)
        return model.to(device)

    size = 1
    if len(runs) > 1 and (room := seed_group.room_for_seeds(device)):
        batch = training.fixed_batch(torch.arange(1), settings.batch)
        size = seed_group.group_size(len(runs), room, seed_group.bytes_per_seed(first_model(runs[0]), batch))
    for start in range(0, len(runs), size):
        group = runs[start : start + size]
        models = [first_model(run) for run in group]
        fits = _fit(models, training, validation, recipe, settings, group, most_steps)
        for run, model, found in zip(group, models, fits, strict=True):
            checkpoints.save(run.dir, model, settings, corpus)
            yield _score(
                Trained(model, corpus, examples[-1], test, Scorer(model, test), donors[run.seed], found),
                settings,
                run,
            )


def intervene(trained: Trained, variants: Callable[[Batch], Iterable[Variant]]) -> dict[str, Any]:
    """The test NLL of each variant, and its damage: the rise over the model's own. `NAME/k` gives lists."""
    found: dict[str, dict[str, Any]] = {}
    for label, nll in trained.scorer.variant_nlls(variants).items():
        name, by_level, _ = label.partition("/")
        entry = found.setdefault(name, {})
        for key, value in ("nll", nll), ("damage", nll - trained.metrics["nll"]):
            entry[key] = [*entry.get(key, []), value] if by_level else value
    return found


def _fit(
    models: Sequence[Translator],
    training: Pairs,
    validation: Pairs,
    recipe: Recipe,
    settings: TranslationSettings,
    runs: Sequence[Run],
    most_steps: int,
) -> list[dict[str, Any]]:
    def trainee(model: Translator, run: Run) -> Trainee:
        def log(epoch: Epoch) -> None:
            run.curve("Training loss", epoch.number, epoch.train_loss, x_label="epoch")
            run.curve("Validation NLL", epoch.number, epoch.valid_loss, x_label="epoch")

        step = step_for(model, recipe)
        fixed = len(models) > 1 or isinstance(step, GraphedStep)
        # A generator of its own, so that all arms of a seed see the same batches.
        order = torch.Generator().manual_seed(run.seed)
        return Trainee(
            step,
            lambda: training.shuffled(
                settings.batch, order, fixed=fixed, by_length=settings.batches_by_length
            ),
            lambda: scoring.nll(model, validation),
            log,
        )

    trainees = list(map(trainee, models, runs))
    seeds = ", ".join(str(run.seed) for run in runs)
    clock = replace(runs[0])  # a copy counts the time left from now, not from before the earlier groups
    train_together(
        trainees,
        seed_group.as_one_model,
        epochs=settings.epochs,
        patience=settings.patience,
        after_step=lambda steps: clock.progress(steps, most_steps, f"training seed {seeds}"),
    )
    return [
        {
            "parameters": sum(parameter.numel() for parameter in each.step.model.parameters()),
            "best_epoch": each.best.number,
            "finite": bool(each.step.finite),
            "valid_nll": each.best.valid_loss,
        }
        for each in trainees
    ]


def _score(trained: Trained, settings: TranslationSettings, run: Run) -> Trained:
    model, nll = trained.model, trained.scorer.nll
    found = trained.metrics | {"nll": nll, "perplexity": metrics.perplexity(nll)}
    trained = replace(trained, metrics=found | _score_translations(trained, settings, run))
    shuffled = intervene(trained, lambda batch: [scoring.shuffle_source(model, trained.donors[batch.rows])])
    return replace(trained, metrics=trained.metrics | shuffled)


def _score_translations(trained: Trained, settings: TranslationSettings, run: Run) -> dict[str, Any]:
    """With a `search`, the scores are its own, and include what it mends. Greedy's stand beside them."""
    examples, references = trained.examples, [example.target_ids for example in trained.examples]

    def score(search: Search | None) -> tuple[dict[str, Any], list[str]]:
        outputs = scoring.translate(trained.model, trained.test.source, settings.width, search=search)
        texts = [trained.corpus.tokeniser.decode(output) for output in outputs]
        found: dict[str, Any] = {
            "nonempty": sum(map(bool, outputs)) / len(outputs),
            "token_bleu4": metrics.token_bleu4(outputs, references),
            **metrics.sacrebleu_scores(texts, [e.target for e in examples], settings.bleu_tokeniser),
        }
        if settings.search:
            found["length_ratio"] = sum(map(len, outputs)) / sum(map(len, references))
            found["repeats"] = metrics.repeat_rate(outputs)
        return found, texts

    found, texts = score(settings.search)
    for example, text in zip(examples[:SAMPLES], texts, strict=False):
        run.sample(source=example.source, reference=example.target, output=text)
    if settings.search:
        found |= {"greedy": score(None)[0], "reference_repeats": metrics.repeat_rate(references)}
    return found
