"""The folder of one execution of a step, and whether runs can use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from araflow.evidence.agreement import Equivalences
from araflow.evidence.records import ABSENT, STEP_OUTPUT, Inputs, Part, StepUsed, name_of_source
from araflow.execute.folders import home_of_step
from araflow.inputs.authors import changed_since
from araflow.inputs.disk import Disk, step_output_note
from araflow.inputs.freshness import compare
from araflow.inputs.kept_folders import made_from, note_made_from, set_aside
from araflow.plan.prereg import Source
from araflow.project.paths import Project
from araflow.project.store import now
from araflow.util.digests import digest_value
from araflow.util.files import replace_file


def identify_data(sources: Mapping[str, Source]) -> dict[str, str]:
    """For each `data.NAME`, what stands for it in the key of a step."""
    return {
        f"data.{name}": (each.sha256 or "").lower() or name_of_source(each) for name, each in sources.items()
    }


class Build(Part):
    """The note that a step has finished."""

    input_name: str
    """The name of its output, as an input of those that use it."""
    steps: dict[str, StepUsed]
    """By name, the steps that it rests on. The last entry is the step itself."""

    @property
    def output(self) -> str:
        return list(self.steps.values())[-1].output


@dataclass(frozen=True)
class StepFolder:
    project: Project
    key: str

    @property
    def home(self) -> Path:
        return home_of_step(self.project, self.key)

    @property
    def dir(self) -> Path:
        return self.home / "dir"

    def build(self) -> Build | None:
        note = self.home / "built.json"
        return Build.model_validate_json(note.read_bytes()) if note.exists() else None

    def is_usable(self, disk: Disk, same: Equivalences) -> bool:
        """Whether the step has finished, its inputs are unchanged, and its folder is as it left it."""
        build, inputs = self.build(), made_from(self.dir)
        if not (build and inputs and build.input_name in inputs.files and self.is_unaltered(disk)):
            return False
        return not compare(inputs, disk, same).changed

    def is_unaltered(self, disk: Disk, since: int | None = None) -> bool:
        """With `since`, a change that was undone after that time counts too."""
        build = self.build()
        if since and any(changed_since(stat, since) for stat in disk.files_in(self._name).values()):
            return False
        return build is not None and self.dir.is_dir() and disk.digest(self._name) == build.output

    def clear_finished_build(self) -> None:
        """Before the step runs again. The folder of an unfinished attempt stays, so that it can resume."""
        if self.build():
            if self.dir.is_dir():
                set_aside(self.dir)
            (self.home / "built.json").unlink()

    def note_built(
        self, name: str, inputs: Inputs, disk: Disk, earlier: dict[str, StepUsed], *, gets_the_seed: bool
    ) -> Build:
        output = disk.digest(self._name)
        input_name = f"{STEP_OUTPUT}{name}:{digest_value([self.key, inputs.files | inputs.code])[:16]}"
        own = StepUsed(output=output, time=now(), gets_the_seed=gets_the_seed)
        build = Build(
            input_name=input_name,
            steps={each: used for each, used in earlier.items() if each != name} | {name: own},
        )
        replace_file(step_output_note(self.project, input_name), output)
        # Its users inherit these inputs. A clone lacks the folder, which is no change.
        update = {
            "files": inputs.files | {input_name: output},
            "in_a_clone": inputs.in_a_clone | {input_name: [ABSENT]},
        }
        note_made_from(self.dir, inputs.model_copy(update=update))
        replace_file(self.home / "built.json", build.model_dump_json())
        return build

    @property
    def _name(self) -> str:
        return str(self.dir.relative_to(self.project.root))
