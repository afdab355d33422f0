"""The records that git holds for a project. Git is asked once, for all claims together."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from araflow.plan.fields import NAME_PATTERN
from araflow.project.git import GitError, run_git
from araflow.project.paths import Project
from araflow.project.record_files import RECORD_PATH

# A stash is not a commit that anyone will see, so it does not count as one.
ALL_COMMITS = ("--exclude=refs/stash", "--all")
MOST_COMMITS_NAMED = 100
# What diff-tree and diff-index print with -z: a commit's id, or a change with its new blob and its path.
COMMIT_OR_CHANGE = re.compile(r"([0-9a-f]+)\0|:[^\0]* ([0-9a-f]+) [A-Z]+\0([^\0]*)\0")
MOVED_CLAIM = re.compile(r"R\d+\0([^\0]*)claims/([^\0/]+)\.yaml\0([^\0]*)claims/\2\.yaml\0")


class Blob(NamedTuple):
    """One version of a record's file. Some versions may be damaged."""

    id: str
    path: str
    """Within the claim's folder."""
    commit: str


Blobs = dict[str, list[Blob]]  # by the name of the record's file


@dataclass
class ClaimInGit:
    in_history: Blobs = field(default_factory=dict)
    """In HEAD or any of its ancestors."""
    elsewhere: Blobs = field(default_factory=dict)
    """In the commits that only other branches or tags lead to."""
    staged: Blobs = field(default_factory=dict)
    other_prefixes: set[str] = field(default_factory=set)
    """The folders of the repository that the claim has been moved from, or to on another branch."""


class GitRecords:
    def __init__(self, project: Project) -> None:
        self.claims: defaultdict[str, ClaimInGit] = defaultdict(ClaimInGit)
        self.commits_made_here: set[str] = set()
        """As far as the reflog remembers."""
        self.unseen: str | None = None
        """Why all or part of the history could not be read."""
        self._repository = repository = project.repository
        if repository is None:
            return
        self._prefix = repository.prefix_of(project.real_root)
        try:
            if self._git("rev-parse", "--is-shallow-repository").strip() == "true":
                self.unseen = "this clone is shallow; `git fetch --unshallow` gets the rest"
            has_commit = run_git(repository.top, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1))
            if has_commit:
                self._find_moves(repository.top)
                made_here = self._git("rev-list", "--walk-reflogs", "--grep-reflog=^commit", "HEAD", "--")
                self.commits_made_here = set(made_here.split())
            self._find_records(["HEAD"] if has_commit else [])
        except GitError as error:
            self.unseen = f"git says: {error}"

    def contents(self, blobs: Iterable[Blob]) -> dict[str, bytes]:
        """By the blob's id. One that the repository lacks is left out."""
        ids = "".join(f"{blob.id}\n" for blob in blobs)
        if not (ids and self._repository):
            return {}
        output = BytesIO(
            run_git(self._repository.top, "cat-file", "--batch", stdin=ids.encode(), fine=(0, 128))
        )
        found = {}
        while header := output.readline().split():
            if header[1] == b"blob":
                found[header[0].decode()] = output.read(int(header[2]) + 1)[:-1]
        return found

    def branches_with(self, blobs: Iterable[Blob]) -> list[str]:
        """The branches or tags that lead to the commits which added these."""
        commits = sorted({blob.commit for blob in blobs})[:MOST_COMMITS_NAMED]
        named = self._git("name-rev", "--name-only", "--always", "--exclude=refs/stash", *commits).split()
        return sorted({re.split(r"[~^]", name)[0].removeprefix("remotes/") for name in named})

    def _git(self, *arguments: str, stdin: str = "") -> str:
        assert self._repository
        return os.fsdecode(run_git(self._repository.top, *arguments, stdin=stdin.encode()))

    def _commits(self, revisions: Iterable[str], paths: Iterable[str]) -> str:
        return self._git("rev-list", "--full-history", *revisions, "--", *paths)

    def _find_moves(self, top: Path) -> None:
        """Follow git's renames of claim files, so that moving a project leaves none of its records behind."""
        renames = ["-z", "-M", "--diff-filter=R", "--name-status"]
        claim_files = ["--", ":(glob)**/claims/*.yaml"]
        changes = self._git("diff-index", "--cached", *renames, "HEAD", *claim_files)
        searched: set[str] = set()
        while prefixes := self._prefixes() - searched:
            searched |= prefixes
            commits = self._commits(ALL_COMMITS, (f":(literal){prefix}claims" for prefix in prefixes))
            changes += self._git("diff-tree", "--stdin", "-r", *renames, *claim_files, stdin=commits)
            self._follow(changes, top)

    def _follow(self, changes: str, top: Path) -> None:
        for old, claim, new in MOVED_CLAIM.findall(changes):
            if self._belongs(old, claim) or self._belongs(new, claim):
                # A folder that has this claim file today is a project of its own.
                left = {each for each in (old, new) if not (top / f"{each}claims/{claim}.yaml").exists()}
                self.claims[claim].other_prefixes |= left - {self._prefix}

    def _prefixes(self) -> set[str]:
        return {self._prefix}.union(*(claim.other_prefixes for claim in self.claims.values()))

    def _belongs(self, prefix: str, claim: str) -> bool:
        return prefix == self._prefix or (
            claim in self.claims and prefix in self.claims[claim].other_prefixes
        )

    def _find_records(self, head: list[str]) -> None:
        paths = [f":(literal){prefix}evidence" for prefix in self._prefixes()]
        for claim, name, blob in self._added(head, paths) if head else []:
            claim.in_history.setdefault(name, []).append(blob)
        for claim, name, blob in self._added([*ALL_COMMITS, "--not", *head], paths):
            claim.elsewhere.setdefault(name, []).append(blob)
        staged = self._git("diff-index", "--cached", "-z", *head or [self._empty_tree()], "--", *paths)
        for claim, name, blob in self._records_in(staged):
            claim.staged.setdefault(name, []).append(blob)

    def _empty_tree(self) -> str:
        return self._git("hash-object", "-t", "tree", "--stdin").strip()

    def _added(self, revisions: list[str], paths: list[str]) -> Iterator[tuple[ClaimInGit, str, Blob]]:
        # With -c, a merge lists only the files that none of its parents had in that version.
        options = ["--stdin", "-z", "-r", "--root", "-c", "--raw"]
        return self._records_in(
            self._git("diff-tree", *options, "--", *paths, stdin=self._commits(revisions, paths))
        )

    def _records_in(self, changes: str) -> Iterator[tuple[ClaimInGit, str, Blob]]:
        prefixes = "|".join(map(re.escape, sorted(self._prefixes(), key=len, reverse=True)))
        record_path = re.compile(
            rf"(?P<prefix>{prefixes})evidence/(?P<claim>{NAME_PATTERN})/(?P<path>{RECORD_PATH.pattern})"
        )
        commit = ""
        for next_commit, blob, path in COMMIT_OR_CHANGE.findall(changes):
            commit = next_commit or commit
            found, is_removal = record_path.fullmatch(path), not blob.strip("0")
            if found and not is_removal and self._belongs(found["prefix"], found["claim"]):
                yield self.claims[found["claim"]], found["name"], Blob(blob, found["path"], commit)
