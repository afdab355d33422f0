"""What makes two runs the same: which files are code, and what of the plan a run depends on."""

import random

import pytest
from lab import ID, claim, prereg

from araflow.canonical import plan_digest
from araflow.code import find_code
from araflow.errors import InputError
from araflow.load import load_plan
from araflow.project import Project
from araflow.setups import setups

FILES = {
    "run.sh": 'python "$HERE/fit.py" "$@" > fit.log',
    "fit.py": "import numpy\nfrom model import net\n",
    "model/__init__.py": "",
    "model/net.py": "from . import layers\n",
    "model/layers.py": "",
    "model/unused.py": "",
    "hydra_fit.py": "@hydra.main(config_path='conf')\ndef main(): ...",
    "stray.py": "import sys; sys.path.append('lib'); import helper",
    "lib/helper.py": "",
    "plugins/load.py": "import importlib; importlib.import_module(NAME)",
    "plugins/one.py": "",
    "conf/base.yaml": "",
    "conf/1.yaml": "",
    "fit.log": "",
    "metrics.json": "",
}
FIT = {"fit.py", "model/__init__.py", "model/net.py", "model/layers.py"}
CONF = {"conf/base.yaml", "conf/1.yaml"}


@pytest.mark.parametrize(
    ("run", "more", "expected"),
    [
        ({"command": "python fit.py {out}"}, {}, FIT),
        ({"command": "python -m fit --to=metrics.json", "result": "metrics.json"}, {}, FIT),
        ({"command": "bash run.sh {out}"}, {}, FIT | {"run.sh"}),
        ({"command": "python hydra_fit.py {out}"}, {}, CONF | {"hydra_fit.py"}),
        ({"command": "python stray.py {out}"}, {}, {"stray.py", "lib/helper.py"}),
        ({"command": "python plugins/load.py {out}"}, {}, {"plugins/load.py", "plugins/one.py"}),
        ({"command": "fit --config-dir conf {out}"}, {}, CONF),
        ({"command": "fit conf/{seed}.yaml {out}"}, {}, CONF),
        ({"command": "fit @conf/base.yaml {out}", "env": {"SET": "conf/1.yaml"}}, {}, CONF),
        ({"command": "fit {out}"}, {"code": ["conf/*"]}, CONF),
        ({"python": "fit:main"}, {"params": {"set": "conf/1.yaml", "log": "fit.log"}}, FIT | {"conf/1.yaml"}),
        ({"command": "python fti.py {out}"}, {}, "there is no file fti.py"),
        ({"python": "fti:main"}, {}, "there is no module 'fti'"),
        ({"command": "fit {out}"}, {"code": ["cnof/*"]}, "matches no file"),
    ],
)
def test_the_files_that_count_as_code(lab, run, more, expected):
    for name, text in FILES.items():
        lab.write(name, text)
    lab.write_plan(prereg_file=prereg(run=run, arms={"base": {}, "new": {}}, **more))
    arguments = Project(lab.root), load_plan(lab.root, ID), "main"
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            find_code(*arguments)
    else:
        assert set(find_code(*arguments).digests) == expected


def test_the_order_of_keys_changes_no_run(lab):
    chance = random.Random(0)

    def shuffled(value, key=None):
        if not isinstance(value, dict):
            return value
        keys = list(value) if key == "stages" else chance.sample(list(value), len(value))
        return {key: shuffled(value[key], key) for key in keys}

    tune = {"grid": {"lr": [1, 2], "decay": [3, 4]}, "min": "nll"}
    written = prereg(
        run={"python": "study:run", "env": {"A": 1, "B": 2}},
        params={"optimiser": {"name": "sgd", "momentum": 0.9}, "epochs": 1},
        data={"a": {"path": "a"}, "b": {"path": "b"}},
        stages={"search": {"seeds": [9], "tune": tune}, "main": {}},
    )
    seen = set()
    for _ in range(10):
        lab.write_plan(shuffled(claim()), shuffled(written))
        plan = load_plan(lab.root, ID)
        seen.add(
            (plan_digest(plan), frozenset(each.digest for name in plan.stages for each in setups(plan, name)))
        )
    assert len(seen) == 1
