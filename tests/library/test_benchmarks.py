"""That the benchmarks run, and do equal work on both sides. No test depends on a time."""

import json
from unittest.mock import Mock

import pytest
import torch
from click.testing import CliRunner

from benchmarks import workloads
from benchmarks.__main__ import main
from benchmarks.workloads import Size

TINY = ["--quick", "--json", "--dim=4", "--batch=2", "--longest=8"]


@pytest.fixture(autouse=True)
def keep_the_thread_count():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def test_a_group_of_seeds_gets_a_row_of_its_own_beside_the_single_seed():
    result = CliRunner().invoke(main, [*TINY, "--only=train_flat*", "--seeds=2"], catch_exceptions=False)
    assert list(json.loads(result.stdout)) == ["train_flat", "train_flat_alone"]


def test_a_row_is_printed_before_the_next_is_measured(monkeypatch):
    monkeypatch.setattr(workloads, "greedy_decoding", Mock(side_effect=KeyboardInterrupt))
    result = CliRunner().invoke(main, ["--quick", *TINY[2:], "--only=[tg]r*i*"])
    assert result.exit_code == 1
    assert "train_recursive" in result.stdout


def test_an_unknown_row_is_answered_with_the_known_ones():
    result = CliRunner().invoke(main, [*TINY, "--only=training"])
    assert result.exit_code == 2
    assert "train_recursive" in result.output


def test_both_sides_of_the_decoding_row_write_the_same_translations():
    size = Size(pieces=8_200, dim=64, batch=4, shortest=2, longest=7)  # large enough for the shortlist
    contest = workloads.greedy_decoding(size, torch.device("cpu"), 8)
    assert contest.tuned() == [output for part in contest.plain() for output in part]
