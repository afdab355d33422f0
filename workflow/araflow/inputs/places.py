"""Finds inputs on this machine, by the names that records give them (see `evidence.records.Inputs`)."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from araflow.evidence.records import ON_PYTHON_PATH
from araflow.project.paths import Project
from araflow.util.files import replace_file
from araflow.util.locks import locked

ARAFLOWS_FOLDERS = ("claims", "prereg", "evidence", "reports")
GENERATED_FOLDERS = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}


def is_inside(name: str, folder: str) -> bool:
    return name.startswith(f"{folder}/")


def folders_above(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


class Places:
    def __init__(self, project: Project, claim: str) -> None:
        self.project, self.root = project, str(project.real_root)
        self._claim = claim
        self._open_folders: dict[str, bool] = {}

    @cached_property
    def repository(self) -> str:
        """The top folder of the git repository that holds the project. Without git, the project's own."""
        found = self.project.repository
        return str(found.top) if found else self.root

    def locate(self, name: str) -> str:
        """The path of a file or folder, which need not exist."""
        if name.startswith(ON_PYTHON_PATH):
            return self._modules.get(name) or _on_python_path(name.removeprefix(ON_PYTHON_PATH))
        return os.path.normpath(os.path.join(self.root, os.path.expanduser(name)))

    def name_module(self, path: str) -> str:
        """The name of a module that lies outside the repository. It holds no path of this machine."""
        is_data = not path.endswith(".py")  # it may lie in a subfolder that is no package
        packages = (each for each in folders_above(path) if os.path.exists(f"{each}/__init__.py"))
        base = next(packages, os.path.dirname(path)) if is_data else os.path.dirname(path)
        while os.path.exists(f"{base}/__init__.py"):
            base = os.path.dirname(base)
        name = ON_PYTHON_PATH + os.path.relpath(path, base)
        if self.locate(name) == path:
            return name
        neighbours = os.path.dirname(self.repository)
        if is_inside(path, neighbours) and not is_inside(os.path.expanduser("~"), neighbours):
            return os.path.relpath(path, self.root)
        # Only the run's own Python finds it, so its place is noted on this machine.
        name = ON_PYTHON_PATH + os.path.relpath(path, os.path.dirname(base))
        if self.locate(name) != path:
            with locked(self._modules_file.with_suffix(".lock")):
                del self._modules
                self._modules[name] = path
                replace_file(self._modules_file, json.dumps(self._modules))
        return name

    @property
    def _modules_file(self) -> Path:
        return self.project.scratch("modules", f"{self._claim}.json")

    @cached_property
    def _modules(self) -> dict[str, str]:
        return json.loads(self._modules_file.read_bytes()) if self._modules_file.exists() else {}

    def may_be_input(self, name: str) -> bool:
        """False in araflow's own folders and in environments."""
        folder, _, last = name.rpartition("/")
        if folder not in self._open_folders:
            path = self.locate(folder)
            in_environment = any(os.path.exists(f"{path}/{marker}") for marker in ENVIRONMENT_MARKERS)
            is_top = os.path.basename(folder) in ("", "..", "~")
            self._open_folders[folder] = is_top or (self.may_be_input(folder) and not in_environment)
        is_araflows = last in ARAFLOWS_FOLDERS and self._is_project(self.locate(folder))
        return self._open_folders[folder] and last not in GENERATED_FOLDERS and not is_araflows

    def _is_project(self, path: str) -> bool:
        """A repository may hold other projects besides this one."""
        return path == self.root or (os.path.isdir(f"{path}/claims") and os.path.isdir(f"{path}/prereg"))

    def walk(self, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """All files and folders below `folder` that can be inputs, each with its path from there."""
        waiting: list[tuple[str, str, tuple[str, ...]]] = [("", folder, (os.path.realpath(folder),))]
        while waiting:
            prefix, path, linked = waiting.pop()
            for entry in self.entries(path):
                yield prefix + entry.name, entry
                if entry.is_dir():
                    real = (os.path.realpath(entry),) if entry.is_symlink() else ()
                    if not any(each == to or is_inside(each, to) for each in linked for to in real):  # a loop
                        waiting.append((f"{prefix}{entry.name}/", entry.path, linked + real))

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """Without hidden files, environments and araflow's own folders."""
        found: list[os.DirEntry[str]] = []
        with suppress(OSError), os.scandir(folder) as listing:
            found = list(listing)
        if any(entry.name in ENVIRONMENT_MARKERS for entry in found) and folder != self.root:
            return []
        skipped = GENERATED_FOLDERS.union(ARAFLOWS_FOLDERS if self._is_project(folder) else ())
        return [entry for entry in found if entry.name[0] != "." and entry.name not in skipped]


def _on_python_path(inside: str) -> str:
    """Where this Python would import it from, or "" if nowhere. Nothing is imported."""
    top, _, rest = inside.partition("/")
    module = top.partition(".")[0]
    spec = find_spec(module) if module.isidentifier() and module != "__main__" else None
    if spec and spec.submodule_search_locations:
        return os.path.normpath(os.path.join(next(iter(spec.submodule_search_locations)), rest))
    return spec.origin if spec and spec.origin and spec.has_location and not rest else ""
