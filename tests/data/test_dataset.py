import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairnb.data import Dataset, bias_labels


def numbered(rows):
    """A dataset whose every part can be worked out from the index."""
    n = pd.Series(np.arange(rows), index=np.arange(rows))
    s = (n % 3).map({0: "a", 1: "b"}).astype("category").rename("group")
    return Dataset(pd.DataFrame({"n": n * 1.0}), n % 2, s, "a", "numbers", "odd", score=n / rows)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(10, 500), st.integers(0, 99))
def test_a_split_deals_every_row_once_and_keeps_its_parts_together(rows, seed):
    parts = numbered(rows).split(seed)
    assert sorted(np.concatenate([part.X.index for part in parts])) == list(range(rows))
    for part, share in zip(parts, (0.7, 0.1, 0.2), strict=True):
        assert abs(len(part) - share * rows) <= 1
        assert (part.y == part.X["n"] % 2).all()
        assert (part.s.isna() == (part.X["n"] % 3 == 2)).all()
        assert (part.score == part.X["n"] / rows).all()


def test_a_split_depends_on_its_seed_alone():
    first, again, other = (numbered(100).split(seed)[0].X.index for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_too_few_rows_to_split():
    with pytest.raises(ValueError, match="at least 10"):
        numbered(9).split()


def test_take_goes_by_position_or_mask():
    data = numbered(20).take([7, 3, 12])
    assert data.take([0, 2]).X["n"].tolist() == [7, 12]
    assert data.take(data.y == 1).X["n"].tolist() == [7, 3]
    assert data.take(slice(1)).X["n"].tolist() == [7]


def test_bias_flips_only_labels_that_help_the_privileged():
    data = numbered(600)
    biased = bias_labels(data, share=0.3)
    change = (biased.y - data.y).groupby(data.s.astype(object).fillna("unknown"))
    assert change.sum().to_dict() == {"a": 30, "b": -30, "unknown": 0}
    assert (biased.y != data.y).sum() == 60
    assert data.y.sum() == 300
    assert biased.y.equals(bias_labels(data, share=0.3).y)


def test_bias_refuses_a_percentage():
    with pytest.raises(ValueError, match="between 0 and 1"):
        bias_labels(numbered(20), share=30)
