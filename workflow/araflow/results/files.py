"""Finds the files in which one attempt left its result."""

import glob
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path

from araflow.plan import placeholders
from araflow.project.paths import Project
from araflow.util.digests import digest_value
from araflow.util.locks import locked


class ResultFiles:
    """The files that `run.result` names for one run, by default `{out}`, and those that hold its items.

    Call `note_existing` before the attempt starts, and hold `turn` from then until its files are read.
    """

    def __init__(
        self,
        project: Project,
        templates: list[str],
        values: Mapping[str, object],
        home: Path,
        steps: Collection[Path] = (),
        items: str | None = None,
    ):
        """`values` fill the placeholders. `home` is the run's own folder, which holds {dir} and {out}."""
        self.project, self._home, self.values = project, home.resolve(), values
        self.templates = templates or ["{out}"]
        self._item_templates = [items] if items else []
        self._steps = [folder.resolve() for folder in steps]
        self._is_ours: Callable[[Path], bool] = lambda _: True
        self._is_older: Callable[[Path], bool] = lambda _: False

    def note_existing(self) -> None:
        """Remember which files match already, since an earlier attempt's file is no result of this one."""
        existing = {path: _mark(path) for path in self._matches(self._all_templates)}
        self._is_ours = lambda path: _mark(path) != existing.get(path)
        self._is_older = lambda path: not self._is_ours(path)

    def read_again(self, began: int, ended: int, elsewhere: Collection[Path]) -> None:
        """Take the files that an earlier attempt left, unless they have been touched since it ended.

        The times are change times. `elsewhere` holds what the attempt wrote outside the run's own folder.
        """
        self._is_ours = lambda path: (
            (path.is_relative_to(self._home) or path in elsewhere)
            and began <= path.stat().st_ctime_ns <= ended
        )
        self._is_older = lambda path: path.stat().st_ctime_ns < began

    def _in_a_step(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._steps)

    def written(self) -> list[Path]:
        """The matches that the attempt created or changed, and those in its steps' folders, oldest first."""
        return self._written(self._result_matches())

    def written_items(self) -> list[Path]:
        """Likewise, the matches of `items.file`."""
        return self._written(self._matches(self._item_templates))

    def _written(self, paths: Iterable[Path]) -> list[Path]:
        return _oldest_first(path for path in paths if self._in_a_step(path) or self._is_ours(path))

    def _result_matches(self) -> set[Path]:
        """A wide glob such as `{dir}/*.csv` does not make a log of the table of items."""
        return self._matches(self.templates) - self._matches(self._item_templates)

    @property
    def _all_templates(self) -> list[str]:
        return self.templates + self._item_templates

    def of_earlier_attempts(self) -> list[Path]:
        """The matches that lay in the run's own folder before the attempt began, oldest first."""
        return _oldest_first(
            path
            for path in self._result_matches()
            if path.is_relative_to(self._home) and self._is_older(path)
        )

    @contextmanager
    def turn(self) -> Iterator[list[int]]:
        """Wait until no other run that could write a matching file is going. Yields the locks' descriptors.

        A run locks the file or folder that its matches lie in, and takes a shared lock on each folder
        above that. So two runs exclude each other exactly if one's place lies within the other's.
        """
        places = {self._before_wildcards(template) for template in self._all_templates}
        places = {
            place for place in places if not (place.is_relative_to(self._home) or self._in_a_step(place))
        }
        with ExitStack() as held:
            yield [
                held.enter_context(
                    locked(self.project.scratch("locks", digest_value(str(each))), shared=each not in places)
                )
                for each in sorted({each for place in places for each in [*place.parents, place]})
            ]

    def _before_wildcards(self, template: str) -> Path:
        fixed = takewhile(lambda part: not glob.has_magic(part), Path(template).parts)
        return (self.project.root / placeholders.fill(str(Path(*fixed)), self.values)).resolve()

    def _matches(self, templates: list[str]) -> set[Path]:
        root, names = self.project.root, set()
        for template in templates:
            if glob.has_magic(placeholders.fill(template, dict.fromkeys(self.values, ""))):
                names.update(self._globbed(template))
            names.add(placeholders.fill(template, self.values))  # results[0].json may be meant as it is
        paths = {path.resolve() for name in names if (path := root / name).is_file()}
        return {
            path
            for path in paths
            if path.is_relative_to(self._home)
            or self._in_a_step(path)
            or not path.is_relative_to(self.project.scratch().resolve())
        }

    def _globbed(self, template: str) -> list[str]:
        """Only wildcards that the plan spells out count, not brackets in a parameter or a folder's name."""
        escaped = {name: glob.escape(v) if isinstance(v, str) else v for name, v in self.values.items()}
        pattern = placeholders.fill(template, escaped)
        return glob.glob(pattern, root_dir=self.project.root, recursive=True, include_hidden=True)  # noqa: PTH207


def _oldest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path))


def _mark(path: Path) -> tuple[int, int]:
    """A value that changes whenever the file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_ctime_ns
