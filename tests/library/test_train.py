import copy
import math

import pytest
import torch

from benchmarks import plain
from benchmarks.workloads import Size, random_pairs, twins
from treeheap.step import GraphedStep, Recipe, Step
from treeheap.text.batches import Batch
from treeheap.train import train
from treeheap.translation.models import MODEL_NAMES
from treeheap.translation.seed_group import GroupStep

SIZE = Size(pieces=40, dim=12, batch=8, shortest=1, longest=13)
PAIRS = random_pairs(SIZE, 29)  # the last batch is short
BATCH_ROWS = torch.arange(len(PAIRS)).split(SIZE.batch)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def fixed_batches():
    return [PAIRS.fixed_batch(rows, SIZE.batch) for rows in BATCH_ROWS]


@pytest.mark.parametrize("fixed", [False, True], ids=["packed", "fixed"])
@pytest.mark.parametrize("name", ["flat_seq", "lifting_recursive"])
def test_steps_equal_the_plain_loop_with_clipping_and_adamw(name, fixed):
    reference, model = (twin.double() for twin in twins(name, SIZE))
    with torch.no_grad():
        model.decoder.output.weight *= 10  # puts the gradient's norm above the clipping limit
    reference.load_state_dict(plain.in_plain_layout(model.state_dict()))
    step, optimiser = Step(model, Recipe()), plain.plain_optimiser(reference)
    for rows in BATCH_ROWS:
        loss = step(PAIRS.fixed_batch(rows, SIZE.batch) if fixed else PAIRS.batch(rows))
        expected = plain.plain_train_step(reference, optimiser, PAIRS.source[rows], PAIRS.target[rows])
        assert loss.item() == pytest.approx(expected)
    clipped = torch.nn.utils.get_total_norm([p.grad for p in reference.parameters()])
    assert clipped.item() == pytest.approx(1, abs=1e-4)
    found = plain.in_plain_layout(model.state_dict())
    torch.testing.assert_close(found, dict(reference.state_dict()), rtol=0, atol=1e-8)


def test_fixed_batches_have_one_shape():
    assert len({tuple(getattr(field, "shape", field) for field in batch) for batch in fixed_batches()}) == 1


@pytest.mark.parametrize("grouped", [False, True], ids=["alone", "grouped"])
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_fixed_step_never_reads_a_tensor_on_the_host(name, grouped, host_reads):
    steps, batches = [Step(twins(name, SIZE)[1], Recipe(bf16=True)) for _ in range(2)], fixed_batches()[:2]
    step, batch = (GroupStep(steps), Batch.stack(batches)) if grouped else (steps[0], batches[0])
    assert host_reads(step, batch) == []


def test_a_rehearsal_does_not_alter_training():
    steps = [Step(twins("lifting_recursive", SIZE)[1], Recipe()) for _ in range(2)]
    steps[0].rehearse(fixed_batches()[-1])
    losses = [[step(batch).item() for batch in fixed_batches()] for step in steps]
    assert losses[0] == losses[1]


def test_training_stops_early_and_returns_to_the_best_epoch():
    _, model = twins("flat_seq", SIZE)
    losses, weights = iter([5.0, 5.5, 4.0, math.nan, 4.0, 1.0]), []

    def validate():
        weights.append(copy.deepcopy(model.state_dict()))
        return next(losses)

    best = train(Step(model, Recipe()), fixed_batches, validate, epochs=10, patience=2)
    assert (best.number, best.valid_loss, len(weights)) == (3, 4.0, 5)
    torch.testing.assert_close(model.state_dict(), weights[2], rtol=0, atol=0)


def test_a_gradient_that_is_not_finite_is_remembered():
    _, model = twins("flat_seq", SIZE)
    step, healthy = Step(model, Recipe()), copy.deepcopy(model.state_dict())
    step(fixed_batches()[0])
    assert step.finite
    model.decoder.output.bias.detach()[3] = math.nan
    step(fixed_batches()[0])
    model.load_state_dict(healthy)
    step(fixed_batches()[0])
    assert not step.finite


@needs_gpu
@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_the_cuda_graph_trains_as_the_cpu_does(name, bf16):
    eager = Step(twins(name, SIZE)[1], Recipe())
    graphed = GraphedStep(twins(name, SIZE)[1].cuda(), Recipe(bf16=bf16))
    for batch in fixed_batches() * 3:
        assert graphed(batch).item() == pytest.approx(eager(batch).item(), abs=0.02 if bf16 else 1e-3)


@needs_gpu
def test_the_cuda_graph_refuses_another_shape():
    step = GraphedStep(twins("flat_seq", SIZE)[1].cuda(), Recipe())
    step(fixed_batches()[0])
    with pytest.raises(ValueError, match="one shape"):
        step(PAIRS.fixed_batch(BATCH_ROWS[0], SIZE.batch + 1))
