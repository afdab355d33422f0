"""A training step as a CUDA graph: its kernels are recorded once, and then replayed with one call."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from treeheap.accel.swap import for_training
from treeheap.training.step import Recipe, Step


def warm_up(step: Step, batch: Any, times: int = 3) -> None:
    """Take a few steps and undo them, for what must happen on first use: compiling, and libraries' set-up."""
    before = [tensor.detach().clone() for tensor in step.state()]
    try:
        with torch.random.fork_rng([step.device] if step.device.type == "cuda" else []):
            for _ in range(times):
                step.update(batch)
    finally:
        for tensor, value in zip(step.state(), before, strict=True):
            tensor.detach().copy_(value)


class GraphedStep(Step):
    """Records `update` at the first launch, and replays it. Every batch must have the shapes of the first.

    Each graph has a stream of its own, so the GPU runs the graphs of several models at the same time.
    """

    graph: "torch.cuda.CUDAGraph | None" = None

    @cached_property
    def stream(self) -> "torch.cuda.Stream":
        return torch.cuda.Stream(self.device)

    @contextmanager
    def at_work(self) -> Iterator[None]:
        self.stream.wait_stream(torch.cuda.current_stream())  # it may be writing the batch or the weights
        with torch.cuda.stream(self.stream), super().at_work():
            yield

    def launch(self, batch: Any) -> Tensor:
        with self.at_work():
            self._load(batch)
            if self.graph is None:
                self.graph = self._record()
            self.graph.replay()
            return self.loss.clone()

    def wait(self) -> None:
        torch.cuda.current_stream().wait_stream(self.stream)

    def _load(self, batch: Any) -> None:
        """Copy a batch into the tensors that the graph reads."""
        if self.graph is None:
            self.batch = self.on_device(batch)
        for name, recorded, given in zip(batch._fields, self.batch, batch, strict=True):
            if getattr(given, "shape", given) != getattr(recorded, "shape", recorded):
                raise ValueError(f"a CUDA graph needs batches of one shape, but '{name}' has changed")
            if isinstance(given, Tensor):
                recorded.copy_(given, non_blocking=True)
                if given.is_cuda:  # its memory must not be reused before this stream has read it
                    given.record_stream(self.stream)

    def _record(self) -> "torch.cuda.CUDAGraph":
        warm_up(self, self.batch)
        graph = torch.cuda.CUDAGraph()
        gc.collect()
        gc.disable()  # freeing an old graph or kernel would break the recording
        try:
            with torch.cuda.graph(graph, stream=self.stream):  # records the kernels without running them
                self.loss = self.update(self.batch)
        finally:
            gc.enable()
        return graph


def step_for(model: nn.Module, recipe: Recipe, generator: torch.Generator | None = None) -> Step:
    """The fastest step for a plain model: it has the faster layers, and on a GPU it is a CUDA graph."""
    return (GraphedStep if next(model.parameters()).is_cuda else Step)(for_training(model), recipe, generator)
