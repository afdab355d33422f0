"""Rotations of a heap's leaves and their audit, against the whole-heap operators and brute force."""

import random
from itertools import combinations, permutations

import pytest
import torch

from treeheap import permute
from treeheap.heap import level, parent
from treeheap.leaf_orders import draw_rotations, kept_edges, path_to, paths_kept

ROOTS = {
    "0_all": [0],
    "1_left": [1],
    "1_right": [2],
    "1_all": [1, 2],
    "2_left": [3, 5],
    "2_right": [4, 6],
    "2_all": [3, 4, 5, 6],
}


def drawn(kind, seed=0):
    return draw_rotations(kind, 16, [0, 1, 2], random.Random(seed))


@pytest.mark.parametrize("more_levels", [0, 1, 2])
def test_mirrors_move_the_leaves_as_the_heaps_own_mirror_does(more_levels):
    leaves = level(4 + more_levels)
    assert [each.site for each in drawn("mirror")] == list(ROOTS)
    for rotation in drawn("mirror"):
        heap = torch.arange(leaves.stop)
        for root in ROOTS[rotation.site]:
            heap = heap[permute.mirror(leaves.stop, root)]
        assert rotation.deepened(more_levels, mirrored=True).equal(heap[leaves] - leaves.start)


@pytest.mark.parametrize("kind", ["shuffle", "end_swap"])
@pytest.mark.parametrize("seed", range(5))
def test_a_shuffle_stays_within_its_subheaps_and_breaks_each(kind, seed):
    for mirror, shuffle in zip(drawn("mirror"), drawn(kind, seed), strict=True):
        size = 16 >> int(mirror.site[0])
        for mirrored, shuffled in zip(mirror.order.split(size), shuffle.order.split(size), strict=True):
            if mirrored[0] < mirrored[-1]:  # outside the site
                assert shuffled.equal(mirrored)
            else:
                assert sorted(shuffled) == sorted(mirrored) and paths_kept(shuffled % size) < 1
                assert kind == "shuffle" or shuffled[[0, -1]].equal(mirrored[[0, -1]])


def test_deepening_moves_whole_subheaps_and_leaves_the_identity_alone():
    left, _, _ = draw_rotations("end_swap", 8, [1], random.Random(0))
    assert left.deepened(1, mirrored=False).tolist() == [6, 7, 2, 3, 4, 5, 0, 1, *range(8, 16)]
    assert left.deepened(1, mirrored=True).tolist() == [7, 6, 3, 2, 5, 4, 1, 0, *range(8, 16)]
    (identity,) = drawn("identity")
    assert identity.deepened(1, mirrored=True).tolist() == list(range(32))


def test_the_audit_agrees_with_walking_the_tree():
    def steps(a, b):
        return 0 if a == b else 2 + steps(parent(a), parent(b))

    def edges(order):
        """Each edge as the leaves below its two ends, lowest edges first."""
        below = [[frozenset(order[at : at + size]) for at in range(0, 8, size)] for size in (1, 2, 4, 8)]
        return [(node, below[k + 1][at // 2]) for k in range(3) for at, node in enumerate(below[k])]

    for order in [*random.Random(0).sample(list(permutations(range(8))), 100), (3, 2, 1, 0, 4, 6, 5, 7)]:
        same = [
            steps(7 + a, 7 + b) == steps(7 + order[a], 7 + order[b]) for a, b in combinations(range(8), 2)
        ]
        assert paths_kept(torch.tensor(order)) == pytest.approx(sum(same) / len(same))
        kept = torch.cat(kept_edges(torch.tensor(order))).tolist()
        assert kept == [edge in edges(range(8)) for edge in edges(order)]
    assert path_to(0, torch.tensor([3, 2, 1, 0, 4, 6, 5, 7])) == "LRR"


@pytest.mark.parametrize(
    "leaves, depth, message", [(12, 0, "not 12"), (16, 3, "no subheap of 4"), (16, -1, "at depth -1")]
)
def test_a_site_that_does_not_exist_is_refused(leaves, depth, message):
    with pytest.raises(ValueError, match=message):
        draw_rotations("shuffle", leaves, [depth], random.Random(0))
