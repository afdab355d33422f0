"""What a verdict on 5 arms, 57 tasks and 10 seeds costs, as a user calls it: python -m benchmarks.tasks"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.engine import timed
from benchmarks.projects import new_project, write_plan

CLAIM = "C"
ARMS = ["ours", "a", "b", "c", "d"]
TASKS = [f"game{at}" for at in range(57)]
SEEDS = range(10)
LIMIT_SECONDS = 2
NORMALISED = "({0}.score - task.random) / (task.human - task.random)"
GATES = {
    "average": {"check": "ours.score - a.score >= 1"},
    "best": {"check": "ours.score > max(a.score, b.score, c.score, d.score)"},
    "iqm": {"check": f"{NORMALISED.format('ours')} > {NORMALISED.format('b')}", "tasks": "iqm"},
    "wins": {"check": "ours.score > c.score", "tasks": "40/57"},
}


def project(root: Path, arms: list[str]) -> Path:
    prereg = {
        "arms": {arm: {"agent": arm} for arm in arms},
        "tasks": {task: {"random": at, "human": 100 + 5 * at} for at, task in enumerate(TASKS)},
        "seeds": list(SEEDS),
    }
    write_plan(new_project(root), CLAIM, GATES, prereg)
    random = np.random.default_rng(0)
    rows = [
        f"{task},{arm},{seed},{random.normal(100 + 10 * (arm == 'ours'), 5)},{random.uniform()}"
        for task, arm, seed in product(TASKS, arms, SEEDS)
    ]
    (root / "runs.csv").write_text("\n".join(["task,arm,seed,score,loss", *rows]))
    timed(root, "araflow", "import", CLAIM, "runs.csv", repeats=1)
    return root


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = project(Path(folder), ARMS)
        costs = {
            style: timed(root, "araflow", "verdict", CLAIM, "--format", style)
            for style in ("text", "json", "latex")
        }
    rows = [(f"araflow verdict --format {style}", *cost) for style, cost in costs.items()]
    print(tabulate(rows, ["Command", "Seconds", "MB"], "github", floatfmt=("", ".2f", ".0f")))
    if max(seconds for seconds, _ in costs.values()) > LIMIT_SECONDS:
        sys.exit(f"A verdict should take at most {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    main()
