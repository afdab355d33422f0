"""What importing 10,000 runs costs, as a user calls it: python -m benchmarks.imports

It also cuts imports short, and checks that the project stays readable and that the same command completes it.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.engine import cost
from benchmarks.projects import BIN, new_project, write_plan

ARAFLOW = BIN / "araflow"
CLAIM = "C"
RUNS = 10_000
LIMIT_SECONDS = 4
IMPORT = ("import", CLAIM, "runs.csv")


def plain_table() -> pd.DataFrame:
    half = RUNS // 2
    noise = np.random.default_rng(0).normal(0, 0.01, RUNS)
    arms = {"arm": np.repeat(["old", "new"], half), "seed": np.tile(np.arange(half), 2)}
    return pd.DataFrame(arms | {"acc": np.repeat([0.7, 0.8], half) + noise})


def tracker_table() -> pd.DataFrame:
    """As W&B's table of runs: 13 columns, and none for the arm or the seed."""
    plain = plain_table()
    created = pd.date_range("2025-01-01", periods=RUNS, freq="min").strftime("%Y-%m-%dT%H:%M:%S.000Z")
    own = {"Name": [f"run-{n}" for n in range(RUNS)], "State": "finished", "User": "me", "Created": created}
    params = {"lr": plain.arm.map({"old": 0.1, "new": 0.2}), "optimizer": "adam", "batch": 32, "epochs": 9}
    metrics = {name: plain.acc / at for at, name in enumerate(["acc", "loss", "f1", "recall", "val_loss"], 1)}
    return pd.DataFrame(own | params | metrics)


def project(root: Path, table: pd.DataFrame) -> Path:
    gates = {"gain": {"check": "new.acc > old.acc", "seeds": "interval"}}
    prereg = {"arms": {"old": {"lr": 0.1}, "new": {"lr": 0.2}}, "seeds": [*range(RUNS // 2)]}
    write_plan(new_project(root), CLAIM, gates, prereg)
    table.to_csv(root / "runs.csv", index=False)
    return root


def call(root: Path, *words: str, expect: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run([ARAFLOW, *words], cwd=root, capture_output=True, text=True)
    if done.returncode not in expect:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


def kill_midway(root: Path) -> None:
    child = subprocess.Popen([ARAFLOW, *IMPORT], cwd=root, stdout=subprocess.DEVNULL)
    while child.poll() is None and not any((root / "evidence" / CLAIM / "main/old-100").glob("*.json")):
        time.sleep(0.001)
    child.kill()
    child.wait()


def run_out_of_space(root: Path) -> None:
    """A limit on the size of a file stands in for a full disk. It lets all records through but the last."""
    limit = (100_000, 100_000)
    done = subprocess.run(
        [ARAFLOW, *IMPORT],
        cwd=root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    if "Free some space" not in done.stderr:
        raise RuntimeError(done.stdout + done.stderr)


def recovery(root: Path, mishap: Callable[[Path], None]) -> list[object]:
    """The results and the verdict after the mishap, and the verdict after the same command once more."""

    def verdict() -> str:
        return str(json.loads(call(root, "verdict", CLAIM, "--json", expect=(0, 1)))["verdict"])

    mishap(root)
    after = [len(list(root.glob("evidence/**/result-*.json"))), verdict()]
    call(root, *IMPORT)
    call(root, "verify")
    return [*after, verdict()]


def main() -> None:
    tables = {"arm, seed and a metric": plain_table(), "as W&B exports it": tracker_table()}
    mishaps = {"killed": kill_midway, "out of space": run_out_of_space}
    with tempfile.TemporaryDirectory() as folder:
        roots = (Path(folder, str(number)) for number in range(len(tables) + len(mishaps)))
        times = {
            name: cost(project(next(roots), table), "araflow", *IMPORT) for name, table in tables.items()
        }
        rows = [[name, *each] for name, each in times.items()]
        print(tabulate(rows, [f"{RUNS:,} runs", "Seconds", "Of CPU", "MB"], "github", floatfmt=".1f"), "\n")
        ends = [
            [name, *recovery(project(next(roots), plain_table()), each)] for name, each in mishaps.items()
        ]
        print(tabulate(ends, ["Import", "Results", "Verdict", "After importing again"], "github"))
    if any(seconds > LIMIT_SECONDS for seconds, _, _ in times.values()):
        sys.exit(f"An import took more than {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    main()
