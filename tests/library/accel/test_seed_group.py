"""Seeds that train at once. A CPU would train them one by one, so these tests group them by hand."""

import math
from contextlib import nullcontext

import pytest
import torch

from benchmarks.workloads import Size, lifting_model, random_pairs, tied_model
from treeheap.accel import seed_group
from treeheap.training.loop import Trainee, train_together
from treeheap.training.step import Recipe, Step
from treeheap.translation.models import build_merging_model

SIZE = Size(pieces=40, dim=12, batch=8, shortest=1, longest=7)
PAIRS = random_pairs(SIZE, 21)  # the last batch is short
SEEDS = range(3)
CPU = torch.device("cpu")
MODELS = {
    "without randomness": lambda: lifting_model("lifting_recursive", SIZE),
    "tree with dropout": lambda: tied_model("tree", SIZE),
    "transformer with dropout": lambda: tied_model("transformer", SIZE),
    "route with noise": lambda: build_merging_model("learned_frontier", PAIRS.vocabulary, SIZE.dim),
}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = [CPU, pytest.param(torch.device("cuda"), marks=needs_gpu)]


def trained(name, seeds, device=CPU, curves=None, spoil=lambda models: None):
    """Each seed's weights and epochs. `curves` has the validation losses that each seed is told."""
    models, steps = seed_group.start_group(seeds, lambda: MODELS[name]().to(device), Recipe(clip=0.05))
    spoil(models)
    epochs = {seed: [] for seed in seeds}

    def trainee(seed, step):
        order, losses = torch.Generator().manual_seed(seed), iter(curves[seed] if curves else [2, 1])
        return Trainee(
            step,
            lambda: PAIRS.shuffled(SIZE.batch, order, device=device),
            losses.__next__,
            epochs[seed].append,
        )

    train_together(list(map(trainee, seeds, steps)), epochs=6 if curves else 2, patience=2)
    return [(model.state_dict(), epochs[seed]) for seed, model in zip(seeds, models, strict=True)]


def alone(name, seeds, *args, **kwargs):
    return [trained(name, [seed], *args, **kwargs)[0] for seed in seeds]


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_a_seed_learns_in_a_group_what_it_learns_alone(name, device):
    rounding = 0 if device == CPU else 1e-3  # a GPU adds gradients in no fixed order
    torch.testing.assert_close(
        trained(name, SEEDS, device), alone(name, SEEDS, device), rtol=0, atol=rounding
    )


@pytest.mark.parametrize("device", DEVICES, ids=str)
def test_the_trial_of_two_seeds_passes(device):
    assert seed_group.seeds_stay_apart.__wrapped__(device)


def test_seeds_take_turns_if_they_would_share_their_random_numbers(monkeypatch):
    monkeypatch.setattr("treeheap.training.step.drawing_from", lambda generator: nullcontext())
    monkeypatch.setattr(seed_group, "seeds_stay_apart", seed_group.seeds_stay_apart.__wrapped__)
    monkeypatch.setattr(seed_group, "room_for_seeds", lambda device: 10**12)
    with pytest.warns(UserWarning, match="the seeds take turns"):
        assert seed_group.group_size(8, CPU, MODELS["tree with dropout"], PAIRS.example_batch(8)) == 1


def test_one_seeds_nan_does_not_touch_the_others():
    name = "tree with dropout"
    (_, epochs), *others = trained(
        name, SEEDS, spoil=lambda models: models[0].reader.gain.detach().fill_(math.nan)
    )
    assert math.isnan(epochs[0].train_loss)
    torch.testing.assert_close(others, alone(name, SEEDS[1:]), rtol=0, atol=0)


def test_each_seed_stops_by_itself_and_returns_to_its_own_best_epoch():
    name, curves = "tree with dropout", [[3, 4, 4], [3, 2, 4, 4], [5, 4, 3, 2, 1, 2]]
    together = trained(name, SEEDS, curves=curves)
    assert [[epoch.valid_loss for epoch in epochs] for _, epochs in together] == curves
    torch.testing.assert_close(together, alone(name, SEEDS, curves=curves), rtol=0, atol=0)
    torch.testing.assert_close(together[1][0], trained(name, [1])[0][0], rtol=0, atol=0)  # two epochs


@pytest.mark.parametrize(
    ("seeds", "room", "size"),
    [(8, 0, 1), (8, 199, 1), (8, 300, 3), (8, 700, 4), (8, 800, 8), (8, 10**6, 8), (40, 10**6, 14)],
)
def test_groups_fit_the_memory_and_the_streams_and_are_even(seeds, room, size, monkeypatch):
    monkeypatch.setattr(seed_group, "room_for_seeds", lambda device: room)
    monkeypatch.setattr(seed_group, "bytes_per_seed", lambda model, batch: 100)
    assert seed_group.group_size(seeds, CPU, lambda: None, PAIRS.example_batch(8)) == size


def test_the_memory_estimate_covers_the_training_state_and_grows_with_the_batch():
    step = Step(lifting_model("lifting_recursive", SIZE), Recipe())
    small, large = (seed_group.bytes_per_seed(step.model, PAIRS.example_batch(size)) for size in (8, 256))
    assert sum(tensor.nbytes for tensor in step.state()) < small < large / 8
