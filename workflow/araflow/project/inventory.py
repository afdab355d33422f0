"""Compares a claim's folder in `evidence/` with the second copy and with git. Nothing here writes a file."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from araflow.project.git_records import GitRecords
from araflow.project.paths import Project
from araflow.project.record_files import Files, original_text, read_bytes, record_files
from araflow.project.second_copy import SecondCopy
from araflow.wording import counted, listed


class Missing(NamedTuple):
    """A record that the claim's folder lacks."""

    path: str
    """Within the claim's folder."""
    text: str | None
    """None if every version of it is damaged."""


class Inventory:
    """The records of one claim that git and the second copy held when it was made."""

    def __init__(self, project: Project, claim: str, git: GitRecords) -> None:
        self.claim, self._git, self.in_git = claim, git, git.claims[claim]
        self.second_copy = SecondCopy(project, claim, self.in_git.other_prefixes)
        self.copies = self.second_copy.records()
        self.committed = self.in_git.in_history.keys() | self.in_git.elsewhere.keys()

    def to_restore(self, present: Iterable[str]) -> dict[str, Missing]:
        """The absent records that were written in this clone, are staged, or are in HEAD's history."""
        return self._absent({*self.copies, *self.in_git.staged, *self.in_git.in_history}, present)

    def withheld(self, present: Iterable[str]) -> dict[str, Missing]:
        """Those of them without which no verdict is drawn: all that are not safe in some other commit."""
        uncommitted = {*self.copies, *self.in_git.staged} - self.committed
        return self._absent(uncommitted | self.in_git.in_history.keys(), present)

    def uncommitted(self, files: Files) -> list[str]:
        """The paths of those that are neither committed nor staged."""
        in_history, staged = self.in_git.in_history, self.in_git.staged
        return [path for name, path in files.items() if name not in in_history and name not in staged]

    def are_from_this_clone(self, names: set[str]) -> bool:
        """Whether any of these records is in no commit, or was first committed here."""
        commits = {blob.commit for name in names for blob in self.in_git.in_history.get(name, [])}
        return bool(names - self.committed or commits & self._git.commits_made_here)

    def intact_texts(self, names: Iterable[str]) -> dict[str, str]:
        """The text of each of these records of which the second copy or git has an intact version."""
        names, texts = set(names), {}
        for name in names & self.copies.keys():
            with suppress(FileNotFoundError):
                if text := original_text(name, read_bytes(self.copies[name].file)):
                    texts[name] = text
        sources = (self.in_git.in_history, self.in_git.staged, self.in_git.elsewhere)
        blobs = [
            (name, blob) for name in names - texts.keys() for each in sources for blob in each.get(name, [])
        ]
        contents = self._git.contents(blob for _, blob in blobs)
        for name, blob in blobs:
            if text := original_text(name, contents.get(blob.id, b"")):
                texts[name] = text
        return texts

    def _absent(self, names: set[str], present: Iterable[str]) -> dict[str, Missing]:
        names = names.difference(present)
        texts = self.intact_texts(names)
        # Another claim's record that was copied into this folder by mistake may be removed again.
        foreign = {
            name for name, text in texts.items() if json.loads(text).get("claim", self.claim) != self.claim
        }
        return {name: Missing(self._path(name), texts.get(name)) for name in sorted(names - foreign)}

    def _path(self, name: str) -> str:
        blobs = self.in_git.in_history.get(name) or self.in_git.staged.get(name)
        return blobs[0].path if blobs else self.copies[name].path


@dataclass
class Inventories:
    """What a command has learnt from git and the second copies. It is kept, so that git is asked once."""

    project: Project
    git: GitRecords
    claims: dict[str, Inventory]

    @classmethod
    def of(cls, project: Project, *, afresh: bool = False) -> "Inventories":
        if afresh or cls not in project.memo:
            project.memo[cls] = cls(project, GitRecords(project), {})
        return project.memo[cls]

    def __getitem__(self, claim: str) -> Inventory:
        if claim not in self.claims:
            self.claims[claim] = Inventory(self.project, claim, self.git)
        return self.claims[claim]

    def notes_on_other_branches(self, claims: Iterable[str]) -> Iterator[str]:
        """A line for each claim of which other branches hold records that this checkout lacks."""
        for claim in claims:
            in_git = self.git.claims[claim]
            names = in_git.elsewhere.keys() - in_git.in_history.keys()
            if names and (names := names - record_files(self.project.evidence / claim).keys()):
                branches = self.git.branches_with(in_git.elsewhere[name][0] for name in names)
                yield (
                    f"{claim}: this checkout lacks {counted(len(names), 'record')} of {listed(branches, 5)}, "
                    "which the verdict here does not include."
                )

    def note_on_unseen_history(self) -> str | None:
        reason = self.git.unseen
        return reason and f"Could not check whether git's history holds records that were removed: {reason}"

    def claims_with_history(self) -> list[str]:
        """Also the claims of which only HEAD's history or git's index still has a record."""
        in_git = {claim for claim, held in self.git.claims.items() if held.in_history or held.staged}
        return sorted(in_git.union(self.project.recorded_ids()))
