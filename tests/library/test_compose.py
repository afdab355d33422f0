"""Composers, against the heap algebra and against sums that are written out."""

import pytest
import torch
from torch.nn.functional import normalize

from treeheap import algebra
from treeheap.compose import Composer, Contrast, Examples, HeapComposer, LinearComposer, MlpComposer
from treeheap.training.step import Recipe, Step

DIM, NODES, DECAY = 6, 7, 0.5


@pytest.fixture
def examples():
    torch.manual_seed(0)
    return Examples(normalize(torch.randn(5, 2, DIM), dim=-1), normalize(torch.randn(5, DIM)))


def scrambled_heap():
    composer = HeapComposer(DIM, 4, 0.0, NODES, DECAY)
    for parameter in composer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return composer


def test_a_heap_holds_each_value_in_the_shares_of_its_address(examples):
    composer = scrambled_heap()
    shares, values = composer.word_logits(examples.pairs).softmax(-1), composer.values(examples.pairs)
    expected = torch.einsum("bwn,bwd->bnd", shares, values)
    torch.testing.assert_close(composer.heap_of_pairs(examples.pairs), expected)
    torch.testing.assert_close(
        composer.heap_of_definitions(examples.definitions).sum(1), examples.definitions
    )


def test_the_losses_are_those_of_the_heap_distance(examples):
    composer = scrambled_heap()
    written, wanted = (
        heap / algebra.norm(heap, DECAY)[:, None, None]
        for heap in (
            composer.heap_of_pairs(examples.pairs),
            composer.heap_of_definitions(examples.definitions),
        )
    )
    torch.testing.assert_close(composer.losses(examples), algebra.loss(written[:, None], wanted, DECAY))


def test_with_even_addresses_the_heap_is_the_mlp(examples):
    heap, mlp = scrambled_heap(), MlpComposer(DIM, 4, 0.0)
    mlp.load_state_dict({name: heap.state_dict()[name] for name in mlp.state_dict()})
    assert not torch.allclose(heap.losses(examples), mlp.losses(examples), atol=0.01)
    for parameter in [*heap.word_addresses.parameters(), *heap.definition_address.parameters()]:
        torch.nn.init.zeros_(parameter)
    torch.testing.assert_close(heap.losses(examples), mlp.losses(examples))


@pytest.mark.parametrize("build", [lambda: LinearComposer(DIM), lambda: MlpComposer(DIM, 4, 0.5)])
def test_the_rivals_start_as_the_sum(build, examples):
    torch.testing.assert_close(build().compose(examples.pairs), examples.pairs[:, 0] + examples.pairs[:, 1])


def test_ranks_count_ties_and_nans_against_a_pair():
    x, y, z = torch.eye(3)
    pairs = torch.stack([torch.stack(each) for each in [(x, x), (x, y), (x, y / 2)]])
    assert Composer().ranks(Examples(pairs, torch.eye(3))).tolist() == [1, 2, 3]
    assert Composer().ranks(Examples(pairs * torch.nan, torch.stack([x, y, z]))).tolist() == [3, 3, 3]


def test_the_contrast_is_a_cross_entropy_of_cosines(examples):
    cosines = torch.cosine_similarity(examples.pairs.sum(1)[:, None], examples.definitions, dim=-1)
    expected = torch.nn.functional.cross_entropy(cosines / 0.1, torch.arange(5))
    torch.testing.assert_close(Contrast(Composer(), 0.1, 0.0)(examples), expected)


@pytest.mark.parametrize("learned", [True, False])
def test_training_moves_only_learned_addresses(learned, examples):
    composer = HeapComposer(DIM, 4, 0.0, NODES, DECAY, learn_addresses=learned)
    layers = composer.word_addresses, composer.definition_address
    before = [layer.weight.clone() for layer in layers]
    Step(Contrast(composer, 0.1, 0.0), Recipe(weight_decay=0))(examples)
    for layer, weight in zip(layers, before, strict=True):
        assert torch.equal(layer.weight, weight) != learned
        assert (layer.sharpness.item() == 1) == learned
