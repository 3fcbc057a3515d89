import pytest
import torch
from captum.attr import IntegratedGradients
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.func import functional_call
from torch.testing import assert_close

from fairnb import attributions
from fairnb.attributions import integrated_gradients


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def network(activation=nn.Tanh, dropout=0.0):
    return nn.Sequential(nn.Linear(4, 6), activation(), nn.Dropout(dropout), nn.Linear(6, 3))


def by_captum(model, x, target, steps=50):
    explain = IntegratedGradients(model).attribute
    return explain(x, target=target, n_steps=steps, method="riemann_right").float()


def test_a_line_by_hand():
    w = torch.tensor(2.0, requires_grad=True)
    found = integrated_gradients(lambda x: w * x, torch.tensor([[3.0]]), 0)
    found.square().sum().backward()
    assert (found.item(), w.grad.item()) == pytest.approx((6, 36))


@given(steps=st.integers(1, 80), x=st.floats(-3, 3))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_square_has_the_error_of_a_right_hand_sum(steps, x):
    found = integrated_gradients(torch.square, torch.tensor([[x]]).double(), 0, steps=steps)
    assert found.item() == pytest.approx(x**2 * (1 + 1 / steps), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("activation", [nn.Tanh, nn.ReLU])
@pytest.mark.parametrize("target", [2, torch.tensor([0, 2, 1, 1, 0])])
@pytest.mark.parametrize("rows_at_once", [3, 35, 4096])
def test_features_match_captum(activation, target, rows_at_once, monkeypatch):
    monkeypatch.setattr(attributions, "ROWS_AT_ONCE", rows_at_once)
    model, x = network(activation), torch.randn(5, 4)
    found = integrated_gradients(model, x, target)
    assert_close(found, by_captum(model, x, target), atol=1e-5, rtol=0)


def test_embeddings_match_captum():
    model = nn.Sequential(nn.Conv1d(5, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(4, 2))
    x = torch.randn(7, 5, 3)
    assert_close(integrated_gradients(model, x, 1), by_captum(model, x, 1), atol=1e-5, rtol=0)


def test_gradients_in_the_weights_match_finite_differences():
    model, x = network().double(), torch.randn(3, 4).double()
    names = ["0.weight", "0.bias", "3.weight"]

    def attribute(*weights):
        chosen = dict(zip(names, weights, strict=True))
        return integrated_gradients(lambda x: functional_call(model, chosen, x), x, 1, steps=5)

    assert torch.autograd.gradcheck(attribute, [model.get_parameter(name) for name in names])


def test_completeness_is_reached_as_steps_grow():
    model, x = network().double(), 2 * torch.randn(20, 4).double()
    change = (model(x) - model(0 * x))[:, 0]
    errors = [
        (integrated_gradients(model, x, 0, steps=steps).sum(1) - change).abs().max()
        for steps in (5, 50, 500)
    ]
    assert errors[0] > 8 * errors[1] > 64 * errors[2]
    assert errors[2] < 2e-3


def test_dropout_is_off_and_each_mode_is_restored():
    model, x = network(dropout=0.5), torch.randn(5, 4)
    model[0].eval()
    first, second = (integrated_gradients(model, x, 0) for _ in range(2))
    assert torch.equal(first, second)
    assert [part.training for part in model] == [False, True, True, True]
    assert_close(first, by_captum(model.eval(), x, 0))


def test_the_mode_is_restored_after_an_error():
    model = network(dropout=0.5)
    with pytest.raises(RuntimeError):
        integrated_gradients(model, torch.randn(5, 9), 0)
    assert all(part.training for part in model.modules())


def test_no_grad_gives_the_same_values_and_no_graph():
    model, x = network(), torch.randn(5, 4)
    with torch.no_grad():
        found = integrated_gradients(model, x, 0)
    assert not found.requires_grad
    assert not x.requires_grad
    assert_close(found, integrated_gradients(model, x, 0))


def test_gradients_reach_an_embedding_table():
    table = nn.Embedding(2, 1, _weight=torch.tensor([[3.0], [5.0]]))
    integrated_gradients(torch.square, table(torch.tensor([0])), 0, steps=4).sum().backward()
    assert table.weight.grad.flatten().tolist() == pytest.approx([2 * 3 * 1.25, 0])


@pytest.mark.parametrize(
    ("x", "target", "steps", "error", "message"),
    [
        (torch.ones(2, 4).long(), 0, 50, TypeError, "word ids"),
        (torch.ones(2, 4), torch.tensor([0, 1, 0]), 50, ValueError, "3 entries for 2 rows"),
        (torch.ones(2, 4), torch.tensor([0.3, 0.9]), 50, ValueError, "whole numbers"),
        (torch.ones(2, 4), 0, 0, ValueError, "steps"),
        (torch.ones(2, 4), 0, 2.5, ValueError, "steps"),
    ],
)
def test_bad_input_is_named(x, target, steps, error, message):
    with pytest.raises(error, match=message):
        integrated_gradients(network(), x, target, steps=steps)
