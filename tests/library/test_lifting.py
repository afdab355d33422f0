import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from treeheap.lifting import Lifting, Predictor, leaves_for


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    lengths=st.lists(st.integers(1, 70), min_size=1, max_size=4),
    seed=st.integers(0, 999),
    kind=st.integers(0, 2),
)
def test_unfold_inverts_fold_for_any_predictor_and_length(lengths, seed, kind):
    torch.manual_seed(seed)
    lifting = Lifting([Predictor(5), nn.Linear(5, 5), nn.Softplus()][kind]).double()
    valid = torch.arange(leaves_for(max(lengths))) < torch.tensor(lengths)[:, None]
    leaves = torch.randn(*valid.shape, 5, dtype=torch.float64)

    lifted, folded = lifting.fold(leaves, valid)
    unfolded = lifting.unfold(lifted)

    torch.testing.assert_close(unfolded[0], leaves * valid[..., None])
    torch.testing.assert_close(unfolded, folded)
    assert lifted.root.numel() + sum(detail.numel() for detail in lifted.details) == leaves.numel()


def test_fold_agrees_with_pencil_and_paper():
    # P(L) = L. (2, 6) gives D = 4 and U = 4; the lone 8 gives D = -8 and U = 4; (4, 4) gives D = 0 and U = 4.
    leaves = torch.tensor([2.0, 6, 8, 99]).view(1, 4, 1)
    lifted, _ = Lifting(nn.Identity()).fold(leaves, torch.tensor([[True, True, True, False]]))
    assert [detail.flatten().tolist() for detail in lifted.details] == [[4, -8], [0]]
    assert lifted.root.item() == 4


def test_a_row_that_is_no_power_of_two_is_refused():
    with pytest.raises(ValueError, match="not 6"):
        Lifting(nn.Identity()).fold(torch.zeros(1, 6, 2), torch.ones(1, 6, dtype=torch.bool))
