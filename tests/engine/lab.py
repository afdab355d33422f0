"""A small project to drive the real commands in."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner
from ruamel.yaml import YAML

from araflow.cli import main
from araflow.execute.job import Job
from araflow.execute.launch import dispatch
from araflow.execute.process import FORWARDED
from araflow.execute.register import opened_for_writing
from araflow.execute.schedule import Schedule
from araflow.execute.tickets import Tickets
from araflow.project.paths import Project

BIN = Path(sys.executable).parent
ID = "GAIN-C01"

# .world.json stands for all that is neither code nor plan: luck, a failing machine, a slow one.
# It is hidden and git ignores it, so it is no input.
TRAINER = """\
import json, os, random, signal, sys, time
arm, seed, nll, out = sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), sys.argv[4]
BONUS = 0.0
with open(".calls.log", "a") as log:
    print(arm, seed, file=log)
world = json.load(open(".world.json")) if os.path.exists(".world.json") else {}
fate = world.get(f"{arm} {seed}", world.get(arm, {}))
while fate.get("hang") and os.path.exists(".world.json"):
    time.sleep(0.05)
if fate.get("signal"):
    os.kill(os.getpid(), signal.SIGKILL)
if fate.get("exit"):
    sys.exit(fate["exit"])
nll += random.Random(seed).gauss(0, 0.1) + random.Random(f"{arm}{seed}").gauss(0, 0.002)
nll -= fate.get("luck", 0) + (BONUS if arm != "base" else 0)
json.dump(fate.get("metrics", {"nll": round(nll, 4)}), open(out, "w"))
"""


def claim(**changes):
    gates = {"gain": {"check": "base.nll - new.nll >= 0.05"}}
    return {"id": ID, "statement": "The new model lowers NLL.", "gates": gates} | changes


def prereg(gain=0.2, **changes):
    return {
        "claim": ID,
        "run": {"command": "python train.py {arm} {seed} {nll} {out}"},
        "arms": {"base": {"nll": 3.0}, "new": {"nll": 3.0 - gain}},
        "seeds": [1, 2, 3],
        "resources": {"runs_per_job": 16},
    } | changes


ANY = claim(gates={"ran": {"check": "a.nll < 9"}})


def one_arm(run, **changes):
    return {"claim": ID, "run": run, "arms": {"a": {}}, "seeds": [1]} | changes


@dataclass
class Lab:
    root: Path

    @classmethod
    def create(cls, root, claim_file=None, prereg_file=None):
        lab = cls(root)
        root.mkdir(exist_ok=True)
        lab.araflow("init", "--example", "none")
        lab.write("train.py", TRAINER)
        lab.write_plan(claim_file or claim(), prereg_file or prereg())
        return lab

    def copy(self, root):
        shutil.copytree(self.root, root)
        return Lab(root)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def write_plan(self, claim_file=None, prereg_file=None, rule="every"):
        """A gate that states no seed rule gets `rule`. With None, it is left to araflow's default."""
        if claim_file and rule:
            gates = {name: {"seeds": rule} | gate for name, gate in claim_file["gates"].items()}
            claim_file = claim_file | {"gates": gates}
        for folder, content in (("claims", claim_file), ("prereg", prereg_file)):
            if content:
                YAML().dump(content, self.root / folder / f"{content.get('id') or content['claim']}.yaml")

    def world(self, fates):
        self.write(".world.json", json.dumps(fates))

    def araflow(self, *arguments, expect=0):
        before = Path.cwd()
        os.chdir(self.root)
        try:
            done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        finally:
            os.chdir(before)
        assert expect is None or done.exit_code == expect, done.output
        return done.output

    def start(self, *arguments, cores=1, env=None, target=f"reports/{ID}.md"):
        words = [BIN / "snakemake", "--cores", str(cores), *filter(None, [target]), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            words, cwd=self.root, env=os.environ | (env or {}), start_new_session=True, **pipes
        )

    def snakemake(self, *arguments, expect=0, **options):
        return finish(self.start(*arguments, **options), expect)

    def run(self, stage=None, repeat=False):
        """What Snakemake's jobs do for a stage, in this process. Returns why it stopped early, if it did."""
        project = Project(self.root)
        with opened_for_writing(project, ID) as state:
            schedule = Schedule(state, state.stage_named(stage))
        number = schedule.next_repeat() if repeat else 0
        tickets = Tickets(project.scratch("jobs", secrets.token_hex(4)))
        handlers = {each: signal.getsignal(each) for each in FORWARDED}
        try:
            dispatch(project, ID, schedule.stage, number, tickets, os.environ)
            Job(project, tickets, 1).make_runs(range(len(schedule.runs)), "only")
        finally:
            for each, handler in handlers.items():
                signal.signal(each, handler)
        state.store_of(schedule.stage).close()
        return tickets.stopped()

    def amend(self, *options):
        return self.araflow("amend", ID, "--reason", "Second thoughts", *options)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.write(".git/info/exclude", ".calls.log\n.world.json\n")
        self.git("add", "--all")
        self.git("commit", "-qm", "Work")

    @property
    def summary(self):
        """Recomputed from the evidence, and strict JSON."""
        return json.loads(self.araflow("verdict", ID, "--json", expect=None), parse_constant=_refuse)

    @property
    def verdicts(self):
        summary = self.summary
        return summary["verdict"], summary["registered_verdict"], summary["current_verdict"]

    @property
    def report(self):
        return self.read(f"reports/{ID}.md")

    @property
    def calls(self):
        return self.read(".calls.log").splitlines() if (self.root / ".calls.log").exists() else []

    def records(self, kind="*"):
        return {path: path.read_bytes() for path in sorted(self.root.glob(f"evidence/**/{kind}-*.json"))}

    def results(self):
        return [json.loads(text) for text in self.records("result").values()]


def finish(process, expect=0):
    output, _ = process.communicate(timeout=240)
    assert process.returncode == expect, output
    return output


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def _refuse(constant):
    raise AssertionError(f"{constant} is not strict JSON")
