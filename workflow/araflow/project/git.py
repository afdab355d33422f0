"""Finds the git repository that holds a project, and runs git in it."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from araflow.evidence.records import Git


class GitError(Exception):
    """Git is not installed, or has refused. The message is the first line of its reason."""


@dataclass(frozen=True)
class Repository:
    top: Path
    """The root of the working tree."""
    git_folder: Path
    """The `.git` folder that all worktrees of the clone share."""

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """Follows gitrepository-layout(5) and starts no process, since a cluster's nodes may have no git."""
        folder = folder.resolve()
        for top in [folder, *folder.parents]:
            with suppress(OSError):
                found = top / ".git"
                if found.is_file():  # a linked worktree or a submodule
                    found = top / _path_in(found).removeprefix("gitdir: ")
                if (found / "commondir").is_file():
                    found = found / _path_in(found / "commondir")
                if (found / "HEAD").is_file():
                    return cls(top, found.resolve())
        return None

    def prefix_of(self, folder: Path) -> str:
        """As git writes it: `studies/first/`, or nothing for the top. The folder's links are resolved."""
        return "".join(f"{part}/" for part in folder.relative_to(self.top).parts)


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")


def run_git(folder: Path, *arguments: str, stdin: bytes = b"", fine: tuple[int, ...] = (0,)) -> bytes:
    """Git's output. Raises GitError unless its exit status is one of `fine`."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"git cannot be started: {error.strerror}") from error
    if done.returncode not in fine:
        raise GitError(done.stderr.decode(errors="replace").partition("\n")[0].removeprefix("fatal: "))
    return done.stdout


def git(root: Path, *arguments: str) -> str | None:
    """Git's output as text, or None if there is no git or no repository, or the command fails."""
    try:
        return run_git(root, *arguments).decode(errors="replace")
    except GitError:
        return None


def git_state(root: Path) -> Git | None:
    commit = git(root, "rev-parse", "--verify", "HEAD")
    if commit is None:
        return None
    changes = git(root, "--no-optional-locks", "status", "--porcelain", "--", ".", ":!evidence", ":!reports")
    return Git(commit=commit.strip(), uncommitted_changes=bool(changes))


def is_committed(root: Path, path: Path) -> bool:
    return git(root, "cat-file", "-e", f"HEAD:./{path.relative_to(root).as_posix()}") is not None
