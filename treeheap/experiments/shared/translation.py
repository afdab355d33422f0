"""What all translation experiments share: preparing the data, training a model and scoring it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch

from araflow.run import Batched, Run
from treeheap.accel import compiling, seed_group
from treeheap.accel.swap import for_inference
from treeheap.experiments.shared.corpora import load_corpus
from treeheap.experiments.shared.runs import group_by_name, set_up_hardware, training_metrics
from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.text.batches import Batch, Pairs
from treeheap.text.corpus import Corpus, Example
from treeheap.training.loop import Epoch, Trainee, train_together
from treeheap.training.step import Step
from treeheap.translation import checkpoints, metrics, scoring
from treeheap.translation.generation import Search
from treeheap.translation.scoring import Scorer, Variant
from treeheap.translation.translator import Translator

SAMPLES = 5

Settings = TypeVar("Settings", bound=TranslationSettings)


@dataclass(frozen=True)
class Trained:
    """A plain model with the weights of its best epoch, its test set, and its metrics on that set."""

    model: Translator
    corpus: Corpus
    examples: list[Example]  # the test set as text
    test: Pairs
    scorer: Scorer
    donors: torch.Tensor  # for each test sentence, the source ids of its donor in shuffles
    metrics: dict[str, Any]

    @property
    def fast_model(self) -> Translator:
        """The copy of `model` from `for_inference`, which all scores come from."""
        return self.scorer.model


def train_and_score(settings: TranslationSettings, run: Run) -> Trained:
    """Train the model that the settings build, save its best checkpoint and score it on the test set."""
    (trained,) = train_and_score_seeds(settings, [run])
    return trained


def train_and_score_seeds(settings: TranslationSettings, runs: Sequence[Run]) -> Iterator[Trained]:
    """`train_and_score` for each run, in order. On a GPU, as many seeds as fit are trained at once."""
    for run in runs:
        device, bf16 = set_up_hardware(run, settings.precision)
    corpus = load_corpus(settings, runs[0])
    examples = [
        corpus.select(pool, *settings.pieces, None if count == "all" else count)
        for pool, count in zip(("train", "valid", settings.scored_on), settings.pairs, strict=True)
    ]
    if settings.reverse:
        examples = [[example.reversed() for example in pool] for pool in examples]
    training, validation, test = (
        Pairs.of(
            [e.source_ids for e in pool], [e.target_ids for e in pool], corpus.vocabulary, settings.width
        )
        for pool in examples
    )
    donors = {run.seed: test.donors(run.seed).to(device) for run in runs}

    def build() -> Translator:
        model = settings.build(corpus.vocabulary)
        model.decoder.prime(training.target)
        return model.to(device)

    size = seed_group.group_size(len(runs), device, build, training.example_batch(settings.batch))
    for start in range(0, len(runs), size):
        group = runs[start : start + size]
        fits = _fit(build, training, validation, settings, bf16, group, len(runs))
        for run, (model, found) in zip(group, fits, strict=True):
            checkpoints.save(run.dir, model, settings, corpus)
            scorer = Scorer(for_inference(model), test)
            trained = Trained(model.eval(), corpus, examples[-1], test, scorer, donors[run.seed], found)
            yield _score(trained, settings, run)


def seeds_experiment(
    kind: type[Settings], audit: Callable[[Trained, Settings, Run], dict[str, Any]]
) -> Batched:
    """The experiment that trains and scores each seed, and adds the metrics that `audit` finds for it."""

    @Batched
    def experiment(params: dict[str, Any], runs: list[Run]) -> Iterator[dict[str, Any]]:
        settings = kind.model_validate(params)
        for trained, run in zip(train_and_score_seeds(settings, runs), runs, strict=True):
            yield trained.metrics | audit(trained, settings, run)

    return experiment


def intervene(trained: Trained, variants: Callable[[Batch], Iterable[Variant]]) -> dict[str, Any]:
    """The test NLL of each variant, and its damage, which is that NLL minus the model's own.

    `variants` is called for each test batch. Variants named `NAME/0`, `NAME/1` and so on give lists under
    `NAME`.
    """
    nlls, own = trained.scorer.variant_nlls(variants), trained.scorer.nll
    return group_by_name((label, {"nll": nll, "damage": nll - own}) for label, nll in nlls.items())


def _fit(
    build: Callable[[], Translator],
    training: Pairs,
    validation: Pairs,
    settings: TranslationSettings,
    bf16: bool,
    runs: Sequence[Run],
    seeds_in_all_groups: int,
) -> list[tuple[Translator, dict[str, Any]]]:
    """Train one group of seeds, and return the model and the training metrics of each."""
    steps_per_epoch = math.ceil(len(training) / settings.batch)
    recipe, most_steps = settings.recipe(steps_per_epoch, bf16), settings.epochs * steps_per_epoch
    models, steps = seed_group.start_group([run.seed for run in runs], build, recipe)
    if compiling.pays(steps[0].device, seeds_in_all_groups * most_steps):
        compiling.compile_steps(steps, training.example_batch(settings.batch))

    def trainee(model: Translator, step: Step, run: Run) -> Trainee:
        def log(epoch: Epoch) -> None:
            run.curve("Training loss", epoch.number, epoch.train_loss, x_label="epoch")
            run.curve("Validation NLL", epoch.number, epoch.valid_loss, x_label="epoch")

        # The order has its own generator, so that all arms see the same batches for a given seed.
        order = torch.Generator().manual_seed(run.seed)
        return Trainee(
            step,
            lambda: training.shuffled(
                settings.batch, order, device=step.device, by_length=settings.batches_by_length
            ),
            lambda: scoring.nll(for_inference(model), validation),
            log,
        )

    trainees = list(map(trainee, models, steps, runs))
    seeds = ", ".join(str(run.seed) for run in runs)
    clock = replace(runs[0])  # a copy restarts the clock, so the time left ignores earlier groups
    train_together(
        trainees,
        epochs=settings.epochs,
        patience=settings.patience,
        after_step=lambda taken: clock.progress(taken, most_steps, f"training seed {seeds}"),
    )
    return [
        (model, training_metrics(each.step, each.best)) for model, each in zip(models, trainees, strict=True)
    ]


def _score(trained: Trained, settings: TranslationSettings, run: Run) -> Trained:
    model, nll = trained.fast_model, trained.scorer.nll
    found = trained.metrics | {"nll": nll, "perplexity": metrics.perplexity(nll)}
    trained = replace(trained, metrics=found | _score_translations(trained, settings, run))
    shuffled = intervene(trained, lambda batch: [scoring.shuffle_source(model, trained.donors[batch.rows])])
    return replace(trained, metrics=trained.metrics | shuffled)


def _score_translations(trained: Trained, settings: TranslationSettings, run: Run) -> dict[str, Any]:
    """Translate the test set, and score the translations.

    With a beam search, this also measures length and repeats, and adds greedy decoding's scores under
    `greedy`.
    """
    examples, references = trained.examples, [example.target_ids for example in trained.examples]

    def score(search: Search | None) -> tuple[dict[str, Any], list[str]]:
        outputs = scoring.translate(trained.fast_model, trained.test.source, settings.width, search=search)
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
