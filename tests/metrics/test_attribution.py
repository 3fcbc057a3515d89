import pytest

from fairnb.metrics import UndefinedGapWarning, attribution_bias


def test_it_is_a_mean_of_ratios_over_the_texts_that_have_one():
    with pytest.warns(UndefinedGapWarning, match="2 of 4"):
        bias = attribution_bias(
            [[1, 1, 4], [3, 7, 1], [5, 5, 0], [1, 1, 1]],
            sensitive_mask=[[1, 1, 0], [1, 0, 0], [1, 0, 0], [0, 0, 0]],
            task_mask=[[0, 0, 1]] * 4,
        )
    assert bias == (2 / 4 + 3 / 1) / 2


def test_signed_attributions_are_refused():
    with pytest.raises(ValueError, match="negative"):
        attribution_bias([[-1, 1]], sensitive_mask=[[1, 0]], task_mask=[[0, 1]])
