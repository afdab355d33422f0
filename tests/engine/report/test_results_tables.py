"""The results table: which runs it shows, its digits, and that all formats agree."""

import json
import random
import re
from statistics import mean, stdev

import jsonschema
import pytest
from imported import CSV, NLL, take, without_run
from lab import ID, claim, prereg
from scipy import stats

from araflow.report.digits import column_format


def table(lab, key="main"):
    return next(each for each in lab.summary["tables"] if each["key"] == key)


def column(found, at=0):
    return {arm: tuple(cells[at].values()) for arm, cells in found["rows"].items()}


def test_the_default_table_has_what_gates_compare_and_comes_before_the_formulas(importer):
    take(importer, CSV)
    found = table(importer)
    assert found["columns"] == ["nll"]
    assert column(found) == {
        arm: (f"{mean(values):.2f}", f"{stdev(values):.2f}", arm == "new") for arm, values in NLL.items()
    }
    assert "standard deviation over 3 seeds" in found["caption"]
    importer.araflow("job", "finish", importer.root / ".finished", ID)
    places = [importer.report.index(text) for text in ("| new | **3.12** ± 0.16 |", "gates.svg", ">= 0.05")]
    assert places == sorted(places)
    latex = importer.araflow("verdict", ID, "--format", "latex")
    assert r"new & $\mathbf{3.12} \pm 0.16$ \\" in latex
    jsonschema.validate(importer.summary, json.loads(importer.read("schemas/report.json")))


def test_tables_have_their_names_as_headings_if_there_are_several(importer):
    take(importer, CSV)
    importer.araflow("job", "finish", importer.root / ".finished", ID)
    assert "### main" not in importer.report
    importer.edit(f"claims/{ID}.yaml", "gates:", "tables: {main: {}, audit: {percent: true}}\ngates:")
    importer.araflow("job", "finish", importer.root / ".finished", ID)
    results = importer.report.partition("\n## Results\n")[2].partition("\n## ")[0]
    assert re.findall(r"### (\w+)\n\nEach arm( in percent)?", results) == [
        ("main", ""),
        ("audit", " in percent"),
    ]


def test_tables_may_be_edited_after_the_freeze(supported):
    before = supported.records()
    supported.write_plan(
        claim(tables={"mine": {"metrics": ["nll"], "best": "max", "percent": True, "digits": 1}})
    )
    supported.run()
    base = supported.summary["arms"]["base"]["nll"]
    assert column(table(supported, "mine"))["base"] == (
        f"{100 * base['mean']:.1f}",
        f"{100 * base['sd']:.1f}",
        True,
    )
    assert supported.records("registration") == {
        path: text for path, text in before.items() if path.name.startswith("registration")
    }


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"gates": {}}, "may not be gates"),
        ({"a": {"metrics": ["nl"]}}, "'nll'"),
        ({"a": {"metrics": ["nll"], "best": {"acc": "max"}}}, "'acc'"),
    ],
)
def test_check_refuses_a_table_that_cannot_be_made(lab, tables, message):
    lab.write_plan(claim(tables=tables), prereg(metrics=["nll"]))
    assert message in lab.araflow("check", expect=2)


def test_after_a_mend_the_table_has_the_new_numbers_and_those_of_the_verdict(refuted):
    old = column(table(refuted))
    refuted.edit("train.py", "BONUS = 0.0", "BONUS = 0.5")
    refuted.run(repeat=True)
    assert column(table(refuted, "verdict.main")) == old
    assert float(column(table(refuted))["new"][0]) == pytest.approx(float(old["new"][0]) - 0.5, abs=0.011)
    assert "the verdict rests on others" in table(refuted)["caption"]


def test_added_seeds_are_in_the_table(refuted):
    refuted.world({"new 9": {"luck": 1}})
    refuted.write_plan(claim(gates={"gain": {"check": "base.nll - new.nll >= 0.05", "seeds": "mean"}}))
    refuted.write_plan(prereg_file=prereg(0.02, seeds=[1, 2, 3, 9]))
    refuted.amend()
    refuted.run()
    assert table(refuted, "main.seeds")["columns"] == ["1", "2", "3", "9"]
    assert table(refuted, "verdict.main.seeds")["columns"] == ["1", "2", "3"]


def test_each_task_is_a_column_and_no_seed_is_dropped(importer):
    tasks = {"x": {"metric": "acc"}, "y": {"metric": "f1"}}
    gates = {"gain": {"check": "new[task.metric] > base[task.metric]"}}
    importer.write_plan(claim(gates=gates), without_run(tasks=tasks))
    rows = [
        f"{task},{arm},{seed},{'nan' if (arm, seed) == ('base', 2) else seed / 10},{seed}"
        for task in tasks
        for arm in NLL
        for seed in (1, 2, 3)
    ]
    take(importer, "\n".join(["task,arm,seed,acc,f1", *rows, ""]))
    found = table(importer)
    assert found["columns"] == ["x", "y", "Mean"]
    assert [[cell["mean"] for cell in cells] for cells in found["rows"].values()] == [
        ["not finite", "2.0", "not finite"],
        ["0.20", "2.0", "1.10"],
    ]


def test_fixed_models_get_the_interval_over_their_items(importer):
    importer.write_plan(prereg_file={"claim": ID, "arms": {"base": {}, "new": {}}})
    importer.write_plan(claim(), rule=None)
    rows = [f"{arm},{item},{nll}" for arm in NLL for item, nll in enumerate(NLL[arm])]
    take(importer, "\n".join(["arm,question,nll", *rows, ""]), "--column", "item=question")
    half = stats.t.ppf(0.975, 2) * stats.sem(NLL["base"])
    assert column(table(importer))["base"] == (f"{mean(NLL['base']):.2f}", f"{half:.2f}", False)
    assert "95% interval over items" in table(importer)["caption"]


def test_a_column_keeps_the_mean_to_within_its_noise_at_any_scale():
    draw = random.Random(0)
    for _ in range(500):
        scale = 10.0 ** draw.randint(-20, 20)
        means, spread = [draw.gauss(0, scale) for _ in range(3)], scale * 10 ** draw.uniform(-4, 0)
        texts = list(map(column_format(means, [spread] * 3, None), means))
        assert [float(text.replace(",", "")) for text in texts] == pytest.approx(means, abs=spread / 19)
        assert len({len(re.sub(r"^[^.]*", "", text)) for text in texts}) == 1
        assert max(map(len, texts)) <= 15


def test_a_task_with_the_name_of_its_metric_is_in_one_table(importer):
    importer.write_plan(prereg_file=without_run(tasks=["nll", "other"]), claim_file=claim())
    rows = [
        f"{task},{arm},{at},{x}"
        for task in ("nll", "other")
        for arm in NLL
        for at, x in enumerate(NLL[arm], 1)
    ]
    take(importer, "\n".join(["task,arm,seed,nll", *rows, ""]))
    assert (table(importer)["columns"][0], table(importer)["metric"]) == ("nll", "nll")
