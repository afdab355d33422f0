"""Projects whose runs take no time, so that all the time of a command is the engine's."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

BIN = Path(sys.executable).parent
CLAIM = "C0"
ARMS = {"old": 2, "new": 1}  # the NLL before its decimal point
SCRIPT = 'echo "{\\"nll\\": $1.$(($2 * $1 * 7919 % 1000)), \\"finite\\": true}" > "$3"\n'
GATES: dict[str, Any] = {
    "gain": {"check": "old.nll - new.nll >= 0.05", "seeds": "interval"},
    "winners": {"check": "new.nll < old.nll", "seeds": "every"},
    "finite": {"check": "new.finite and old.finite", "validity": True},
}
BARE_SNAKEFILE = """\
ARMS = {arms}
rule all:
    input: expand("out/{{arm}}-{{seed}}.json", arm=ARMS, seed=range(1, {seeds} + 1))
rule train:
    output: "out/{{arm}}-{{seed}}.json"
    params: nll=lambda wildcards: ARMS[wildcards.arm]
    shell: "sh train.sh {{params.nll}} {{wildcards.seed}} {{output}}"
"""


def new_project(root: Path) -> Path:
    """In git, as `araflow init` leaves it, with no claim yet."""
    subprocess.run(["git", "init", "-q", root], check=True)
    subprocess.run([BIN / "araflow", "init", "--example", "none"], cwd=root, check=True, capture_output=True)
    (root / "train.sh").write_text(SCRIPT)
    return root


def write_plan(root: Path, claim: str, gates: dict[str, Any], prereg: dict[str, Any]) -> None:
    plan = {
        "claims": {"id": claim, "statement": "The new arm is better.", "gates": gates},
        "prereg": {"claim": claim} | prereg,
    }
    for folder, content in plan.items():
        (root / folder / f"{claim}.yaml").write_text(json.dumps(content))


def add_claim(
    root: Path, seeds: int, claim: str = CLAIM, gates: dict[str, Any] = GATES, **changes: Any
) -> Path:
    """Two arms, three gates and all defaults. `changes` are further keys of the prereg."""
    prereg = {
        "run": {"command": "sh train.sh {nll} {seed} {out}"},
        "arms": {arm: {"nll": nll} for arm, nll in ARMS.items()},
        "seeds": list(range(1, seeds + 1)),
    }
    write_plan(root, claim, gates, prereg | changes)
    return root


def bare_workflow(root: Path, seeds: int) -> Path:
    """The commands of `add_claim`, each as a job of Snakemake without araflow."""
    root.mkdir()
    (root / "train.sh").write_text(SCRIPT)
    (root / "Snakefile").write_text(BARE_SNAKEFILE.format(arms=ARMS, seeds=seeds))
    return root


def commit(root: Path) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org", "-c", "gc.auto=0"]
    for words in (["add", "--all"], ["commit", "--quiet", "--message", "Results"]):
        subprocess.run(["git", *settings, *words], cwd=root, check=True)
