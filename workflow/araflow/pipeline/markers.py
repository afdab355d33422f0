"""The paths of the markers: the empty files by which the rules depend on each other.

Snakemake deletes a rule's outputs, and takes a file that exists for done, so a record is never an input or
an output. Markers lie in a folder with a new name (the nonce) for each command, so an old one never counts.
"""

from araflow.plan.fields import NAME_PATTERN
from araflow.project.paths import SCRATCH

JOBS = f"{SCRATCH}/jobs"
COMMAND_FOLDER = f"{JOBS}/{{nonce}}"
PASS_FOLDER = f"{COMMAND_FOLDER}/{{claim}}/{{stage}}/{{repeat}}"
# A command launches a stage once or, if it has looks, once for each look. `launch` counts these from 0.
LAUNCH_FOLDER = f"{PASS_FOLDER}/{{launch}}"

LAUNCHED = f"{LAUNCH_FOLDER}/launched"
# `work` is `runs`, or `step_NAME` for a step that the run at `first` needs.
# `first` and `last` are positions in the stage's runs. `lane` tells apart the jobs that share those runs.
# A cluster job is not told the value of --retries.
ATTEMPTED = f"{LAUNCH_FOLDER}/{{work}}-{{first}}-{{last}}-{{lane}}.of{{tries}}"
LOOK_REACHED = f"{LAUNCH_FOLDER}/look"
LOOKS_ENDED = f"{PASS_FOLDER}/ended"
# `scope` is a claim, or ALL_CLAIMS. The underscore keeps it apart from the folders of claims.
FINISHED = f"{COMMAND_FOLDER}/_{{scope}}.finished"
ALL_CLAIMS = "README"


def work_of(step: str) -> str:
    return f"step_{step}" if step else "runs"


def step_of(work: str) -> str:
    """Empty for runs."""
    return work.partition("_")[2]


# A rule's own constraints take the place of any that the user's workflow sets for the same names.
CONSTRAINTS = {
    "nonce": "[0-9a-f]+",
    "work": r"runs|step_\w+",
    **dict.fromkeys(["claim", "stage", "scope"], NAME_PATTERN),
    **dict.fromkeys(["repeat", "launch", "first", "last", "lane", "tries"], "[0-9]+"),
}
