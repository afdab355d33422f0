"""The files that a stage's runs depend on, and their digest."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from araflow import template
from araflow.digests import digest_value
from araflow.errors import InputError
from araflow.fingerprint import digest_path, files_in
from araflow.imports import INSTALLED, Imports
from araflow.plan import Plan
from araflow.project import Project
from araflow.setups import setups

NOT_CODE = {"claims", "prereg", "evidence", "reports"}


@dataclass(frozen=True)
class Code:
    paths: dict[str, Path]
    digests: dict[str, str]
    libraries: set[str]

    @property
    def digest(self) -> str:
        return digest_value(self.digests)


def find_code(project: Project, plan: Plan, stage: str) -> Code:
    """All stages but rehearsals share one digest, so that a change between two of them shows."""
    imports, run = Imports(project.root), plan.prereg.run
    if run and run.python:
        module = run.python.partition(":")[0]
        imports.add_module(module, wherever_installed=True)
        wanted = module.replace(".", "/")
        if not any(name.endswith((f"{wanted}.py", f"{wanted}/__init__.py")) for name in imports.files):
            raise InputError(f"prereg/{plan.claim.id}.yaml: run.python: there is no module '{module}'")
    named: dict[str, Path] = {}
    for before, word in _fixed_words(plan, stage):
        if before == "-m":
            imports.add_module(f"{word}.__main__")
        for text in dict.fromkeys([word, word.partition("=")[2]]):
            path = Path(os.path.normpath(project.root / text))
            if os.path.isfile(path) and _is_code(project, path):  # noqa: PTH113 (a word may be too long for a path)
                named[path.relative_to(project.root).as_posix()] = path
                if path.suffix == ".py":
                    imports.add_script(path)
    paths = dict(sorted((imports.files | named | dict(_globbed(project, plan))).items()))
    return Code(paths, {name: digest_path(project, path) for name, path in paths.items()}, imports.libraries)


def _is_code(project: Project, path: Path) -> bool:
    if not path.is_relative_to(project.root):
        return False
    parts = path.relative_to(project.root).parts
    in_environment = (project.root / parts[0] / "pyvenv.cfg").exists() or not INSTALLED.isdisjoint(parts)
    return parts[0] not in NOT_CODE and "__pycache__" not in parts and not in_environment


def _fixed_words(plan: Plan, stage: str) -> list[tuple[str, str]]:
    """The words of the command that are known before a run, each with the word before it."""
    run = plan.prereg.run
    if not (run and run.command):
        return []
    words = template.words(run.command)
    real = [name for name, each in plan.stages.items() if not each.rehearsal]
    found = {}
    for setup in (setup for name in (real if stage in real else [stage]) for setup in setups(plan, name)):
        values = setup.params | {"arm": setup.arm}
        known = [
            word for word in [*words, run.result or ""] if values.keys() >= set(template.placeholders(word))
        ]
        filled = {word: template.fill(word, values) for word in known}
        result = os.path.normpath(filled.get(run.result or "", ""))
        for before, word in zip(["", *words], words, strict=False):
            if word in filled and os.path.normpath(filled[word].rpartition("=")[2]) != result:
                found[before, filled[word]] = True
    return list(found)


def _globbed(project: Project, plan: Plan) -> Iterator[tuple[str, Path]]:
    for pattern in plan.prereg.code:
        matches = glob.glob(pattern, root_dir=project.root, recursive=True)  # noqa: PTH207 (skips hidden folders)
        files = [
            file for match in matches for file in files_in(project.root / match) if _is_code(project, file)
        ]
        if not files:
            raise InputError(f"prereg/{plan.claim.id}.yaml: code: '{pattern}' matches no file in the project")
        yield from ((file.relative_to(project.root).as_posix(), file) for file in files)
