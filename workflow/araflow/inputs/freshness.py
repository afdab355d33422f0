"""Compares the inputs that a run used with the files as they are now."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from araflow.evidence.agreement import Equivalences
from araflow.evidence.migrations import ALL_CODE, Format1Inputs
from araflow.evidence.records import ABSENT, LISTING, ON_PYTHON_PATH, Inputs
from araflow.inputs.disk import Disk
from araflow.inputs.places import is_inside
from araflow.project.git import git
from araflow.project.paths import Project
from araflow.util.digests import digest_value


class Comparison(NamedTuple):
    changed: list[str]
    absent: list[str]
    """Inputs that git does not track and this machine lacks, whole or in part. They are no change."""


class DiskView:
    """One look at the disk, for the results of one stage. `newest` holds the inputs of the latest ones."""

    def __init__(self, project: Project, claim: str, newest: list[Inputs], same: Equivalences) -> None:
        self.disk, self.newest, self.same = Disk(project, claim), newest, same
        self.compared: dict[int, tuple[Inputs, Comparison]] = {}
        """By the id of the inputs, which results share."""
        for inputs in newest:
            self.disk.written.learn_from(inputs)

    def comparison(self, inputs: Inputs) -> Comparison:
        if id(inputs) not in self.compared:
            self.compared[id(inputs)] = inputs, compare(inputs, self.disk, self.same)
        return self.compared[id(inputs)][1]


def compare(inputs: Inputs, disk: Disk, same: Equivalences) -> Comparison:
    """Which of the inputs differ from today's files. `same` holds the differences that do not count."""
    changed = [name for name in inputs.written if disk.written.taken_over(name)]
    absent: list[str] = []
    kept = (
        inputs.code_names
        if isinstance(inputs, Format1Inputs) and _has_the_same_code(inputs, disk, same)
        else []
    )
    for name, digest in inputs.files.items():
        if name not in kept and not _is_unchanged(name, digest, inputs, disk, same):
            (absent if disk.digest(name) in inputs.in_a_clone.get(name, []) else changed).append(name)
    deleted = _once_tracked([name for name in absent if disk.digest(name) == ABSENT], disk)
    return Comparison(sorted({*changed, *deleted}), [name for name in absent if name not in deleted])


def changed_inputs(
    writers: Mapping[str, Sequence[Inputs]], disk: Disk, same: Equivalences
) -> dict[str, list[str]]:
    """For each file whose writers' inputs have changed since, these inputs."""
    distinct = {id(inputs): inputs for each in writers.values() for inputs in each}  # files share them
    changed = {key: compare(inputs, disk, same).changed for key, inputs in distinct.items()}
    found = {
        file: {name for inputs in each for name in changed[id(inputs)]} for file, each in writers.items()
    }
    return {file: sorted(names) for file, names in found.items() if names}


def _is_unchanged(name: str, digest: str, inputs: Inputs, disk: Disk, same: Equivalences) -> bool:
    if same.equal(name, disk.digest(name), digest):
        return True
    if digest == ABSENT:
        return disk.written.holds(name)
    script = disk.script(name)
    return bool(script and (script.code == inputs.code.get(name) or same.equal(name, script.code, digest)))


def _has_the_same_code(inputs: Format1Inputs, disk: Disk, same: Equivalences) -> bool:
    """Format 1 names the files of an installed experiment as if they lay in the project."""
    spellings = {
        name: (disk.digest(each) for each in (name, ON_PYTHON_PATH + name)) for name in inputs.code_names
    }
    today = {
        name: next((each for each in digests if each != ABSENT), ABSENT)
        for name, digests in spellings.items()
    }
    return same.equal(ALL_CODE, digest_value(today), inputs.all_code)


def _once_tracked(names: list[str], disk: Disk) -> set[str]:
    """A file that was not in git when the run used it may have been committed, and then deleted.

    One that git now ignores was only taken out of git, as is done with data that was committed by mistake.
    """
    places = disk.places
    paths = {places.locate(name): name for name in names if not name.startswith((LISTING, ON_PYTHON_PATH))}
    inside = {
        path[len(places.repository) + 1 :]: paths[path]
        for path in paths
        if is_inside(path, places.repository)
    }
    if not inside:
        return set()
    commands = [["ls-files", "--full-name"], ["log", "--format=", "--name-only", "--no-renames"]]
    files = ["-z", "--", *(f":(top,literal){path}" for path in inside)]
    known = "\0".join(git(disk.project.root, *command, *files) or "" for command in commands)
    tracked = [inside[path] for path in inside.keys() & known.split("\0")]
    return {name for name in tracked if git(disk.project.root, "check-ignore", "--", name) is None}
