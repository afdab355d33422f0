"""The process that serves `python` runs. It is the only one that imports the user's code.

It sends the job one of the messages below, and then waits for the reply.
"""

import json
import os
import resource
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any, NamedTuple

from araflow.inputs.watcher.sitecustomize import log_peak_memory
from araflow.run import Batched, Run
from araflow.util.curves import thinned

ITEMS_SUFFIX = ".items.jsonl"  # after the name of the answer's file, for the rows given to `Run.items`


class Request(NamedTuple):
    """The job asks for seeds of one arm, each as the fields of its Run and the file for its answer.

    A step has no such file. The descriptor of each one's lock follows the request.
    """

    params: dict[str, Any]
    runs: list[tuple[dict[str, Any], Path | None]]


class Ready(NamedTuple):
    batched: bool


class Answered(NamedTuple):
    peak_memory: int
    seconds_owed: float


class WantsCache(NamedTuple):
    """Before it replies, the job moves the folder aside if it is out of date."""

    folder: Path


class BuiltCache(NamedTuple):
    folder: Path


def plain(value: Any) -> Any:
    """Arrays and tensors, of any library, as numbers and lists."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a metric must be a number, boolean, string, list or dict, not a {type(value).__name__}")


def serve(experiment: Callable[..., Any], request: Request, ask: Callable[[Any], Any]) -> Iterator[Answered]:
    runs = [
        Run(**fields, on_cache=lambda folder, built: ask((BuiltCache if built else WantsCache)(folder)))
        for fields, _ in request.runs
    ]
    found = (
        experiment.many(request.params, runs)
        if isinstance(experiment, Batched)
        else [experiment(request.params, *runs)]
    )
    for run, (_, out), metrics in zip(runs, request.runs, found, strict=True):
        if out:
            _write_answer(run, metrics, out)
        log_peak_memory()
        yield Answered(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, run.seconds_owed)


def _write_answer(run: Run, metrics: Any, out: Path) -> None:
    if run.item_lines:
        Path(f"{out}{ITEMS_SUFFIX}").write_text("".join(run.item_lines))
    curves = list(map(thinned, run.curves))
    answer = {"metrics": metrics, "curves": curves, "heatmaps": run.heatmaps, "samples": run.samples}
    answer |= {"device": str(run.device), "precision": run.precision and str(run.precision)}
    unfinished = out.with_suffix(".unfinished")
    unfinished.write_text(json.dumps(answer, default=plain))
    unfinished.replace(out)


def main() -> None:
    """The arguments are the experiment, as `module:function`, and the descriptor of the connection."""
    (module, _, name), job = sys.argv[1].partition(":"), Connection(int(sys.argv[2]))
    del sys.argv[1:]
    sys.path.insert(0, str(Path.cwd()))
    experiment = getattr(import_module(module), name)

    def ask(message: object) -> Any:
        job.send(message)
        try:
            return job.recv()
        except EOFError:  # the job has no more runs, or is gone
            sys.exit()

    request = ask(Ready(isinstance(experiment, Batched)))
    while True:
        locks = [recv_handle(job) for _ in request.runs]  # they stay held even if the job is killed
        os.set_blocking(job.fileno(), True)  # `recv_handle` ends that, if the user has set a default timeout
        for answered in serve(experiment, request, ask):
            if request := ask(answered):
                break
        for lock in locks:
            os.close(lock)
