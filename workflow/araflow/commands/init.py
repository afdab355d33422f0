"""Starts a project, or adds araflow to an existing one. No file of the user's is overwritten."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from araflow.errors import InputError
from araflow.plan.claim import Claim
from araflow.plan.prereg import Prereg
from araflow.project.file_digests import files_in
from araflow.project.paths import SCRATCH
from araflow.report.model.claim import Summary
from araflow.report.ownership import is_foreign
from araflow.util.files import replace_file
from araflow.wording import unknown

STARTER = Path(__file__).parents[1] / "starter"
IGNORED = (f"{SCRATCH}/", ".snakemake/")
QUICK, NONE = "quick", "none"
SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")  # in Snakemake's order
HOW_TO_INCLUDE = "add these two lines to it:\n\nimport araflow\ninclude: araflow.RULES\n"
# What tells our schemas, which are renewed, from a user's own files of the same name.
SCHEMA_MARKS = {
    "schemas/claim.json": [r'"title":\s*"Claim"', r'"gates":'],
    "schemas/prereg.json": [r'"title":\s*"Prereg"', r'"arms":'],
    "schemas/report.json": [r'"title":\s*"Summary"', r'"registered_verdict":'],
}


@cache
def schemas() -> dict[str, str]:
    found = {
        "claim": Claim.model_json_schema(),
        "prereg": Prereg.model_json_schema(),
        "report": Summary.model_json_schema(mode="serialization"),
    }
    return {f"schemas/{name}.json": json.dumps(schema, indent=1) + "\n" for name, schema in found.items()}


def scaffold(root: Path, example: str | None) -> Iterator[str]:
    """Write the files, and yield a line for each. The default example is left out if it would not fit in."""
    quick = _files(STARTER / QUICK)
    if example is None:
        taken = any(root.glob("claims/*")) or any((root / name).exists() for name in quick)
        example = NONE if taken else QUICK
    files = _files(STARTER / "common") | (quick if example == QUICK else _example(example))
    if host := host_snakefile(root):
        # A Snakefile would hide theirs, and a default profile would change how their rules run.
        del files["Snakefile"], files["profiles/default/config.yaml"]
        yield f"kept    {host}" + ("" if b"araflow" in (root / host).read_bytes() else f"; {HOW_TO_INCLUDE}")
    for folder in ("claims", "prereg"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name, text in (files | schemas()).items():
        if _is_taken(root, name):
            yield f"kept    {name}"
        else:
            replace_file(root / name, text)
            yield f"wrote   {name}"
    yield from _ignore(root / ".gitignore")


def host_snakefile(root: Path) -> str | None:
    """The Snakefile that Snakemake would find in `root`, unless it is the one that `init` writes."""
    name = next((name for name in SNAKEFILES if (root / name).is_file()), None)
    ours = (STARTER / "common" / "Snakefile").read_bytes().split()
    return name if name and (root / name).read_bytes().split() != ours else None


def _is_taken(root: Path, name: str) -> bool:
    """Whether writing `name` would replace or hide a file of the user's."""
    if name in SCHEMA_MARKS:
        return is_foreign(root / name, *SCHEMA_MARKS[name])
    if name.startswith("profiles/"):  # Snakemake reads a profile from two folders, under several names
        return any(any(base.glob(f"{Path(name).parent}/*.yaml")) for base in (root, root / "workflow"))
    return (root / name).exists()


def _files(folder: Path, *parts: str) -> dict[str, str]:
    paths = [path for part in parts or ["."] for path in files_in(folder / part)]
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _example(name: str) -> dict[str, str]:
    """An example is a package with claims/ and prereg/ inside it or, in a checkout, beside it."""
    from importlib.metadata import entry_points
    from importlib.resources import files

    if name == NONE:
        return {}
    shipped = entry_points(group="araflow.examples")
    if name not in shipped.names:
        raise InputError(unknown("example", name, [QUICK, NONE, *sorted(shipped.names)]))
    package = Path(str(files(shipped[name].module)))
    return _files(package if (package / "claims").is_dir() else package.parent, "claims", "prereg")


def _ignore(path: Path) -> Iterator[str]:
    present = path.read_bytes() if path.exists() else b""
    if lacking := [line for line in IGNORED if line.encode() not in present.split()]:
        with path.open("a", encoding="utf-8") as file:
            file.write(("\n" if present and not present.endswith(b"\n") else "") + "\n".join(lacking) + "\n")
        yield f"ignored {', '.join(lacking)}"
