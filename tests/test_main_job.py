"""The translation study's `full` stage in miniature: from a download to a verdict, through Snakemake."""

import hashlib
import json
import random
import tarfile

from lab import Lab
from ruamel.yaml import YAML

STUDY = "S2-LIFT-WMT-C01"
WORDS = dict(zip(["red", "cat", "sees", "big", "dog", "runs", "home"], "红猫看大狗跑家", strict=True))


def test_the_full_stage_downloads_trains_and_reports(served, tmp_path):
    folder, address = served
    chance = random.Random(0)
    sentences = [chance.choices(list(WORDS), k=chance.randint(3, 6)) for _ in range(500)]
    sides = {"en": map(" ".join, sentences), "zh": ("".join(map(WORDS.get, words)) for words in sentences)}
    with tarfile.open(folder / "nc.tgz", "w:gz") as archive:
        for language, lines in sides.items():
            (folder / language).write_text("\n".join(lines), encoding="utf-8")
            archive.add(folder / language, f"training/news-commentary-v12.zh-en.{language}")

    lab = Lab(tmp_path)
    lab.araflow("init", "--example", "treeheap")
    prereg = YAML().load(lab.read(f"prereg/{STUDY}.yaml"))
    full = prereg["stages"]["full"]
    sha256 = hashlib.sha256((folder / "nc.tgz").read_bytes()).hexdigest()
    full["data"]["wmt17"] = {"url": f"{address}/nc.tgz", "sha256": sha256}
    full["params"].update(vocabulary=60, pairs=["all"] * 3, pieces=[1, 15], dim=8, epochs=1)
    full.update(seeds=[7, 8, 9], resources={"runs_per_job": 15})
    lab.write_plan(prereg_file=prereg)

    lab.snakemake("--config", "stage=full", target=f"reports/{STUDY}.md")
    summary = json.loads(lab.read(f"reports/{STUDY}.json"))
    assert (summary["stage"], summary["runs_done"]) == ("full", 15)
    assert {gate["result"] for gate in summary["gates"].values()} <= {"PASS", "FAIL", "INCONCLUSIVE"}
    assert summary["samples"]["flat_seq"][0]["source"] in map(" ".join, sentences)
    assert "Where READ stops" in lab.read(f"reports/{STUDY}.md")
