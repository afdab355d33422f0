"""The weighted space, soft writes, descent and relaxation, against sums written out and closed forms."""

import pytest
import torch

from treeheap import algebra, relaxation
from treeheap.descent import Adam, descend

DECAY = 0.5
WEIGHTS = torch.tensor([1, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25], dtype=torch.float64)


def normal(seed, *shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("seed", range(5))
def test_measures_are_euclidean_ones_of_the_rescaled_heap(seed):
    a, b = normal(seed, 2, 4, 7, 3)
    u, v = ((WEIGHTS.sqrt()[:, None] * heap).flatten(1) for heap in (a, b))
    torch.testing.assert_close(algebra.inner(a, b, DECAY), (u * v).sum(1))
    torch.testing.assert_close(algebra.distance(a, b, DECAY), (u - v).norm(dim=1))
    torch.testing.assert_close(algebra.cosine(a, b, DECAY), torch.cosine_similarity(u, v))
    torch.testing.assert_close(algebra.loss(a, b, DECAY), (u - v).square().sum(1) / 2)


def test_the_zero_heap_has_cosine_zero_and_finite_gradients():
    zero = torch.zeros(7, 3, dtype=torch.float64, requires_grad=True)
    cosine = algebra.cosine(zero, normal(0, 7, 3), DECAY)
    assert cosine == 0
    assert torch.autograd.grad(cosine + algebra.norm(zero, DECAY), zero)[0].isfinite().all()


def test_a_soft_write_adds_the_value_once_in_all():
    heap, value = normal(0, 4, 7, 3), normal(1, 4, 3)
    torch.testing.assert_close((algebra.soft_write(heap, value, normal(2, 4, 7)) - heap).sum(1), value)


def test_the_closed_form_gradient_of_a_write_is_autograds():
    heap, target = normal(0, 2, 4, 7, 3)
    value, logits = normal(1, 4, 3), normal(2, 4, 7).requires_grad_()
    algebra.loss(algebra.soft_write(heap, value, logits), target, DECAY).sum().backward()
    torch.testing.assert_close(algebra.soft_write_gradient(heap, value, logits, target, DECAY), logits.grad)


@pytest.mark.parametrize(
    ("a", "b", "decay", "message"),
    [
        (torch.ones(7, 2), torch.ones(1, 2), 0.5, "heaps differ"),
        (torch.ones(6, 2), torch.ones(6, 2), 0.5, "complete heap"),
        (torch.ones(7, 2), torch.ones(7, 2), 0, "decay must be positive"),
        (torch.ones(7, 2).long(), torch.ones(7, 2).long(), 0.5, "expected floats"),
    ],
)
def test_bad_heaps_are_refused(a, b, decay, message):
    with pytest.raises(ValueError, match=message):
        algebra.distance(a, b, decay)


def test_descent_on_a_parabola_shrinks_geometrically_and_is_differentiable():
    start = normal(0, 3).requires_grad_()
    path = descend(torch.square, start, steps=5, rate=0.1)
    torch.testing.assert_close(path, 0.8 ** torch.arange(6).double()[:, None] * start)
    torch.testing.assert_close(torch.autograd.grad(path[-1].sum(), start)[0], torch.full_like(start, 0.8**5))


def test_adam_follows_its_published_update():
    weights = normal(0, 5).requires_grad_()
    optimiser, expected, mean, square = Adam([weights], rate=0.1), weights.detach().clone(), 0, 0
    for step in range(1, 10):
        optimiser.minimise(weights.pow(4).sum())
        slope = 4 * expected**3
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        expected -= 0.1 * mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)).sqrt() + 1e-8)
    torch.testing.assert_close(weights.detach(), expected)


def test_energies_and_centroids_of_a_small_heap():
    heap = torch.arange(1.0, 8)[:, None]
    assert relaxation.parent_energy(heap) == 1.5**2 + 2.5**2 + 3.5**2
    assert relaxation.sibling_energy(heap) == 3
    assert relaxation.centroids(heap).flatten().tolist() == [5.5, 4.5, 6.5, 4, 5, 6, 7]


def test_a_batch_of_deeper_heaps_relaxes_to_its_centroids():
    heaps = normal(0, 4, 15, 2)
    relaxed = relaxation.relax(heaps, relaxation.parent_energy, steps=200, rate=0.2)[-1]
    assert torch.equal(relaxed[:, 7:], heaps[:, 7:])
    torch.testing.assert_close(relaxed, relaxation.centroids(heaps))
