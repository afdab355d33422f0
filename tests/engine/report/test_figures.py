"""The figures of a report."""

import re
from xml.etree import ElementTree

import pytest
from imported import take, without_run
from lab import ANY, ID, claim, one_arm, prereg

from araflow.report.figures import Figure
from araflow.report.gates_figure import draw_gates

PLOTTING = """\
def experiment(params, run):
    run.plot("plain", ["a", "b", "c"], [1, 10, 100])
    for kind in ("line", "points", "bars"):
        run.plot(kind, ["a", "b", "c"], [1, 10, 100], kind=kind, log_y=True)
    run.plot("zeros", ["a", "b"], [0, 0], log_y=True)
    return {"nll": 1}
"""
SOME_ARMS = """\
def experiment(params, run):
    run.plot("all", [1, 2], [1, 2])
    for series in ("train", "test"):
        run.plot("series", [1, 2], [1, 2], series=series)
    if run.arm == "new":
        run.plot("one", ["a"], [1], kind="bars")
    return {"nll": 1}
"""


def legend(svg):
    """The colour beside each label."""
    (box,) = (g for g in ElementTree.fromstring(svg).iterfind(".//{*}g") if g.get("id") == "legend_1")
    colours = (re.search("#[0-9a-f]{6}", each.get("style"))[0] for each in box.iterfind("{*}g/{*}path"))
    return dict(zip((each.text for each in box.iterfind(".//{*}text")), colours, strict=True))


def test_an_arm_has_one_colour_in_all_figures(lab):
    lab.write("study.py", SOME_ARMS)
    lab.write_plan(prereg_file=prereg(run={"python": "study:experiment"}, seeds=[1]))
    lab.run()
    lab.araflow("job", "finish", lab.root / ".finished", ID)
    every, series, one = (legend(lab.read(f"reports/{ID}/{n}.svg")) for n in ("1-all", "2-series", "3-one"))
    assert every["new"] == series["new, train"] == one["new"] != every["base"]
    assert len(set(series.values())) == 4


def y_ticks(svg):
    """The height of each label on the y axis."""
    ticks = (
        g for g in ElementTree.fromstring(svg).iterfind(".//{*}g") if g.get("id", "").startswith("ytick")
    )
    return {label.text: float(label.get("y")) for tick in ticks for label in tick.iterfind(".//{*}text")}


def test_a_plot_may_ask_for_a_logarithmic_axis(lab):
    lab.write("study.py", PLOTTING)
    lab.write_plan(ANY, one_arm({"python": "study:experiment"}))
    lab.snakemake()
    (result,) = lab.results()
    assert [curve.get("log_y") for curve in result["curves"]] == [None, True, True, True, True]
    for name in ("2-line", "3-points", "4-bars"):
        at = y_ticks(lab.read(f"reports/{ID}/{name}.svg"))
        assert at["1"] - at["10"] == pytest.approx(at["10"] - at["100"])
    at = y_ticks(lab.read(f"reports/{ID}/1-plain.svg"))
    assert at["0"] - at["20"] == pytest.approx(at["80"] - at["100"])
    assert "0.00" in y_ticks(lab.read(f"reports/{ID}/5-zeros.svg"))  # nothing would show on a logarithmic one
    lab.araflow("verify")


@pytest.mark.parametrize(
    ("values", "threshold"),
    [([0.02, 0.3, 0.11], 0.05), ([1e9 + 0.25, 1e9 + 0.5], 1e9 + 0.3), ([-4e-12, 3e-12], 0), ([7, 7], 7)],
)
def test_each_dot_of_a_gate_lies_where_the_axis_says(values, threshold):
    svg = strip_of(values, threshold)
    labels = [each for each in svg.iterfind("{*}g/{*}text") if each.get("text-anchor")]
    (a, at_a), *_, (b, at_b) = [(float(each.text.replace(",", "")), float(each.get("x"))) for each in labels]
    assert len({each.text for each in labels}) == len(labels)

    def place(value):
        return pytest.approx(at_a + (value - a) / (b - a) * (at_b - at_a), abs=0.05)

    passing = [float(each.get("cx")) for each in svg.iterfind(".//{*}circle")]
    assert passing == [place(value) for value in sorted(values) if value >= threshold]
    assert len(svg.findall(".//{*}path")) == sum(value < threshold for value in values)
    assert float(svg.find("{*}g/{*}rect").get("x")) == place(threshold)


@pytest.mark.parametrize("values", [[-1.7e308, 1.7e308], [1.7e308], [5e-324], [0]])
def test_extreme_values_stay_within_the_figure(values):
    dots = strip_of(values, min(values)).findall(".//{*}circle")
    assert len(dots) == len(values)
    assert all(0 < float(each.get("cx")) < 612 for each in dots)


def test_a_users_text_stays_text_in_the_figure_of_the_gates():
    svg = strip_of([1], 0, gate="<b>&amp; ]]> \x1b\uffff")
    assert svg.find("{*}g/{*}text").text == "<b>&amp; ]]> \ufffd\ufffd: FAIL"


def strip_of(values, threshold, gate="g"):
    strip = {"gate": gate, "result": "FAIL", "passes": False, "shows": "Dots: seeds", "interval": None}
    strip |= {"quantity": "a.x", "operator": ">=", "threshold": threshold}
    content = {"strips": [strip | {"dots": [(value, value >= threshold) for value in values]}]}
    return ElementTree.fromstring(draw_gates(Figure("gates", "Gates", "gates.svg", content)))


def test_the_dot_of_a_task_has_its_interval(importer):
    gates = {"gain": {"check": "base.nll - new.nll >= 0.05", "seeds": "interval", "tasks": "every"}}
    importer.write_plan(claim(gates=gates), without_run(tasks=["x", "y"]))
    gains = {"x": [0.06, 0.2, 0.1], "y": [1.0, 1.01, 1.02]}
    rows = [
        f"{task},base,{seed},{gain}\n{task},new,{seed},0\n"
        for task in gains
        for seed, gain in enumerate(gains[task], 1)
    ]
    take(importer, "task,arm,seed,nll\n" + "".join(rows))
    importer.araflow("job", "finish", importer.root / ".finished", ID)
    svg = ElementTree.fromstring(importer.read(f"reports/{ID}/gates.svg"))
    threshold = float(svg.find("{*}g/{*}rect").get("x"))
    bars = [
        (float(each.get("x1")), float(each.get("x2"))) for each in svg.iterfind(".//{*}line[@stroke-width]")
    ]
    assert [(low < threshold, high > threshold) for low, high in bars] == [(True, True), (False, True)]
