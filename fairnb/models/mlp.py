"""The network for tables."""

from functools import reduce
from itertools import pairwise

import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn
from torch.nn import functional

from fairnb.attributions import path_points
from fairnb.models.stack import EVERY, Inputs, Layer, Stack, drop, initial, pick

SPARSE_ABOVE = 256  # longer vectors than this are faster to look up than to multiply


class MLP(BaseEstimator):
    """A multilayer perceptron with ReLU units.

    The default is the STFS paper's two-layer network. The DeFI paper's four-layer one is
    ``MLP(hidden=(50, 50, 50), dropout=0.2)``, and ``hidden=()`` is logistic regression.

    Parameters
    ----------
    hidden : tuple of int
        The width of each hidden layer.
    dropout : float
        The share of hidden units dropped in training.
    """

    def __init__(self, hidden: tuple[int, ...] = (64,), dropout: float = 0.0) -> None:
        self.hidden = hidden
        self.dropout = dropout

    def build(self, width: int, classes: int, members: int, rng: torch.Generator) -> "MLPStack":
        """Return untrained copies for long vectors of length `width`."""
        if not isinstance(self.hidden, tuple | list) or not all(n >= 1 for n in self.hidden):
            raise ValueError(f"hidden must be a tuple of widths such as (64,), not {self.hidden}.")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout}.")
        return MLPStack(self, width, classes, members, rng)


class MLPStack(Stack):
    """Copies of an `MLP`, whose first layers make a single matrix product."""

    def __init__(
        self, plan: MLP, width: int, classes: int, members: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        # With no hidden layer, two linear maps in a row are still a logistic regression.
        sizes = [*(plan.hidden or (classes,)), classes]
        self.linear, self.dropout = not plan.hidden, plan.dropout
        first = initial((width, sizes[0]), width, members, rng)
        self.first = nn.Parameter(first.transpose(0, 1).contiguous())  # (width, members, units)
        self.first_bias = nn.Parameter(initial((sizes[0], 1), width, members, rng))
        layers = [Layer(a, b, members, rng) for a, b in pairwise(sizes)]
        self.middle = nn.ModuleList(layers[:-1])
        self.head = layers[-1]

    def by_member(self) -> list[tuple[nn.Parameter, int]]:
        """Each parameter, with the dimension along which its members lie."""
        return [(parameter, int(parameter is self.first)) for parameter in self.parameters()]

    def embed(self, inputs: Inputs) -> Tensor:
        """Return the (rows, width) long vectors."""
        x = inputs.values.new_zeros(len(inputs.values), len(self.first))
        return x.scatter_(1, inputs.positions.long(), inputs.values)

    def _project(self, inputs: Inputs, members: slice) -> Tensor:
        """The first layer: (members × units, rows)."""
        weight = pick(self.first, members, 1).flatten(1)
        bias = pick(self.first_bias, members).view(1, -1)
        if len(weight) > SPARSE_ABOVE and weight.is_cpu:
            positions, values = inputs
            sums = functional.embedding_bag(
                positions, weight, mode="sum", per_sample_weights=values
            )
            return sums.add_(bias).T.contiguous()
        # As the weight of an input that is always 1, the bias needs no pass of its own.
        return torch.cat([weight, bias]).T @ functional.pad(self.embed(inputs), (0, 1), value=1).T

    def _finish(self, sums: Tensor, members: slice, rng: torch.Generator | None) -> Tensor:
        units = (sums if self.linear else sums.relu_()).unflatten(0, (-1, self.first.shape[-1]))
        units = drop(units, 0 if self.linear else self.dropout, rng)
        for layer in self.middle:
            units = drop(layer(units, members).relu_(), self.dropout, rng)
        return self.head(units, members)

    def forward(
        self, inputs: Inputs, members: slice = EVERY, rng: torch.Generator | None = None
    ) -> Tensor:
        """Return the chosen members' (members, classes, rows) logits."""
        return self._finish(self._project(inputs, members), members, rng)

    def logits(self, x: Tensor) -> Tensor:
        """Map (rows, width) long vectors to the first member's (rows, classes) logits."""
        return self._finish(self.first[:, 0].T @ x.T + self.first_bias[0], slice(1), None)[0].T

    def attributions(
        self,
        inputs: Inputs,
        steps: int = 50,
        members: slice = EVERY,
        rng: torch.Generator | None = None,
    ) -> Tensor:
        """Each column's signed share of the log-odds: (members, rows, slots).

        With a generator each row uses one random point of the path, in place of all `steps`.
        """
        points = path_points(steps, inputs.values)
        with torch.no_grad():
            sums = self._project(inputs, members).unflatten(0, (-1, self.first.shape[-1]))
            sums -= self.first_bias[members]
        if rng is not None:
            picks = torch.randint(steps, (1, sums.shape[-1]), generator=rng, device=sums.device)
            points = points[picks]
        # The first layer is linear along the path, so it is applied once on the way in and once
        # on the way out. A ReLU network's gradient depends on the input only through which units
        # are on, so the path itself needs no autograd.
        backwards = [pick(layer.get_parameter("weight"), members).mT for layer in self.middle]
        top = self.head.contrast(members)
        if backwards:
            backwards[-1] = backwards[-1] * top.mT

        def gradient_at(point: Tensor) -> Tensor:
            *lower, gradient = self._switches(sums, point, members)
            for weight, on in zip(reversed(backwards), reversed(lower), strict=True):
                gradient = (weight @ gradient) * on
            return gradient

        total = reduce(torch.add, map(gradient_at, points))
        weight = pick(self.first, members, 1).transpose(0, 1)
        slopes = (weight if backwards else weight * top.mT) @ total
        chosen = inputs.positions.T.long().expand(len(slopes), -1, -1)
        return slopes.gather(1, chosen).mT * (inputs.values / len(points))

    @torch.no_grad()
    def _switches(self, sums: Tensor, point: Tensor, members: slice) -> list[Tensor]:
        """For each hidden layer, 1 where a unit is on at this point of the path and else 0."""
        if self.linear:
            return [torch.ones_like(sums)]
        layers = [torch.addcmul(self.first_bias[members], sums, point).relu_()]
        for layer in self.middle:
            layers.append(layer(layers[-1], members).relu_())
        return [units.sign_() for units in layers]
