"""Mirrors, programs, kernels and bounded rounds, against recursive definitions."""

import random

import pytest
import torch

from treeheap import kernels, permute, protocol, rounds
from treeheap.rounds import Status


def mirrored(values, root, reach):
    """The textbook mirror: exchange the two subtrees at every node, down to `reach` levels."""
    result = list(values)

    def copy(target, source, remaining):
        result[target] = values[source]
        if remaining and 2 * target + 1 < len(values):
            copy(2 * target + 1, 2 * source + 2, remaining - 1)
            copy(2 * target + 2, 2 * source + 1, remaining - 1)

    copy(root, root, reach)
    return result


def is_under(node, root):
    return node > root and ((node - 1) // 2 == root or is_under((node - 1) // 2, root))


def addresses(nodes):
    return torch.arange(nodes, dtype=torch.float64)[:, None]


@pytest.mark.parametrize("levels", range(1, 6))
def test_every_mirror_is_its_own_inverse_and_stays_in_its_subheap(levels):
    nodes = 2**levels - 1
    heap = torch.randn(2, nodes, 3, generator=torch.Generator().manual_seed(levels))
    for root in range(nodes):
        assert levels == 1 or permute.edges_kept(permute.mirror(nodes, root)) == 1
        outside = [node for node in range(nodes) if not is_under(node, root)]
        for reach in range(levels - (root + 1).bit_length() + 1):
            mirror = permute.mirror(nodes, root, reach)
            assert mirror.tolist() == mirrored(range(nodes), root, reach)
            once = permute.permute(heap, mirror)
            assert torch.equal(once[:, outside], heap[:, outside])
            assert torch.equal(permute.permute(once, mirror), heap)


@pytest.mark.parametrize("seed", range(10))
def test_decoding_undoes_any_program_of_any_permutations(seed):
    generator = torch.Generator().manual_seed(seed)
    rotations = torch.stack([torch.randperm(15, generator=generator) for _ in range(4)])
    heap, programs = torch.randn(15, 2, generator=generator), protocol.all_programs(4)
    codes = protocol.encode(heap, rotations, programs)
    assert len(codes.unique(dim=0)) == 16
    assert torch.equal(codes[0b0101], heap[rotations[0]][rotations[2]])
    assert torch.equal(protocol.decode(codes, rotations, programs), heap.expand_as(codes))


def test_a_mirror_that_leaves_the_leaves_behind_cuts_their_edges():
    assert permute.edges_kept(permute.mirror(7, reach=1)) == pytest.approx(2 / 6)


@pytest.mark.parametrize("seed", range(10))
def test_gated_subheap_mirrors_equal_single_mirrors_from_the_bottom_up(seed):
    rng = random.Random(seed)
    gates = [[rng.random() < 0.5 for _ in range(15)] for _ in range(3)]
    result = rounds.mirror_subheaps(addresses(31), torch.tensor(gates))
    for row, opened in zip(result, gates, strict=True):
        expected = list(range(31))
        for root in reversed(range(15)):
            expected = mirrored(expected, root, 4 * opened[root])
        assert row.flatten().tolist() == expected


def test_convolution_reads_node_left_and_right_before_any_is_rewritten():
    heaps = torch.randn(3, 15, 2, generator=torch.Generator().manual_seed(0))
    expected = heaps.clone()
    for node in range(7):
        expected[:, node] = 2 * heaps[:, node] + 3 * heaps[:, 2 * node + 1] - heaps[:, 2 * node + 2]
    torch.testing.assert_close(
        kernels.convolve(heaps, kernels.linear_kernel(torch.tensor([2, 3, -1]))), expected
    )


def find_the_mark(heaps, max_rounds):
    """Pass marks up one level a round, turning each subheap so that its marked side comes first."""
    return rounds.resolve(
        heaps,
        kernel=lambda slots: slots.amax(-2),
        gate=lambda slots: slots[..., 2, 0] > slots[..., 1, 0],
        is_resolved=lambda heap: heap[..., 0, 0] == 1,
        max_rounds=max_rounds,
    )


@pytest.mark.parametrize("max_rounds", range(5))
def test_a_mark_is_resolved_exactly_when_the_rounds_cover_its_depth(max_rounds):
    heaps = torch.eye(15)[..., None]
    result = find_the_mark(heaps, max_rounds)
    assert result.heap.shape == heaps.shape
    for node in range(15):
        depth = (node + 1).bit_length() - 1
        assert result.status[node] == (Status.RESOLVED if depth <= max_rounds else Status.UNRESOLVED)
        assert result.rounds[node] == min(depth, max_rounds)
        assert torch.equal(result.heap[node], find_the_mark(heaps[node], max_rounds).heap)
        if depth <= max_rounds:
            assert result.heap[node].sum() == depth + 1
            assert result.heap[node, 1:3, 0].tolist() == [depth > 0, False]


def run_two_rounds(heap, kernel_weights, gate_weights):
    return rounds.resolve(
        heap,
        kernels.linear_kernel(kernel_weights),
        lambda slots: (slots.sum(-1) @ gate_weights).sigmoid(),
        lambda state: state.new_zeros(state.shape[:-2], dtype=torch.bool),
        max_rounds=2,
    ).heap


def test_rounds_are_differentiable_in_heap_kernel_and_gate():
    generator = torch.Generator().manual_seed(0)
    shapes = [(2, 7, 2), (3,), (3,)]
    inputs = [torch.randn(s, generator=generator, dtype=torch.float64, requires_grad=True) for s in shapes]
    assert torch.autograd.gradcheck(run_two_rounds, inputs)


def test_operators_follow_the_heap_to_its_device():
    heap, gates = torch.empty(2, 7, 3, device="meta"), torch.empty(2, 3, device="meta")
    rotations = torch.stack([permute.mirror(7, root) for root in range(3)])
    heap = protocol.decode(rounds.mirror_subheaps(heap, gates), rotations, gates)
    assert kernels.convolve(heap, kernels.linear_kernel(gates[0])).device.type == "meta"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: permute.mirror(7, root=7), "not an address"),
        (lambda: permute.mirror(7, root=1, reach=2), "cannot reach 2"),
        (lambda: permute.permute(addresses(7), permute.mirror(3)), "does not fit"),
        (lambda: protocol.encode(addresses(7), permute.mirror(7)[None], torch.ones(2)), "as many gates"),
        (lambda: kernels.linear_kernel(torch.ones(2)), "node, left and right"),
        (lambda: kernels.convolve(addresses(7), lambda slots: slots.sum(-1)), "kernel must return"),
        (lambda: kernels.triples(torch.ones(7)), "nodes, dim"),
        (lambda: rounds.mirror_subheaps(addresses(7), torch.ones(7)), "3 subheaps"),
        (lambda: find_the_mark(addresses(7), -1), "cannot be negative"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
