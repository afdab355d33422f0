"""The step as a CUDA graph. Without a GPU, these tests check what a graph needs of the step."""

from contextlib import contextmanager
from functools import partial
from unittest.mock import Mock

import pytest
import torch

from benchmarks.workloads import Size, random_pairs, tied_model, twins
from treeheap.accel.cuda_graph import GraphedStep, step_for, warm_up
from treeheap.training.loop import Trainee, train_together
from treeheap.training.step import Recipe, Step
from treeheap.translation.models import MODEL_NAMES

SIZE = Size(pieces=40, dim=12, batch=8, shortest=1, longest=13)
PAIRS = random_pairs(SIZE, 29)  # the last batch is short
BATCHES = [PAIRS.fixed_batch(rows, SIZE.batch) for rows in torch.arange(len(PAIRS)).split(SIZE.batch)]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_fixed_batches_have_one_shape():
    assert len({tuple(getattr(field, "shape", field) for field in batch) for batch in BATCHES}) == 1


def test_batches_made_together_hold_each_pair_once_and_give_the_loss_of_packed_ones(monkeypatch):
    monkeypatch.setattr("treeheap.text.batches.BATCHES_SENT_TOGETHER", 3)
    groups = torch.randperm(len(PAIRS), generator=torch.Generator().manual_seed(0)).split([8, 5, 8, 7, 1])
    model = twins("flat_seq", SIZE)[1]
    for rows, batch in zip(groups, PAIRS.fixed_batches(groups, 8, torch.device("cpu")), strict=True):
        assert batch.rows[: len(rows)].equal(rows)
        torch.testing.assert_close(model(batch), model(PAIRS.batch(rows)))


def test_another_device_than_a_cpu_gets_fixed_batches():
    batches = list(PAIRS.shuffled(8, torch.Generator(), device=torch.device("meta"), by_length=True))
    assert [batch.expected.shape for batch in batches] == [BATCHES[0].expected.shape] * 4
    assert all(tensor.is_meta for batch in batches for tensor in batch[:-1])


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_fixed_step_never_reads_a_tensor_on_the_host(name, host_reads):
    assert host_reads(step_for(twins(name, SIZE)[1], Recipe(bf16=True)), BATCHES[0]) == []


def test_the_warm_up_does_not_alter_training():
    steps = [step_for(twins("lifting_recursive", SIZE)[1], Recipe()) for _ in range(2)]
    warm_up(steps[0], BATCHES[-1])
    losses = [[step(batch).item() for batch in BATCHES] for step in steps]
    assert losses[0] == losses[1]


class FakeCuda:
    """Streams that only note their work, and graphs that replay a step on the tensors that they saw."""

    def __init__(self, steps, monkeypatch):
        self.steps, self.current, self.busy, self.most_busy = steps, None, set(), 0
        default = Mock(wait_stream=self.busy.discard)
        stand_ins = {"CUDAGraph": Mock, "Stream": lambda device: Mock(), "current_stream": lambda: default}
        for name, stand_in in (stand_ins | {"stream": self.on_stream, "graph": self.recording}).items():
            monkeypatch.setattr(torch.cuda, name, stand_in)

    @contextmanager
    def on_stream(self, stream):
        self.current = stream
        yield
        self.current = None

    @contextmanager
    def recording(self, graph, stream):
        (step,) = (step for step in self.steps if step.stream is stream)
        before = [tensor.detach().clone() for tensor in step.state()]
        with torch.random.fork_rng([]):
            yield
        for tensor, value in zip(step.state(), before, strict=True):
            tensor.detach().copy_(value)
        batch, loss = step.batch, step.loss

        def replay():
            assert self.current is stream
            self.busy.add(stream)
            self.most_busy = max(self.most_busy, len(self.busy))
            loss.copy_(step.update(batch))

        graph.replay = replay


def test_graphs_run_side_by_side_and_train_as_single_steps_do_with_a_stand_in_for_cuda(monkeypatch):
    def steps_of(kind):
        torch.manual_seed(0)
        return [kind(tied_model("tree", SIZE), Recipe(), torch.Generator().manual_seed(n)) for n in range(3)]

    def epochs_of(steps):
        def validate(step):
            assert getattr(step, "stream", None) not in cuda.busy
            return 0.0

        seen = []
        trainees = [Trainee(step, BATCHES.copy, partial(validate, step), seen.append) for step in steps]
        train_together(trainees, epochs=2, patience=2)
        return seen

    graphed = steps_of(GraphedStep)
    cuda = FakeCuda(graphed, monkeypatch)
    assert epochs_of(graphed) == epochs_of(steps_of(Step))
    assert cuda.most_busy == 3
    with pytest.raises(ValueError, match="one shape, but 'rows'"):
        graphed[0](PAIRS.example_batch(2))


@needs_gpu
@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_the_cuda_graph_trains_as_the_cpu_does(name, bf16):
    eager = Step(twins(name, SIZE)[1], Recipe())
    graphed = step_for(twins(name, SIZE)[1].cuda(), Recipe(bf16=bf16))
    assert isinstance(graphed, GraphedStep)
    for batch in BATCHES * 3:
        assert graphed(batch).item() == pytest.approx(eager(batch).item(), abs=0.02 if bf16 else 1e-3)


@needs_gpu
def test_the_cuda_graph_refuses_another_shape():
    step = step_for(twins("flat_seq", SIZE)[1].cuda(), Recipe())
    step(BATCHES[0])
    with pytest.raises(ValueError, match="one shape"):
        step(PAIRS.fixed_batch(torch.arange(SIZE.batch), SIZE.batch + 1))
