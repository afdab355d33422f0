"""A command with nothing to do takes over the last one's verdict only while all its grounds still hold."""

import json
import shutil

import pytest
from lab import ID, Lab, claim, prereg

from araflow.pipeline import settled
from araflow.project.paths import Project
from araflow.project.restore import restore_records

OTHER = "OTHER"


@pytest.fixture(scope="module")
def _noted(tmp_path_factory):
    """A refuted claim with data, a rehearsal and a claim that it depends on, all committed."""
    lab = Lab.create(tmp_path_factory.mktemp("noted"))
    stages = {"trial": {"rehearsal": True, "seeds": [9]}, "main": {}}
    lab.write("table.txt", "1")
    lab.write_plan(claim(id=OTHER), prereg(claim=OTHER))
    plan = prereg(0.02, stages=stages, default_stage="main", data={"table": {"path": "table.txt"}})
    lab.write_plan(claim(depends_on=[OTHER]), plan)
    lab.run("main")
    lab.araflow("job", "finish", lab.root / ".finished", ID)
    lab.commit()
    return lab


@pytest.fixture
def noted(_noted, tmp_path):
    return _noted.copy(tmp_path / "noted")


def taken_over(lab, **question):
    project = Project(lab.root)
    return settled.Settled(project, settled.Question(**question)).lines([ID], restore_records(project).files)


def a_result(lab):
    return next(iter(lab.records("result")))


def forge_the_note(lab):
    (path,) = lab.root.glob(".araflow/settled/*")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"lines": ["from the note"]}))


def lose_for_good(lab):
    """The last record, which no other names as its parent."""
    shutil.rmtree(lab.root / ".git")
    shutil.rmtree(lab.root / ".araflow/second-copy", ignore_errors=True)
    next(iter(lab.records("close"))).unlink()


CHANGES = {
    "gate": lambda lab: lab.edit(f"claims/{ID}.yaml", ">= 0.05", ">= 0.01"),
    "wording": lambda lab: lab.edit(f"claims/{ID}.yaml", "gain:", "gain:\n    says: It is better"),
    "prereg": lambda lab: lab.edit(f"prereg/{ID}.yaml", "default_stage: main", "default_stage: trial"),
    "broken plan": lambda lab: lab.write(f"prereg/{ID}.yaml", "arms: ["),
    "other claim": lambda lab: lab.edit(f"claims/{OTHER}.yaml", "lowers", "raises"),
    "new claim": lambda lab: lab.write_plan(claim(id="NEW"), prereg(claim="NEW")),
    "code": lambda lab: lab.edit("train.py", "BONUS = 0.0", "BONUS = 0.1"),
    "data": lambda lab: lab.write("table.txt", "2"),
    "data removed": lambda lab: (lab.root / "table.txt").unlink(),
    "record altered": lambda lab: a_result(lab).write_text(
        a_result(lab).read_text().replace("2.", "1.", 1) + " "
    ),
    "record removed": lambda lab: a_result(lab).unlink(),
    "record lost": lose_for_good,
    "stray file": lambda lab: lab.write(f"evidence/{ID}/main/notes.json", "{}"),
    "record added": lambda lab: lab.amend("--fresh-seeds"),
    "other claim's record": lambda lab: lab.araflow("register", OTHER),
    "rehearsal": lambda lab: lab.run("trial"),
    "report": lambda lab: lab.edit(f"reports/{ID}.md", "NOT SUPPORTED", "SUPPORTED"),
    "JSON": lambda lab: lab.edit(f"reports/{ID}.json", "NOT SUPPORTED", "SUPPORTED"),
    "figure": lambda lab: (lab.root / f"reports/{ID}/gates.svg").unlink(),
    "index": lambda lab: lab.edit("reports/README.md", "NOT SUPPORTED", "SUPPORTED"),
    "damaged note": lambda lab: next(lab.root.glob(".araflow/settled/*")).write_text("{"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen(noted, change):
    assert taken_over(noted)[0].startswith(f"{ID}: NOT SUPPORTED")
    CHANGES[change](noted)
    assert taken_over(noted) is None


def test_another_question_or_engine_is_not_answered_from_the_note(noted, tmp_path, monkeypatch):
    assert taken_over(noted, settings={"repeat": True}) is None
    assert taken_over(noted, settings={"stage": "trial"}) is None
    assert taken_over(noted, index=False) is None
    engine = shutil.copytree(settled.ENGINE, tmp_path / "engine", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(settled, "ENGINE", engine)
    assert taken_over(noted)
    (engine / "judging/gates.py").write_text("# a later version")
    assert taken_over(noted) is None


def test_what_changes_nothing_keeps_the_note(noted):
    noted.edit("train.py", "BONUS = 0.0", "BONUS = 0.0  # none")
    noted.write("unrelated.py", "")
    a_result(noted).unlink()
    noted.git("checkout", "evidence")
    assert taken_over(noted)


def test_records_that_git_brings_in_are_seen(noted):
    noted.git("checkout", "-qb", "side")
    noted.araflow("register", OTHER)
    noted.commit()
    noted.git("checkout", "-q", "main")
    shutil.rmtree(noted.root / ".git/araflow")  # as if the branch were someone else's
    assert taken_over(noted)
    noted.git("merge", "-q", "side")
    assert taken_over(noted) is None


def test_nothing_is_noted_while_a_run_is_missing(lab):
    lab.araflow("job", "finish", lab.root / ".finished", ID)
    assert taken_over(lab) is None


def test_only_snakemake_uses_the_note(noted):
    forge_the_note(noted)
    assert "from the note" in noted.snakemake()
    assert noted.summary["verdict"] == "NOT SUPPORTED"
    assert "from the note" not in noted.araflow("verdict", ID, expect=1) + noted.araflow("verify")


@pytest.mark.slow
def test_snakemake_does_its_work_after_a_change(noted):
    forge_the_note(noted)
    report = noted.report
    CHANGES["report"](noted)
    assert "from the note" not in noted.snakemake()
    assert noted.report == report
    CHANGES["code"](noted)
    for _ in range(2):  # the second time from the note
        assert "6 runs of stage main will not be made again" in noted.snakemake()
    noted.snakemake("--config", "repeat=true")
    assert len(noted.calls) == 12
