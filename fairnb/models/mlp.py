"""The network for tables."""

from functools import reduce
from itertools import pairwise

import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from fairnb.attributions import path_points
from fairnb.models.first_layer import long_vectors, project
from fairnb.models.stack import EVERY, Head, Inputs, Layer, Stack, drop, initial, pick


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
    """Copies of an `MLP`.

    The first layers' weights, `first`, are (members, width + 1, units). Their last row is the bias:
    as the weight of an input that is always 1, it needs no pass of its own.
    """

    def __init__(
        self, plan: MLP, width: int, classes: int, members: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        # With no hidden layer, two linear maps in a row are still a logistic regression.
        sizes = plan.hidden or (classes,)
        self.width, self.linear, self.dropout = width, not plan.hidden, plan.dropout
        self.first = nn.Parameter(initial((width + 1, sizes[0]), width, members, rng))
        self.middle = nn.ModuleList(Layer(a, b, members, rng) for a, b in pairwise(sizes))
        self.head = Head(sizes[-1], classes, members, rng)

    def embed(self, inputs: Inputs) -> Tensor:
        """Return the (rows, width) long vectors."""
        return long_vectors(inputs, self.width)

    def _finish(self, sums: Tensor, members: slice, rng: torch.Generator | None) -> Tensor:
        units = sums if self.linear else drop(sums.relu_(), self.dropout, rng)
        for layer in self.middle:
            units = drop(layer(units, members).relu_(), self.dropout, rng)
        return self.head(units, members)

    def forward(
        self, inputs: Inputs, members: slice = EVERY, rng: torch.Generator | None = None
    ) -> Tensor:
        """Return the chosen members' (members, classes, rows) logits."""
        sums = project(inputs.with_constant(self.width), pick(self.first, members))
        return self._finish(sums, members, rng)

    def logits(self, x: Tensor) -> Tensor:
        """Map (rows, width) long vectors to the first member's (rows, classes) logits."""
        return self._finish(x @ self.first[:1, :-1] + self.first[:1, -1:], slice(1), None)[0].T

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
        first = pick(self.first, members)
        sums = project(inputs, first.detach())
        if rng is not None:
            picks = torch.randint(steps, (1, sums.shape[1], 1), generator=rng, device=sums.device)
            points = points[picks]
        # The first layer is linear along the path, so it is applied once on the way in and once
        # on the way out. A ReLU network's gradient depends on the input only through which units
        # are on, so the path itself needs no autograd.
        backwards = [pick(layer.get_parameter("weight"), members) for layer in self.middle]
        top = self.head.contrast(members)
        if backwards:
            backwards[-1] = backwards[-1] * top.mT

        def gradient_at(point: Tensor) -> Tensor:
            *lower, gradient = self._switches(sums, point, members)
            for weight, on in zip(reversed(backwards), reversed(lower), strict=True):
                gradient = (gradient @ weight) * on
            return gradient

        total = reduce(torch.add, map(gradient_at, points))
        slopes = total @ (first if backwards else first * top).mT
        chosen = inputs.positions.long().expand(len(slopes), -1, -1)
        return slopes.gather(2, chosen) * (inputs.values / len(points))

    @torch.no_grad()
    def _switches(self, sums: Tensor, point: Tensor, members: slice) -> list[Tensor]:
        """For each hidden layer, 1 where a unit is on at this point of the path and else 0."""
        if self.linear:
            return [torch.ones_like(sums)]
        layers = [torch.addcmul(self.first[members, -1:], sums, point).relu_()]
        for layer in self.middle:
            layers.append(layer(layers[-1], members).relu_())
        return [units.sign_() for units in layers]
