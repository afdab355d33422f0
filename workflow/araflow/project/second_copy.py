"""The second copy of a claim's records, kept where git commands do not reach.

It lies in the clone's `.git` folder, as `araflow/PREFIX/evidence/ID/`, so all worktrees share it. Where there
is no such folder that can be written, it lies in the project's `.araflow/` until there is one.

A record's copy is named after its path within the claim's folder, with `+` for `/`. It has no `.json`, so
that a formatter which is run over the whole project leaves it alone.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from araflow.project.paths import SCRATCH, Project
from araflow.project.record_files import RECORD_PATH, original_text, read_bytes
from araflow.util.files import create_files, replace_file

SHELTER = "second-copy"
REHEARSED = "rehearsed-seed-"


class Copy(NamedTuple):
    file: str
    path: str
    """Of the record, within the claim's folder."""


class SecondCopy:
    def __init__(self, project: Project, claim: str, other_prefixes: Iterable[str] = ()) -> None:
        """`other_prefixes` are the folders of the repository in which the claim has been before."""
        self.project, self.claim = project, claim
        self._sheltered = project.root / SCRATCH / SHELTER / claim
        self._in_git = []
        if repository := project.repository:
            prefixes = [repository.prefix_of(project.real_root), *other_prefixes]
            self._in_git = [repository.git_folder / f"araflow/{each}evidence/{claim}" for each in prefixes]
        self.folder = next(filter(_is_writable, self._in_git[:1]), self._sheltered)

    def add(self, record: Path, text: str) -> None:
        within = record.relative_to(self.project.evidence / self.claim)
        self._write(_name_of_copy(within.as_posix()), text)

    def add_all(self, texts: Mapping[str, str]) -> None:
        """By each record's path within the claim's folder."""
        self._shelter()
        create_files(self.folder, {_name_of_copy(path): text for path, text in texts.items()})

    def add_lacking(self, files: Mapping[str, str]) -> None:
        """Copy those of the claim's record files, given by name, that have no copy yet."""
        for name in files.keys() - self.records().keys():
            if text := original_text(name, read_bytes(files[name])):
                self.add(Path(files[name]), text)

    def add_rehearsed_seed(self, seed: int) -> None:
        """Of a rehearsal only the seeds are kept, since its parameters may hold what should not last."""
        self._write(f"{REHEARSED}{seed}", "")

    def records(self) -> dict[str, Copy]:
        """By the name of the record's file."""
        paths = {file: f"{name.replace('+', '/')}.json" for name, file in self._files().items()}
        matches = {file: RECORD_PATH.fullmatch(path) for file, path in paths.items()}
        return {match["name"]: Copy(file, match[0]) for file, match in matches.items() if match}

    def rehearsed_seeds(self) -> set[int]:
        return {int(name.removeprefix(REHEARSED)) for name in self._files() if name.startswith(REHEARSED)}

    def move_into_git(self) -> None:
        """Empty the copy in `.araflow/`, if the project has since got a repository."""
        if self.folder == self._sheltered or not self._sheltered.exists():
            return
        for name in _names_in(self._sheltered):
            with suppress(FileNotFoundError):  # another command has just moved it
                self._write(name, (self._sheltered / name).read_text(encoding="utf-8", errors="replace"))
                (self._sheltered / name).unlink()
        with suppress(OSError):  # a job that cannot see the repository has just added to it
            self._sheltered.rmdir()
        if not _names_in(self._sheltered.parent):
            shutil.rmtree(self._sheltered.parent, ignore_errors=True)

    def _files(self) -> dict[str, str]:
        folders = [self._sheltered, *reversed(self._in_git)]
        return {name: f"{folder}/{name}" for folder in map(str, folders) for name in _names_in(folder)}

    def _write(self, name: str, text: str) -> None:
        self._shelter()
        replace_file(self.folder / name, text)

    def _shelter(self) -> None:
        if self.folder == self._sheltered:
            _make_empty_repository(self.project.scratch(SHELTER))


def _name_of_copy(path: str) -> str:
    return path.replace("/", "+").removesuffix(".json")


def _is_writable(folder: Path) -> bool:
    return os.access(next(each for each in [folder, *folder.parents] if os.path.lexists(each)), os.W_OK)


def _names_in(folder: Path | str) -> set[str]:
    """While a job writes, a listing may show a record and miss its parent, so list until nothing is new."""
    names: set[str] = set()
    with suppress(FileNotFoundError, PermissionError):
        while fresh := set(os.listdir(folder)) - names:  # noqa: PTH208 (pathlib is slow for many records)
            names |= fresh
    return {name for name in names if name[0] != "."}


def _make_empty_repository(folder: Path) -> None:
    """`git clean -fdx` and `git stash --all` skip a nested repository, so it outlives a later `git init`."""
    for name in ("objects", "refs"):
        (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
    if not (folder / ".git/HEAD").exists():
        replace_file(folder / ".git/HEAD", "ref: refs/heads/main\n")
