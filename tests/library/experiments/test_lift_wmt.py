"""The experiment as the engine calls it, on a made-up language in an archive laid out like WMT17's."""

import io
import json
import math
import random
import tarfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from ruamel.yaml import YAML
from safetensors.torch import load_file
from torch.nn.modules.module import register_module_forward_pre_hook

from araflow.project.load import load_plan
from araflow.run import Run
from treeheap.accel import seed_group
from treeheap.experiments.lift_wmt import LiftSettings, experiment
from treeheap.translation.translator import Translator

ROOT = Path(__file__).parents[3]
PREREG = YAML(typ="safe").load(ROOT / "prereg" / "S2-LIFT-WMT-C01.yaml")
WORDS = dict(
    zip(["sun", "moon", "water", "fire", "tree", "hill", "man", "horse"], "日月水火木山人马", strict=True)
)
SMALL = {
    "vocabulary": 60,
    "pairs": ["all", 30, 30],
    "pieces": [2, 7],
    "dim": 24,
    "batch": 32,
    "epochs": 4,
    "lr": 0.02,
}


def params_of(arm, changes):
    return PREREG["params"] | PREREG["stages"]["full"]["params"] | SMALL | PREREG["arms"][arm] | changes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("wmt17"), random.Random(0)
    sentences = [draw.choices(list(WORDS), k=draw.randint(3, 5)) for _ in range(700)]
    english = "".join(" ".join(words) + "\n" for words in sentences)
    chinese = "".join("".join(map(WORDS.get, words)) + "\n" for words in sentences)
    with tarfile.open(folder / "training-parallel-nc-v12.tgz", "w:gz") as archive:
        for ending, text in {"de-en.en": "other\n", "zh-en.en": english, "zh-en.zh": chinese}.items():
            member = tarfile.TarInfo(f"training/news-commentary-v12.{ending}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    (folder / "my.empty").touch()
    (folder / "my.en").write_text(english, encoding="utf-8")
    (folder / "my.zh").write_text(chinese, encoding="utf-8")
    pairs = list(zip(english.splitlines(), chinese.splitlines(), strict=True))
    (folder / "my.csv").write_text("".join(f"{en},{zh}\n" for en, zh in pairs), encoding="utf-8")
    (folder / "my.jsonl").write_text("".join(json.dumps({"en": en, "zh": zh}) + "\n" for en, zh in pairs))
    return {"wmt17": folder / "training-parallel-nc-v12.tgz"} | {
        path.name: path for path in folder.glob("my.*")
    }


@pytest.fixture(scope="module")
def run_arm(data, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")

    def run_arm(arm, seed=0, device="cpu", **changes):
        run = Run(arm, seed, tmp_path_factory.mktemp("run"), cache, data, device)
        return experiment(params_of(arm, changes), run), run

    return run_arm


@pytest.fixture(scope="module")
def recursive(run_arm):
    return run_arm("lifting_recursive")


def test_the_recursive_model_learns_from_its_source_and_a_blind_one_does_not(recursive, run_arm):
    (metrics, _), (blind, _) = recursive, run_arm("target_only")
    assert metrics["nll"] < blind["nll"] - 0.2
    assert metrics["source_shuffle"]["damage"] > 0.4
    assert blind["source_shuffle"]["damage"] == 0
    assert 0 < metrics["closure_mse"] < 1e-10
    assert sum(metrics["stop_mass"]) == pytest.approx(1)
    assert metrics["pair_break"]["damage"] == [nll - metrics["nll"] for nll in metrics["pair_break"]["nll"]]


def test_the_metrics_are_those_that_the_plan_lists(recursive):
    metrics, _ = recursive
    names = [
        dotted
        for name, value in json.loads(json.dumps(metrics, allow_nan=False)).items()
        for dotted in ([f"{name}.{key}" for key in value] if isinstance(value, dict) else [name])
    ]
    assert sorted(names) == sorted(PREREG["metrics"])


def test_the_run_gets_its_figures_samples_and_checkpoint(recursive):
    metrics, run = recursive
    curves = {curve["title"]: curve["y"] for curve in run.curves}
    assert curves["Stop mass by depth"] == metrics["stop_mass"]
    assert min(curves["Validation NLL"]) == metrics["valid_nll"]
    (heatmap,) = run.heatmaps
    assert [len(row) for row in heatmap["rows"].values()] == [1, 2, 4, len(heatmap["columns"])]
    assert "".join(heatmap["columns"]) == run.samples[0]["source"].replace(" ", "") + "</s>"
    assert sum(map(torch.numel, load_file(run.dir / "model.safetensors").values())) == metrics["parameters"]


def test_the_seed_alone_decides_the_numbers(recursive, run_arm):
    assert run_arm("lifting_recursive")[0] == recursive[0]
    assert run_arm("lifting_recursive", seed=1)[0]["nll"] != recursive[0]["nll"]


def test_the_arms_of_a_seed_share_their_batches_and_first_decoder(run_arm):
    seen = {}

    def record(module, arguments):
        if isinstance(module, Translator):
            first_weights = module.decoder.output.weight.tolist()
            seen.setdefault(type(module.encoder), [first_weights]).append(arguments[0].rows.tolist())

    with register_module_forward_pre_hook(record):
        run_arm("target_only", epochs=2)
        run_arm("flat_seq", epochs=2)
    blind, flat = seen.values()
    assert blind == flat


@pytest.mark.parametrize(
    "part",
    [
        {"format": "aligned", "source": "my.en", "target": "my.zh"},
        {"format": "csv", "data": "my.csv", "source": 1, "target": 2},
        {"format": "jsonl", "data": "my.jsonl", "source": "en", "target": "zh"},
    ],
    ids=lambda part: part["format"],
)
def test_a_users_own_files_give_the_same_result_as_the_archive(run_arm, part):
    assert run_arm("target_only", epochs=1, corpus=[part])[0] == run_arm("target_only", epochs=1)[0]


def test_divergence_is_a_result(run_arm):
    metrics, _ = run_arm("lifting_recursive", lr=1e30, epochs=1)
    assert math.isnan(metrics["nll"])
    assert not metrics["finite"]


def test_the_device_and_precision_that_were_used_are_recorded(run_arm):
    _, run = run_arm("lifting_recursive", device="cuda", precision="fp32", epochs=1)
    assert (run.device, run.precision) == ("cuda" if torch.cuda.is_available() else "cpu", "fp32")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning_rate": 0.1}, "learning_rate"),
        ({"pairs": [100_000, 30, 30]}, "needs 100,000"),
        ({"corpus": [{"format": "tsv", "data": "my.empty", "source": 1, "target": 2}]}, "no pair .*my.empty"),
        ({"pairs": [100, 30, 1]}, "at least 2 sentences"),
        ({"corpus": [{"format": "gettext", "data": "wmt71"}]}, "did you mean 'wmt17'"),
    ],
)
def test_bad_parameters_are_named(run_arm, changes, message):
    with pytest.raises(ValueError, match=message):
        run_arm("flat_seq", **changes)


