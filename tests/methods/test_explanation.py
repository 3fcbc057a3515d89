import pytest
import torch
from torch.testing import assert_close

import fairnb
from fairnb.methods import Explanation
from fairnb.models import MLP


def test_the_penalty_is_the_mean_of_the_listed_squares(problem, first_step):
    X, y, _, network, features = problem
    rows, batch = first_step(X, y, None, network)
    model = fairnb.FairClassifier(network=network, epochs=1).fit(X, y)
    model.network_ = batch.network
    found = model.attributions(X[:64])
    listed = (
        found["attribution"][found["word"].isin(features)] if "word" in found else found[features]
    )
    expected = 1000 * (listed.to_numpy() ** 2).sum() / 64
    assert expected > 1e-3
    penalty = Explanation(features, 1000, sampled=False).penalty(rows)
    assert penalty(batch).item() == pytest.approx(expected, rel=1e-4)


def test_the_sampled_penalty_is_unbiased_where_one_squared_sample_is_not(proxy_table, first_step):
    rows, batch = first_step(*proxy_table, MLP((8, 8)))
    sampled, rng = Explanation("proxy").penalty(rows), torch.Generator().manual_seed(0)
    with torch.no_grad():
        exact = Explanation("proxy", sampled=False).penalty(rows)(batch)[0]
        draws = torch.cat([sampled(batch) for _ in range(200)])
        many = batch.inputs.take(torch.arange(64).repeat(200))
        squared = batch.network.attributions(many, rng=rng)[0, :, 1].square().mean()
    error = 4 * draws.std().item() / 200**0.5
    assert_close(draws.mean(), exact, atol=error, rtol=0)
    assert squared > exact + error


def test_a_member_of_a_stack_equals_the_same_model_alone(problem, assert_stacks):
    assert_stacks([Explanation(problem[-1], strength) for strength in (300, 3000)])


def test_the_listed_column_loses_its_influence_and_no_group_is_needed(proxy_table):
    X, y, _ = proxy_table
    model = fairnb.FairClassifier(epochs=10, batch_size=128)
    models = model.fit_each([None, Explanation(["proxy"], 10)], X, y)
    before, after = (each.attributions(X).abs().mean() for each in models)
    assert after["proxy"] < 0.1 * before["proxy"]
    assert after["merit"] > 0.5 * before["merit"]


def test_absent_features_are_named(proxy_table):
    X, y, _ = proxy_table
    with pytest.raises(ValueError, match="proxi"):
        fairnb.FairClassifier(Explanation(["proxi"]), epochs=1).fit(X, y)
    with pytest.warns(UserWarning, match="zip"):
        fairnb.FairClassifier(Explanation(["proxy", "zip"]), epochs=1).fit(X, y)


def test_lists_that_differ_only_in_the_middle_do_not_share_a_penalty(proxy_table):
    X, y, _ = proxy_table
    lists = [["colour"] * 200 + [name] + ["colour"] * 200 for name in ("proxy", "merit")]
    models = fairnb.FairClassifier(epochs=2).fit_each([Explanation(f, 100) for f in lists], X, y)
    assert abs(models[0].decision_function(X) - models[1].decision_function(X)).max() > 0.01
