import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from fairnb.metrics import ALPHAS, leakage_level, shell_index


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_both_ends_of_every_group_are_included(dtype):
    for leakage in (ALPHAS, np.arange(99, 49, -1) / 100):
        assert (leakage_level(leakage.astype(dtype)) == ALPHAS).all()
        assert shell_index(leakage.astype(dtype)).tolist() == list(range(50))
    assert shell_index([0.050001, 0.949999]).tolist() == [5, 5]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1))
def test_the_default_grid_agrees_with_a_search(leakage):
    assert (shell_index(leakage) == shell_index(leakage, ALPHAS)).all()


def test_relative_leakage_shifts_the_log_odds():
    leakage = np.linspace(0, 1, 21)
    shifted = expit(logit(leakage) - logit(0.15))
    expected = np.minimum(shifted, 1 - shifted)
    assert leakage_level(leakage, base_rate=0.15) == pytest.approx(expected, abs=1e-7)
