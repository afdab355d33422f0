"""Compiled steps. The library compiles only on a GPU, but a CPU can run the same code."""

import shutil
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F

from benchmarks.workloads import Size, lifting_model, random_pairs, tied_model
from treeheap.accel import compiling, seed_group
from treeheap.accel.loss import aligned, linear_cross_entropy
from treeheap.training.step import Recipe

SIZE = Size(pieces=40, dim=8, batch=4, shortest=1, longest=3)
PAIRS = random_pairs(SIZE, 11)  # the last batch is short
MODELS = {
    "recursive": partial(lifting_model, "lifting_recursive", SIZE),
    "tied tree": partial(tied_model, "tree", SIZE),
}
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def nothing_compiled_yet():
    yield
    compiling._compiled_classes.cache_clear()
    torch.compiler.reset()


def losses(name, compile, bf16=False):
    _, steps = seed_group.start_group([1, 2], lambda: MODELS[name]().to(DEVICE), Recipe(bf16=bf16))
    if compile:
        compiling.compile_steps(steps, PAIRS.example_batch(SIZE.batch))
    batches = list(PAIRS.fixed_batches(torch.arange(len(PAIRS)).split(SIZE.batch), SIZE.batch, DEVICE))
    with torch.compiler.set_stance("fail_on_recompile"):  # as while a CUDA graph is recorded
        return torch.stack([step(batch) for batch in batches for step in steps])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.filterwarnings("error:training without")
@pytest.mark.parametrize(("name", "bf16"), [("recursive", True), ("tied tree", False)])
def test_compiled_seeds_learn_what_uncompiled_ones_do(name, bf16, nothing_compiled_yet):
    """The tied tree has dropout, which must draw the same numbers."""
    found = (losses(name, compile, bf16) for compile in (True, False))
    torch.testing.assert_close(*found, rtol=0, atol=0.02 if bf16 else 1e-4)


@pytest.mark.slow
@pytest.mark.skipif(DEVICE.type == "cuda", reason="only a CPU's compiler is easy to hide")
def test_a_machine_with_no_compiler_trains_without_one(monkeypatch, tmp_path, nothing_compiled_yet):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("torch._inductor.config.cpp.cxx", (str(tmp_path / "no-compiler"),))
    with pytest.warns(UserWarning, match="training without torch.compile"):
        assert losses("tied tree", True).equal(losses("tied tree", False))


def test_only_a_long_stage_on_a_gpu_is_compiled():
    news, full = 8 * 2_080, 8 * 4_220
    asked = ("cuda", news), ("cuda", full), ("cpu", full)
    assert [compiling.pays(torch.device(kind), steps) for kind, steps in asked] == [False, True, False]


@pytest.mark.parametrize("classes", [41, 64])
def test_aligning_the_output_layer_changes_neither_the_loss_nor_its_gradients(classes):
    torch.manual_seed(0)
    layer, features, expected = torch.nn.Linear(5, classes), torch.randn(9, 5), torch.randint(classes, (9,))
    weight, bias = aligned(layer.weight, layer.bias)
    assert len(weight) == len(bias) == 64
    found = [
        linear_cross_entropy(features, SimpleNamespace(weight=weight, bias=bias), expected, 0),
        F.cross_entropy(layer(features), expected, ignore_index=0),
    ]
    torch.testing.assert_close(*((loss, torch.autograd.grad(loss, layer.parameters())) for loss in found))
