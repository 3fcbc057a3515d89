import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from hypothesis import given, settings
from hypothesis import strategies as st

from fairnb import metrics

pytestmark = pytest.mark.filterwarnings("ignore::fairnb.metrics.UndefinedGapWarning")


def sample(seed, rows=600, concentration=(1, 2)):
    rng = np.random.default_rng(seed)
    names = list("abc")[: len(concentration)]
    leakage = pd.DataFrame(rng.dirichlet(concentration, rows), columns=names)
    groups = np.array(names)[(rng.random(rows) > leakage.cumsum(axis=1).to_numpy().T).sum(axis=0)]
    return rng.random(rows) * leakage["a"].to_numpy(), groups, leakage


def naive_gap(scores, groups, rows, group="b", min_count=30):
    mine, reference = scores[rows & (groups == group)], scores[rows & (groups == "a")]
    return mine.mean() - reference.mean() if min(len(mine), len(reference)) >= min_count else np.nan


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["inside", "shell", "outside"]))
def test_the_profile_is_equation_1_written_naively(seed, region):
    scores, groups, leakage = sample(seed)
    p, alphas = leakage["a"].to_numpy(), [0.05, 0.2, 0.35, 0.45]
    inside = np.array([(p <= alpha) | (p >= 1 - alpha) for alpha in [0, *alphas]])
    rows = {"inside": inside[1:], "shell": inside[1:] & ~inside[:-1], "outside": ~inside[1:]}
    options = {"sensitive_features": groups, "leakage": leakage, "alphas": alphas}
    profile = metrics.alpha_profile(scores, privileged="a", region=region, **options)
    expected = [naive_gap(scores, groups, r) for r in rows[region]]
    np.testing.assert_allclose(profile["gap"], expected, atol=1e-12)
    assert profile["n_privileged"].tolist() == (rows[region] & (groups == "a")).sum(1).tolist()
    mean = np.nanmean(np.abs([naive_gap(scores, groups, r) for r in rows["inside"]]))
    assert metrics.expected_alpha_dp(scores, **options) == pytest.approx(mean)


@pytest.mark.parametrize("concentration", [(1, 2), (1, 2, 3)])
def test_the_widest_group_gives_fairlearns_parity_difference(concentration):
    scores, groups, leakage = sample(0, concentration=concentration)
    decisions = scores > 0.1
    expected = demographic_parity_difference(decisions, decisions, sensitive_features=groups)
    assert metrics.dp_gap(decisions, sensitive_features=groups) == pytest.approx(expected)
    widest = metrics.alpha_dp(decisions, sensitive_features=groups, leakage=leakage, alpha=0.5)
    assert widest == pytest.approx(expected)


def test_each_group_meets_the_privileged_one_under_their_own_leakage():
    scores, groups, leakage = sample(1, 3000, (1, 1, 2))
    options = {"sensitive_features": groups, "leakage": leakage, "privileged": "a"}
    expected = {}
    for group in "bc":
        p = (leakage[group] / (leakage[group] + leakage["a"])).to_numpy()
        expected[group] = naive_gap(scores, groups, (p <= 0.2) | (p >= 0.8), group)
    profile = metrics.alpha_profile(scores, alphas=[0.2], **options)
    assert profile.set_index("group")["gap"].to_dict() == pytest.approx(expected)
    worst = max(map(abs, expected.values()))
    assert metrics.alpha_dp(scores, alpha=0.2, **options) == pytest.approx(worst)


@pytest.mark.parametrize("column", ["a", "b", ["b", "a"]])
def test_relative_leakage_is_the_same_from_either_column(column):
    scores, groups, leakage = sample(2, 3000, (1, 6))
    odds = (leakage["a"] / leakage["b"]).to_numpy() * (groups == "b").sum() / (groups == "a").sum()
    expected = abs(naive_gap(scores, groups, (odds <= 1 / 3) | (odds >= 3)))
    gap = metrics.alpha_dp(
        scores, sensitive_features=groups, leakage=leakage[column], alpha=0.25, relative=True
    )
    assert gap == pytest.approx(expected)


def test_one_person_is_too_few_to_tell():
    options = {"sensitive_features": ["a"] * 99 + ["b"], "leakage": [0.01] * 100}
    with pytest.warns(metrics.UndefinedGapWarning, match="99 in 'a' and 1 in 'b': too few to tell"):
        assert np.isnan(metrics.expected_alpha_dp([0.3] * 100, **options))
    row = metrics.alpha_profile([0.3] * 100, privileged="a", **options).iloc[-1]
    assert (row["n_privileged"], row["n_unprivileged"]) == (99, 1)
    assert row[["gap", "low", "high"]].isna().all()
    row = metrics.alpha_profile([0.3] * 100, privileged="a", min_count=1, **options).iloc[-1]
    assert row["high"] - row["low"] > 0.8


def test_an_empty_group_is_nan_and_not_zero():
    with pytest.warns(metrics.UndefinedGapWarning):
        gap = metrics.alpha_dp([1, 0], sensitive_features=["a", "b"], leakage=[0, 0.5], alpha=0.1)
    assert np.isnan(gap)
