"""Finds the hardware that a run may use, and gives each GPU to one job at a time."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from araflow.errors import InputError
from araflow.execute.output import say
from araflow.util.locks import locked
from araflow.wording import counted

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
SLURM_JOB = "SLURM_JOB_ID"
SECONDS_BETWEEN_TRIES = 0.1
SECONDS_FOR_NVIDIA_SMI = 60
# A process that computes on a GPU has this device mapped into its memory. The second name is WSL's.
GPU_MAPPING = re.compile(rb"/dev/(nvidia-uvm|dxg)$", re.MULTILINE)


@dataclass(frozen=True)
class Gpu:
    id: str
    """What selects it in CUDA_VISIBLE_DEVICES: its index, or all or the start of its UUID."""
    uuid: str
    name: str


class DriverError(Exception):
    """nvidia-smi is installed, but cannot list the GPUs."""


def processor_name() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def holds_gpu(pid: int) -> bool:
    """Whether the process, or one of its descendants, has a CUDA context now."""
    try:
        descendants = [child.pid for child in psutil.Process(pid).children(recursive=True)]
    except psutil.Error:
        return False
    for each in [pid, *descendants]:
        with suppress(OSError):  # it has ended meanwhile, or the system has no /proc
            if GPU_MAPPING.search(Path(f"/proc/{each}/maps").read_bytes()):
                return True
    return False


def cuda_variables() -> dict[str, str]:
    """The environment variables under which a run sees the GPUs as this module does."""
    # By default CUDA numbers the cards by speed, so on mixed cards its 0 is not nvidia-smi's 0.
    variables = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    if (selection := _selection()) is not None:
        variables[VISIBLE_GPUS] = selection
    return variables


def usable_gpus(declared: int | None, named: str | None = None) -> list[Gpu]:
    """The GPUs that a job may choose among. Raises InputError if the prereg declares more than there are."""
    if declared == 0:
        return []
    selection = _selection() if named is None else named
    try:
        found = _visible_gpus(selection)
    except DriverError as error:
        if declared is None:
            say(f"Running without a GPU, since {error}")
            return []
        raise _refusal(declared, str(error)) from error
    if len(found) < (declared or 0):
        shown = f" ({VISIBLE_GPUS}={selection!r})" if selection is not None else ""
        raise _refusal(declared or 0, f"{len(found) or 'none'} can be used here{shown}")
    return found


def gpu_sets(declared: int | None) -> int:
    """How many runs can each have their GPUs at the same time. 0 if they get none."""
    with suppress(DriverError):  # `usable_gpus` tells of it
        return 0 if declared == 0 else len(_visible_gpus(_selection())) // (declared or 1)
    return 0


@contextmanager
def claimed_gpus(
    declared: int | None, named: str | None = None
) -> Iterator[tuple[dict[str, str], list[int]]]:
    """Wait until enough GPUs are free, and hold them: the declared number, or else one if there is any.

    `named` is the CUDA_VISIBLE_DEVICES that the plan sets, if it does. Then it holds just those.
    Yields their names by id, and the descriptors of their locks.
    """
    usable = usable_gpus(declared, named)
    wanted = len(usable) if named else declared or min(1, len(usable))
    # Shared by all of a user's projects. SLURM has already divided the GPUs among its jobs.
    folder = Path(tempfile.gettempdir(), f"araflow-gpus-{os.getuid()}", os.environ.get(SLURM_JOB, ""))
    for tries in count():
        with ExitStack() as held:
            locks: dict[Gpu, int] = {}
            for gpu in usable:
                if len(locks) < wanted:
                    with suppress(BlockingIOError):
                        lock = locked(folder / gpu.uuid.replace("/", "_"), wait=False)
                        locks[gpu] = held.enter_context(lock)
            if len(locks) == wanted:
                yield {gpu.id: gpu.name for gpu in locks}, list(locks.values())
                return
        if not tries:
            say(
                f"Waiting for {counted(wanted, 'GPU')} that no other run holds. "
                "If these runs use none, put `gpu: 0` under `resources` in the prereg."
            )
        time.sleep(SECONDS_BETWEEN_TRIES)


def _refusal(declared: int, cause: str) -> InputError:
    return InputError(
        f"resources.gpu asks for {counted(declared, 'GPU')} for each run, but {cause}. "
        "Run it where there are enough, or change `gpu` in the prereg, which needs no amendment"
    )


def _selection() -> str | None:
    """SLURM leaves the variable unset in a job that was given no GPU, although the node may have some."""
    given_none = SLURM_JOB in os.environ and "SLURM_GPUS_ON_NODE" not in os.environ
    return os.environ.get(VISIBLE_GPUS, "" if given_none else None)


def _visible_gpus(selection: str | None) -> list[Gpu]:
    """Each card once. As in CUDA, the first entry of the selection that names no card ends it."""
    if selection == "":
        return []
    installed = _installed_gpus()
    if selection is None:
        return installed or []
    found: dict[str, Gpu] = {}
    for entry in selection.split(","):
        if (gpu := _selected_by(entry.strip(), installed)) is None:
            break
        found.setdefault(gpu.uuid, gpu)
    return list(found.values())


def _selected_by(entry: str, installed: list[Gpu] | None) -> Gpu | None:
    if not (entry.isdigit() or entry.startswith(("GPU-", "MIG-"))):
        return None
    if installed is None or entry.startswith("MIG-"):  # there is no list to look it up in
        return Gpu(entry, entry, "GPU")
    matches = [gpu for gpu in installed if gpu.id == entry or gpu.uuid.startswith(entry)]
    return Gpu(entry, matches[0].uuid, matches[0].name) if len(matches) == 1 else None


def _installed_gpus() -> list[Gpu] | None:
    """What nvidia-smi lists, or None where it is not installed."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=SECONDS_FOR_NVIDIA_SMI)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DriverError(f"nvidia-smi failed: {error}") from error
    if done.returncode:
        message = " ".join((done.stdout + done.stderr).split()) or f"exit status {done.returncode}"
        raise DriverError(f"nvidia-smi failed: {message.rstrip('.')}")
    rows = (line.split(", ", 2) for line in done.stdout.splitlines())
    return [Gpu(*row) for row in rows if len(row) == 3]
