"""Calls a `python` experiment. This process is the only one that loads the user's code."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from araflow.run import Run


def plain(value: Any) -> Any:
    """Arrays and tensors, of any library, as numbers and lists."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a metric must be a number, boolean, string, list or dict, not a {type(value).__name__}")


def main(request: dict[str, Any]) -> None:
    run = Run(
        arm=request["arm"],
        seed=request["seed"],
        dir=Path(request["dir"]),
        cache_dir=Path(request["cache_dir"]),
        data={name: Path(path) for name, path in request["data"].items()},
        device=request["device"],
    )
    module, _, function = request["function"].partition(":")
    sys.path.insert(0, str(Path.cwd()))
    del sys.argv[1:]
    metrics = getattr(import_module(module), function)(request["params"], run)
    logged = {"curves": run.curves, "heatmaps": run.heatmaps, "samples": run.samples}
    answer = {"metrics": metrics, "device": str(run.device), "precision": run.precision and str(run.precision), **logged}
    Path(request["out"]).write_text(json.dumps(answer, default=plain))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
