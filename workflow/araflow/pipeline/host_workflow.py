"""What araflow needs to know of the Snakemake workflow that has loaded its rules.

Snakemake sets the execution settings only after it has parsed the Snakefile, so most of this can be asked
only from the functions that rules call.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORCES_REPORT = re.compile(r"^forcerun:[\s\[\"'-]*report\b", re.MULTILINE)


@dataclass(frozen=True)
class HostWorkflow:
    workflow: Any
    """Snakemake's global of that name."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """Only those of --config. The keys of a `configfile` belong to the user's own rules."""
        return self.workflow.config_settings.config

    @property
    def is_spawned(self) -> bool:
        """Whether this process was started for one job, as on a cluster."""
        return not self.workflow.is_main_process

    @property
    def schedules_jobs(self) -> bool:
        """True in a real run and a dry run; false for --dag, --summary, --delete-all-output and the like."""
        return self.workflow.executor_plugin is not None

    @property
    def runs_jobs(self) -> bool:
        return self.schedules_jobs and not (self.workflow.dryrun or self.workflow.touch)

    @property
    def runs_jobs_here(self) -> bool:
        return self.runs_jobs and self.workflow.local_exec

    @property
    def local_cores(self) -> int | None:
        """The value of --cores, or None where the jobs go to a cluster."""
        return (self.workflow.resource_settings.cores or 1) if self.workflow.local_exec else None

    @property
    def tries(self) -> int:
        return 1 + (self.workflow.execution_settings.retries if self.schedules_jobs else 0)

    def producers(self, path: str) -> int:
        """How many rules match `path`, with ours."""
        return sum(bool(rule.is_producer(path)) for rule in self.workflow.rules)

    def asks_only_us_for(self, path: str) -> bool:
        """Whether `path` is a target of the command, and no rule but ours matches it."""
        return self.producers(path) == 1 and Path(path) in map(Path, self.workflow.dag_settings.targets)

    def has_own_rule_for(self, path: str) -> bool:
        """Whether a rule besides ours names `path` as its output."""
        return sum(path in rule.output for rule in self.workflow.rules) > 1

    def default_resource(self, name: str, wildcards: Any, **job: Any) -> Any:
        """What --default-resources gives the job, or None."""
        defaults = self.workflow.resource_settings.default_resources or {}
        if name not in defaults:
            return None
        return defaults[name].evaluate(wildcards, async_run=self.workflow.async_run, **job).value

    def profile_forces_report(self) -> bool:
        """The profiles of araflow 0.1 say `forcerun: [report]`, which fails without a rule of that name."""
        folders = {Path.cwd(), Path(self.workflow.basedir)}
        profiles = (path for folder in folders for path in folder.glob("profiles/*/*.yaml"))
        return any(FORCES_REPORT.search(path.read_text("utf-8", "replace")) for path in profiles)
