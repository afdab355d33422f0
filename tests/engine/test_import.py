"""`araflow import`, and the commands that read results: verdict, plan and verify."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from lab import ID, Lab, claim, prereg

from araflow.store import Store

NLL = {"base": [3.125, 3.25, 3.5], "new": [3.0, 3.0625, 3.3]}
TABLE = pd.DataFrame(
    [
        {"arm": arm, "seed": seed, "nll": nll, "ok": True}
        for arm in NLL
        for seed, nll in enumerate(NLL[arm], 1)
    ]
)
CSV = TABLE.to_csv(index=False)
MLFLOW = TABLE.rename(columns={"arm": "tags.arm", "seed": "params.seed", "nll": "metrics.nll"}).assign(
    **{"metrics.ok": True, "artifact_uri": "file:///home/someone", "tags.mlflow.user": "someone"}
)
SAVED = {
    "plain.csv": CSV,
    "index.csv": TABLE.to_csv(),
    "floats.csv": TABLE.astype({"seed": float}).to_csv(index=False),
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t"),
    "european.csv": TABLE.to_csv(index=False, sep=";", decimal=","),
    "sheet.csv": "\ufeffMy results,,,\r\n,,,\r\n"
    + CSV.replace("arm,seed,nll", "Arm, Seed, NLL").replace("True", "TRUE").replace("\n", "\r\n")
    + ",,,\r\n",
    "mlflow.csv": MLFLOW.to_csv(index=False),
    "mlflow-ui.csv": TABLE.assign(User="someone").to_csv(index=False),
    "lines.jsonl": TABLE.to_json(orient="records", lines=True),
    **{
        f"{orient}.json": TABLE.to_json(orient=orient)
        for orient in ("columns", "records", "split", "index", "table")
    },
}
GATES = {"gain": {"check": "base.nll - new.nll >= 0.05"}, "ok": {"check": "new.ok"}}


def without_run(**changes):
    return {key: value for key, value in prereg(**changes).items() if key != "run"}


@pytest.fixture
def importer(tmp_path):
    return Lab.create(tmp_path / "lab", claim(gates=GATES), without_run())


def take(lab, text, *options, name="results.csv", expect=0):
    lab.write(name, text)
    return lab.araflow("import", ID, name, *options, expect=expect)


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(importer, name):
    take(importer, SAVED[name], name=name)
    summary = importer.summary
    assert summary["verdict"] == "SUPPORTED"
    assert {arm: list(each["nll"]["values"].values()) for arm, each in summary["arms"].items()} == NLL
    assert "self-reported" in summary["caveats"][0]
    assert b"someone" not in b"".join(importer.records().values())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("new,2", "nwe,2", "results.csv:6: unknown arm 'nwe'; did you mean 'new'?"),
        ("new,2", "new,7", "seed 7 is not one of the registered"),
        ("new,2", "new,1", "is also at results.csv:5"),
        ("3.0625", "", "new, seed 2: it reported no such metric"),
        ("3.0625", '"1,234"', "where a gate needs a number"),
        ("3.0625,True", '"12,000","0,1"', "where a gate needs a number"),
        ("3.0625", "3,0625", "line 6 has 5 cells"),
        ("nll,ok", "nll,nll", "'nll' is written twice"),
        ("arm,", "model,", "no line names the columns `arm` and `seed`"),
    ],
)
def test_a_bad_table_is_refused_whole(importer, old, new, message):
    assert message in take(importer, CSV.replace(old, new), expect=2)
    assert not importer.records()


def test_a_number_in_quotes_is_never_a_pass(importer):
    rows = TABLE.astype({"nll": str}).to_json(orient="records")
    assert "'nll' is \"3.125\"" in take(importer, rows, name="results.json", expect=2)


def test_importing_in_parts_twice_and_with_better_numbers(importer):
    failing = CSV.replace("3.3", "3.49")
    take(importer, "".join(failing.splitlines(keepends=True)[:-1]))
    assert importer.summary["verdict"] == "PENDING"
    assert "Imported 1 result as self-reported; 5 were on record" in take(importer, failing)
    assert "Imported 0 results" in take(importer, failing)
    take(importer, CSV)
    assert importer.summary["verdict"] == "NOT SUPPORTED"
    importer.snakemake()
    for shown in (importer.report, importer.read("reports/README.md"), importer.araflow("status")):
        assert "self-reported" in shown
    importer.araflow("verify")


def test_the_json_agrees_with_scipy(importer):
    take(importer, CSV)
    gate, gains = importer.summary["gates"]["gain"], np.subtract(NLL["base"], NLL["new"])
    assert gate["values"] == {"1": 0.125, "2": 0.1875, "3": 0.2}
    assert (gate["result"], gate["passed_seeds"], gate["n"]) == ("PASS", 3, 3)
    assert (gate["mean"], gate["sd"]) == pytest.approx((gains.mean(), scipy.stats.tstd(gains)))
    assert gate["interval"] == pytest.approx(scipy.stats.ttest_1samp(gains, 0).confidence_interval())


def test_a_failed_validity_gate_outranks_a_refutation(importer):
    gates = {"gain": {"check": "new.nll < 0"}, "ok": {"check": "not new.ok", "validity": True}}
    importer.write_plan(claim(gates=gates, conclusions={"main": ["gain"], "later": []}))
    take(importer, CSV)
    importer.araflow("verdict", ID, expect=1)
    assert [each["verdict"] for each in importer.summary["conclusions"].values()] == ["INVALID", "OPEN"]


def test_latex_has_a_macro_for_each_number(importer):
    importer.write_plan(claim(gates=GATES | {"50% & #1": {"check": "new.nll * 1e-9 > 0"}}))
    take(importer, CSV)
    latex = importer.araflow("verdict", ID, "--format", "latex")
    assert rf"\araflowdefine{{{ID}}}{{gates.gain.mean}}{{\ensuremath{{0.1708}}}}" in latex
    assert r"\ensuremath{3.121\times10^{-9}}" in latex
    assert r"50\% \& \#1" in latex
    used, defined = (
        set(re.findall(rf"\\{macro}{{{ID}}}{{(.*?)}}", latex)) for macro in ("araflow", "araflowdefine")
    )
    assert used
    assert used <= defined
    if shutil.which("pdflatex"):
        importer.write("numbers.tex", latex)
        body = "".join(rf"\araflow{{{ID}}}{{{key}}}\par " for key in sorted(defined))
        importer.write(
            "paper.tex",
            rf"\documentclass{{article}}\input{{numbers}}\begin{{document}}{body}\end{{document}}",
        )
        subprocess.run(
            ["pdflatex", "-halt-on-error", "paper"], cwd=importer.root, check=True, capture_output=True
        )


def test_plan_agrees_with_the_noncentral_t(importer):
    pilot, n, effect = range(100, 160), 8, 0.8
    gates = {name: {"check": "base.nll - new.nll >= 0", "seeds": "interval"} for name in ("gain", "twin")}
    stages = {"pilot": {"seeds": list(pilot)}, "full": {"seeds": list(range(n))}}
    importer.write_plan(claim(gates=gates), without_run(stages=stages))
    assert "needs a complete lower stage" in importer.araflow("plan", ID, expect=2)
    chance = np.random.default_rng(0)
    shared, gains = (
        chance.normal(0, 50, len(pilot)),
        scipy.stats.zscore(chance.normal(size=len(pilot)), ddof=1) + effect,
    )
    rows = [{"arm": "new", "seed": seed, "nll": nll} for seed, nll in zip(pilot, shared, strict=True)]
    rows += [
        {"arm": "base", "seed": seed, "nll": nll} for seed, nll in zip(pilot, shared + gains, strict=True)
    ]
    take(importer, json.dumps(rows), "--stage", "pilot", name="pilot.json")

    output = importer.araflow("plan", ID)
    power = scipy.stats.nct.sf(scipy.stats.t.ppf(0.975, n - 1), n - 1, effect * n**0.5)
    percent, seeds = map(int, re.search(r"gain +interval +(\d+)% +(\d+)", output).groups())
    assert percent / 100 == pytest.approx(power, abs=0.07)
    assert seeds in (16, 20)  # 15 if the effect were known exactly
    assert re.search(rf"all gates +{percent}%", output)  # the two gates always pass together


def test_verify_finds_stale_reports(supported):
    supported.araflow("verify")
    for name, old, new in (
        (f"reports/{ID}.md", "3/3", "4/3"),
        (f"reports/{ID}.json", '"round": 1', '"round": 2'),
        (f"reports/{ID}/gates.svg", "PASS", "GOOD"),
        ("reports/README.md", "3 seeds", "9 seeds"),
    ):
        supported.edit(name, old, new)
        assert f"{name} is stale" in supported.araflow("verify", expect=1)
    supported.snakemake()
    supported.araflow("verify")


def test_verify_reads_each_claim_once(supported, monkeypatch):
    other = "AFTER-C01"  # it comes before the claim that it depends on
    supported.write_plan(claim(id=other, depends_on=[ID]), prereg(claim=other, run=None))
    supported.snakemake(target=None)
    read, claims = Store.read, []

    def noting(store):
        claims.extend([] if store.rehearsal else [store.claim])
        return read(store)

    monkeypatch.setattr(Store, "read", noting)
    supported.araflow("verify")
    assert claims == [other, ID]


def test_verify_finds_evidence_that_a_commit_removed(refuted):
    refuted.commit()
    for folder in ("evidence", "reports"):
        shutil.rmtree(refuted.root / folder)
    refuted.commit()
    assert "git has this record, but it has been removed" in refuted.araflow("verify", expect=1)


def test_a_corrected_row_that_fails_counts(importer):
    take(importer, CSV)
    take(importer, "arm,seed,nll,ok\nnew,3,3.3,false\n")
    assert importer.summary["verdict"] == "NOT SUPPORTED"
    assert "Imported 5 results" in take(importer, CSV.replace("3.3,True", "3.3,False"))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("status", "KILLED", "no result"), ("params.nll", 9, "the plan says 3.0")],
)
def test_rows_that_contradict_the_plan(importer, column, value, message):
    assert message in take(importer, MLFLOW.assign(**{column: value}).to_csv(), expect=2)


def test_semicolons_with_both_kinds_of_separator_are_not_guessed_at(importer):
    assert "needs a number" in take(
        importer, "arm;seed;nll;ok\nbase;1;12.000;true\nnew;1;3,125;true\n", expect=2
    )


def test_a_near_miss_is_shown_with_enough_digits(importer):
    importer.write_plan(claim(gates={"exact": {"check": "new.nll >= 0.99999"}}))
    take(importer, TABLE.assign(nll=0.99998).to_csv())
    assert "must be >= 0.99999; its mean is 0.99998" in importer.araflow("verdict", ID, expect=1)
