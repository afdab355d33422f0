"""What `araflow verdict` says of results that are known."""

import json

import jsonschema
import numpy as np
import pytest
import scipy.stats
from imported import CSV, NLL, TABLE, take
from lab import ID, claim

from araflow.report.formats.json_report import as_json
from araflow.report.model.claim import Summary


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


def test_a_near_miss_is_shown_with_enough_digits(importer):
    importer.write_plan(claim(gates={"exact": {"check": "new.nll >= 0.99999"}}))
    take(importer, TABLE.assign(nll=0.99998).to_csv())
    assert "must be >= 0.99999; its mean is 0.99998" in importer.araflow("verdict", ID, expect=1)


def test_a_gate_that_its_control_lowered_is_not_said_to_miss_its_threshold(importer):
    gate = {"check": "new.nll < 3.45", "seeds": "2/3", "control": {"new": "base"}}
    importer.write_plan(claim(gates={"low": gate}))
    take(importer, TABLE.assign(nll=[3.1, 3.2, 3.5] * 2).to_csv())
    found = importer.summary["gates"]["low"]
    assert (found["result"], found["by_rule"]) == ("INCONCLUSIVE", "PASS")
    assert "INCONCLUSIVE: the check shows nothing" in importer.araflow("verdict", ID, expect=1)


def test_the_json_follows_the_schema_of_the_summary_and_reads_back(importer):
    take(importer, CSV)
    text = importer.araflow("verdict", ID, "--json")
    jsonschema.validate(json.loads(text), Summary.model_json_schema(mode="serialization"))
    assert as_json(Summary.model_validate_json(text)) == text
