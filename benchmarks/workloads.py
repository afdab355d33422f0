"""What is timed: the same work on the same weights, once by the plain loop and once by the library."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import torch

from benchmarks import plain
from treeheap.accel import compiling, seed_group
from treeheap.accel.swap import for_inference
from treeheap.lifting import leaves_for
from treeheap.text.batches import Batch, Pairs, Vocabulary
from treeheap.training.cost import race
from treeheap.training.step import Recipe, Step
from treeheap.translation import scoring
from treeheap.translation.interventions import tree_variants
from treeheap.translation.models import MODEL_NAMES, ModelName, build_model
from treeheap.translation.registry import GapSpec
from treeheap.translation.scoring import Variant
from treeheap.translation.translator import Translator

ROOT = Path(__file__).parents[1]
CLAIM = "S2-LIFT-WMT-C01"
SEEDS_PER_ARM = 8
STEPS_OF_FULL = 4_220  # for each seed of the stage `full`; the library compiles as it would there
BATCHES = 16
TRAINING_ROWS: dict[str, ModelName] = {"train_recursive": "lifting_recursive", "train_flat": "flat_seq"}
TIED_ROWS = {"train_tied_tree": "tree", "train_tied_transformer": "transformer"}

Item = TypeVar("Item")


@dataclass(frozen=True)
class Size:
    """The shapes of a workload. The defaults are the published study's."""

    pieces: int = 16_000
    dim: int = 256
    batch: int = 64
    shortest: int = 8
    longest: int = 24

    @property
    def leaves(self) -> int:
        return leaves_for(self.longest + 1)


class Contest(NamedTuple):
    """The same work as two functions: `plain` uses the plain loop, and `tuned` the library."""

    plain: Callable[[], object]
    tuned: Callable[[], object]
    times_as_much: int = 1
    """How many times the plain side's work the library does in one call."""

    def times(self, device: torch.device, warm_up: int, repeats: int) -> tuple[float, float]:
        """The seconds that each side takes for equal work."""
        slow, fast = race([self.plain, self.tuned], device, warm_up, repeats)
        return slow, fast / self.times_as_much


def random_pairs(size: Size, number: int, seed: int = 0) -> Pairs:
    """Random pieces in sentences of uniformly random length."""
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(size.shortest, size.longest + 1, (2 * number,), generator=generator).tolist()
    sentences = [torch.randint(3, size.pieces, (length,), generator=generator).tolist() for length in lengths]
    return Pairs.of(sentences[:number], sentences[number:], Vocabulary(size.pieces), size.longest + 1)


def twins(
    name: ModelName, size: Size, seed: int = 0, device: torch.device | str = "cpu"
) -> tuple[plain.PlainModel, Translator]:
    """The plain loop's model and the library's, with equal weights."""
    torch.manual_seed(seed)
    reference = plain.PlainModel(name, Vocabulary(size.pieces), size.dim, size.leaves)
    model = lifting_model(name, size)
    reference.load_state_dict(plain.in_plain_layout(model.state_dict()))
    return reference.to(device), model.to(device)


def lifting_model(name: ModelName, size: Size) -> Translator:
    return build_model(name, Vocabulary(size.pieces), size.dim, size.leaves)


def tied_model(name: str, size: Size) -> Translator:
    """A model of the follow-up studies, which has dropout."""
    spec = {"model": name, "dim": size.dim, "pieces": (size.shortest, size.longest), "dropout": 0.15}
    return GapSpec.model_validate(spec).build(Vocabulary(size.pieces))


def usual_group(name: str, size: Size, device: torch.device) -> int:
    """How many of an arm's seeds the experiment would train at once on this device."""

    def build() -> Translator:
        return (lifting_model(name, size) if name in MODEL_NAMES else tied_model(name, size)).to(device)

    return seed_group.group_size(
        SEEDS_PER_ARM, device, build, random_pairs(size, 1).example_batch(size.batch)
    )


