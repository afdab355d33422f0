"""The models of the follow-up claims, as their plans build them."""

import math

import pytest
import torch
from shipped_claims import GAP, REMATCH, SPARSE, VALUE, plan_of, settings_of
from torch.nn import functional as F

from benchmarks.workloads import Size, random_pairs
from treeheap import frontier
from treeheap.accel.cuda_graph import step_for
from treeheap.lifting import LearnedLifting
from treeheap.text.batches import Vocabulary
from treeheap.training.step import Recipe, Step
from treeheap.translation import scoring
from treeheap.translation.encoders.base import Leaves
from treeheap.translation.encoders.flat import BidirectionalGru
from treeheap.translation.encoders.two_channel import StructureRoute, TwoChannelCompose

ARMS = [(claim, arm) for claim in (GAP, REMATCH, SPARSE, VALUE) for arm in plan_of(claim).prereg.arms]
PAIRS = random_pairs(Size(pieces=30, shortest=1, longest=15), 10)


def scrambled(claim, arm):
    """With no layer left at zero, which would hide its bugs."""
    torch.manual_seed(0)
    model = settings_of(claim, arm).build(PAIRS.vocabulary).double().eval()
    for parameter in model.parameters():
        parameter.detach().add_(0.1 * torch.randn_like(parameter))
    return model


@pytest.mark.parametrize(("claim", "arm"), ARMS)
@torch.no_grad()
def test_batched_teacher_forcing_equals_stepping_through_each_sentence_alone(claim, arm):
    model, nlls = scrambled(claim, arm), []
    for source, target in zip(PAIRS.source, PAIRS.target, strict=True):
        source, target = (side[side != PAIRS.vocabulary.pad] for side in (source, target))
        prepared, state = model.reader.prepare(model.encoder(source[None])), model.decoder.first_state(1)
        for previous, expected in zip([PAIRS.vocabulary.bos, *target], target, strict=False):
            state, features = model.decoder.step(model.reader, prepared, state, torch.tensor([[previous]]))
            nlls.append(F.cross_entropy(model.decoder.output(features)[0, 0], expected))
    expected = torch.stack(nlls).mean().item()
    assert scoring.nll(model, PAIRS) == pytest.approx(expected)
    assert model(PAIRS.fixed_batch(torch.arange(10), 12)).item() == pytest.approx(expected)


@torch.no_grad()
def test_the_tied_decoder_equals_its_equations_written_with_pytorchs_gru_and_attention():
    model = scrambled(GAP, "gru")
    own, vocabulary = model.state_dict(), PAIRS.vocabulary
    table = own["decoder.embedding.weight"]
    dim = table.shape[1]
    gru = torch.nn.GRU(dim, dim).double()
    for half, layer in ("ih", "token_gates"), ("hh", "recurrence.state_gates"):
        for kind in "weight", "bias":
            gru.get_parameter(f"{kind}_{half}_l0").copy_(own[f"decoder.{layer}.{kind}"])

    def weights(layer):
        return own[f"decoder.{layer}.weight"], own[f"decoder.{layer}.bias"]

    nlls = []
    for source, target in zip(PAIRS.source, PAIRS.target, strict=True):
        source, target = source[source != vocabulary.pad], target[target != vocabulary.pad]
        memory = model.encoder(source[None]).states[0]
        states, _ = gru(table[[vocabulary.bos, *target[:-1].tolist()]] * dim**0.5)
        query = F.layer_norm(states, (dim,), *weights("query_norm"))
        context = F.scaled_dot_product_attention(query @ own["reader.query.weight"].T, memory, memory)
        hidden = F.gelu(F.linear(torch.cat([query, context], 1), *weights("combine.0")))
        summed = query + context + F.linear(hidden, *weights("combine.2"))
        logits = F.layer_norm(summed, (dim,), *weights("output_norm")) @ table.T + own["decoder.output.bias"]
        nlls.append(F.cross_entropy(logits, target, reduction="none"))
    assert model(PAIRS.batch(torch.arange(10))).item() == pytest.approx(torch.cat(nlls).mean().item())


@pytest.mark.parametrize(("claim", "arm"), ARMS)
def test_a_fixed_step_never_reads_a_tensor_on_the_host(claim, arm, host_reads):
    step = step_for(settings_of(claim, arm).build(PAIRS.vocabulary), Recipe(bf16=True, cosine_steps=9))
    assert host_reads(step, PAIRS.fixed_batch(torch.arange(10), 10)) == []