@pytest.mark.parametrize("name", PREREG["stages"])
def test_every_stage_is_valid_and_reads_all_of_its_data(name):
    stage = load_plan(ROOT, "S2-LIFT-WMT-C01").stages[name]
    settings = LiftSettings(**stage.params, model="flat_seq")
    named = [
        [part.source, part.target] if part.format == "aligned" else [part.data] for part in settings.corpus
    ]
    assert [name for names in named for name in names] == list(stage.data)


@pytest.mark.parametrize("room", [0, 10**12], ids=["in turn", "as a group"])
def test_seeds_served_together_get_the_records_that_they_get_alone(run_arm, monkeypatch, tmp_path, room):
    changes = {"precision": "fp32", "epochs": 2, "pairs": [150, 30, 30], "lr": 0.005}
    alone = [run_arm("lifting_recursive", seed, **changes) for seed in (4, 5)]
    runs = [replace(run, dir=tmp_path / str(run.seed), precision=None) for _, run in alone]
    for run in runs:
        run.dir.mkdir()
    monkeypatch.setattr(seed_group, "room_for_seeds", lambda device: room)
    monkeypatch.setattr(seed_group, "start_group", groups := Mock(wraps=seed_group.start_group))
    together = list(experiment.many(params_of("lifting_recursive", changes), runs))
    assert groups.call_args.args[0] == ([4, 5] if room else [5])

    for metrics, run, (own_metrics, own_run) in zip(together, runs, alone, strict=True):
        assert (metrics, run.curves) == (own_metrics, own_run.curves)
        weights = (load_file(each.dir / "model.safetensors") for each in (run, own_run))
        torch.testing.assert_close(*weights, rtol=0, atol=0)
        assert run.precision == "fp32"