def training(
    name: str,
    size: Size,
    device: torch.device,
    bf16: bool,
    seeds: int = 1,
    wrap: Callable[[plain.PlainModel], object] = lambda reference: None,
    make_twins: Callable[..., tuple[plain.PlainModel, Translator]] = twins,
) -> Contest:
    """One training step, from making the batch to updating the weights. Each call takes the next batch.

    The library trains `seeds` models at once. `wrap` is called on the plain loop's model first, and may
    change it.
    """
    wrap(reference := make_twins(name, size, 0, device)[0])
    optimiser = plain.plain_optimiser(reference)

    def plain_step(pairs: Pairs, rows: torch.Tensor) -> float:
        return plain.plain_train_step(
            reference, optimiser, pairs.source[rows].to(device), pairs.target[rows].to(device)
        )

    return _against_a_group(
        plain_step, lambda: make_twins(name, size, 0, device)[1], size, device, bf16, seeds
    )


def tied_training(name: str, size: Size, device: torch.device, bf16: bool, seeds: int = 1) -> Contest:
    """These models have no plain loop, so the plain side is the model in fp32, with nothing from `accel`."""
    step = Step(tied_model(name, size).to(device), Recipe())

    def plain_step(pairs: Pairs, rows: torch.Tensor) -> torch.Tensor:
        return step(pairs.batch(rows))

    return _against_a_group(plain_step, lambda: tied_model(name, size).to(device), size, device, bf16, seeds)


def _against_a_group(
    plain_step: Callable[[Pairs, torch.Tensor], object],
    build: Callable[[], Translator],
    size: Size,
    device: torch.device,
    bf16: bool,
    seeds: int,
) -> Contest:
    pairs = random_pairs(size, BATCHES * size.batch)
    _, steps = seed_group.start_group(range(seeds), build, Recipe(bf16=bf16))
    if compiling.pays(device, seeds * STEPS_OF_FULL):
        compiling.compile_steps(steps, pairs.example_batch(size.batch))
    orders = [torch.Generator().manual_seed(seed) for seed in range(seeds)]
    streams = [_endless(partial(pairs.shuffled, size.batch, order, device=device)) for order in orders]
    plain_order = torch.Generator().manual_seed(0)  # the plain side gets the first seed's batches
    plain_rows = _endless(lambda: torch.randperm(len(pairs), generator=plain_order).split(size.batch))
    # A GPU gets an epoch's batches at once, so a call must be a whole epoch to include making them.
    per_call = BATCHES if device.type == "cuda" else 1

    def tuned_steps() -> torch.Tensor:
        for _ in range(per_call):
            losses = [step.launch(next(batches)) for step, batches in zip(steps, streams, strict=True)]
        steps[0].wait()
        return losses[0]

    return Contest(lambda: plain_step(pairs, next(plain_rows)), tuned_steps, seeds * per_call)


def _endless(epoch: Callable[[], Iterable[Item]]) -> Iterator[Item]:
    while True:
        yield from epoch()


def scoring_with_interventions(size: Size, device: torch.device, sentences: int) -> Contest:
    """The recursive model's NLL in fp32, without an intervention and with each one."""
    reference, model = twins("lifting_recursive", size, device=device)
    pairs = random_pairs(size, sentences)
    donors = pairs.donors(0).to(device)

    def tuned_nlls() -> dict[str, float]:
        fast = for_inference(model)

        def variants(batch: Batch) -> Iterator[Variant]:
            yield scoring.shuffle_source(fast, donors[batch.rows])
            yield from tree_variants(fast, batch.source, donors[batch.rows])

        return scoring.Scorer(fast, pairs).variant_nlls(variants)

    interventions = [plain.NONE, *plain.all_interventions(size.leaves)]
    return Contest(
        lambda: [plain.plain_nll(reference, pairs, donors, each, size.batch) for each in interventions],
        tuned_nlls,
    )


def greedy_decoding(size: Size, device: torch.device, sentences: int) -> Contest:
    """Greedy decoding in fp32. An untrained model writes no EOS, so every sentence takes all steps."""
    reference, model = twins("lifting_recursive", size, device=device)
    source, limit = random_pairs(size, sentences).source.to(device), size.longest + 1
    return Contest(
        lambda: [reference.greedy(part, limit) for part in source.split(size.batch)],
        lambda: scoring.translate(for_inference(model), source, limit),
    )