@pytest.mark.parametrize("stage", ["pilot", "large"])
@pytest.mark.parametrize("claim", [GAP, REMATCH])
def test_the_tree_and_its_rivals_are_within_5_percent_in_size(claim, stage):
    arms = [settings_of(claim, arm, stage) for arm in plan_of(claim).prereg.arms]
    sizes = [sum(map(torch.numel, each.build(Vocabulary(each.vocabulary)).parameters())) for each in arms]
    assert max(sizes) <= 1.05 * min(sizes)


@torch.no_grad()
def test_averaged_attention_equals_the_mean_of_pytorchs_attention_over_its_heads():
    model = scrambled(REMATCH, "leaves")
    read, (states, valid) = model.reader, model.encoder(PAIRS.source)
    queries = torch.randn_like(states[:, :3])
    heads = [
        F.scaled_dot_product_attention(sharpness * queries @ weight.T, states, states, valid[:, None])
        for weight, sharpness in zip(read.query.weight.chunk(6), read.log_sharpness.exp(), strict=True)
    ]
    torch.testing.assert_close(read(queries, read.prepare((states, valid))).context, sum(heads) / 6)


@torch.no_grad()
def test_root_and_details_give_back_the_embeddings():
    encoder = scrambled(GAP, "tree").encoder
    lifted, (mixed, *_) = encoder.fold(PAIRS.source)
    embedded = encoder.embedding(PAIRS.source) * lifted.valid[..., None]
    assert not torch.allclose(mixed, embedded, atol=0.01)
    torch.testing.assert_close(encoder.embeddings_from(lifted), embedded)


def test_an_untrained_learned_lifting_takes_means():
    leaves = torch.randn(2, 8, 4)
    lifted, _ = LearnedLifting(4).fold(leaves, torch.ones(2, 8, dtype=torch.bool))
    torch.testing.assert_close(lifted.root, leaves.mean(1, keepdim=True))


@torch.no_grad()
def test_the_bidirectional_gru_equals_pytorchs():
    leaves = Leaves(torch.nn.Embedding(31, 4), PAIRS.vocabulary.pad)
    encoder, reference = BidirectionalGru(leaves, 4), torch.nn.GRU(4, 4, bidirectional=True)
    ours = [x for gru in (encoder.rightward, encoder.leftward) for x in (*gru.parameters(),)]
    for index, parameter in zip([0, 2, 1, 3, 4, 6, 5, 7], reference.parameters(), strict=True):
        parameter.copy_(ours[index])
    for source, states, valid in zip(PAIRS.source, *encoder(PAIRS.source), strict=True):
        embedded = leaves.embedding(source[valid])
        torch.testing.assert_close(states[valid], embedded + sum(reference(embedded)[0].chunk(2, -1)))


def test_untrained_two_channel_nodes_sum_their_values_along_the_fixed_route():
    torch.manual_seed(0)
    leaves, valid = torch.randn(10, 16, 3 + 5), PAIRS.source != PAIRS.vocabulary.pad
    compose, route = TwoChannelCompose(3, 5), StructureRoute(3, balance=0.5, steering=0.3)
    merged = frontier.merge(leaves, valid, 4, compose, route)
    assert torch.equal(merged.pairs, frontier.merge(leaves, valid, 4, compose, frontier.fixed_route).pairs)
    values = merged.frontier.states[..., 3:] * merged.frontier.valid[..., None]
    torch.testing.assert_close(values, frontier.coverage(merged.pairs, valid) @ leaves[..., 3:])
    assert torch.autograd.grad(values.square().sum(), route.score[-1].weight)[0].any()


def test_the_schedule_and_the_spared_vectors_equal_pytorchs_optimiser():
    ours, reference = scrambled(GAP, "gru").float(), scrambled(GAP, "gru").float()
    step = Step(ours, Recipe(lr=0.01, weight_decay=1, clip=1e9, cosine_steps=40, decay_vectors=False))
    groups = [
        {"params": [p for p in reference.parameters() if (p.ndim > 1) == decay], "weight_decay": decay}
        for decay in (0, 1)
    ]
    optimiser = torch.optim.AdamW(groups, lr=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda t: min(1, (t + 1) / 2) * (1 + math.cos(math.pi * t / 40)) / 2
    )
    for _ in range(6):
        step(batch := PAIRS.batch(torch.arange(10)))
        optimiser.zero_grad()
        reference(batch).backward()
        optimiser.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), reference.state_dict(), rtol=0, atol=1e-4)


def test_batches_by_length_hold_each_pair_once_and_pad_less():
    pairs = random_pairs(Size(pieces=30), 300)
    plain, sorted_ = (list(pairs.shuffled(8, torch.Generator(), by_length=flag)) for flag in (False, True))
    assert sorted(torch.cat([batch.rows for batch in sorted_]).tolist()) == list(range(300))
    assert sum(batch.source.numel() for batch in sorted_) < 0.9 * sum(batch.source.numel() for batch in plain)
