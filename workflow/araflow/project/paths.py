"""Where things are in a project."""

import glob
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from araflow.errors import InputError
from araflow.plan.fields import NAME_PATTERN
from araflow.project.git import Repository
from araflow.util.files import replace_file

SCRATCH = ".araflow"


@dataclass(frozen=True)
class Project:
    root: Path
    memo: dict[type, Any] = field(default_factory=dict, compare=False, repr=False)
    """What is costly to find out and serves all claims of one command, by its type."""
    dry_run: bool = field(default=False, compare=False)
    """Whether the command must leave no file behind."""

    @classmethod
    def around(cls, folder: Path) -> "Project":
        for candidate in [folder, *folder.parents]:
            if (candidate / "claims").is_dir() or (candidate / "evidence").is_dir():
                return cls(candidate)
        raise InputError("there is no claims/ folder here or above; start a project with `araflow init`")

    @property
    def evidence(self) -> Path:
        return self.root / "evidence"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def claim_ids(self) -> list[str]:
        """Each claim that is read asks for them, so this avoids the slower pathlib."""
        names = glob.glob("*.y*ml", root_dir=self.root / "claims")  # noqa: PTH207
        return sorted({name.rpartition(".")[0] for name in names if name.endswith((".yaml", ".yml"))})

    def recorded_ids(self) -> list[str]:
        """Also claims whose files are gone."""
        folders = (path for path in self.evidence.glob("*") if re.fullmatch(NAME_PATTERN, path.name))
        return sorted({*self.claim_ids(), *(path.name for path in folders if any(path.rglob("*.json")))})

    def scratch(self, *parts: str) -> Path:
        """A path in the folder of things that stay on this machine. It keeps itself out of git."""
        return self._scratch.joinpath(*parts)

    @cached_property
    def _scratch(self) -> Path:
        ignore = self.root / SCRATCH / ".gitignore"
        if not ignore.exists():
            self.write_if_possible(ignore, "*\n")
        return ignore.parent

    @cached_property
    def real_root(self) -> Path:
        """With links resolved."""
        return self.root.resolve()

    @cached_property
    def repository(self) -> Repository | None:
        return Repository.around(self.root)

    def write_if_possible(self, path: Path, text: str) -> None:
        """For a file that commands can do without, so that a read-only checkout can still be judged."""
        if not self.dry_run:
            with suppress(OSError):
                replace_file(path, text)
