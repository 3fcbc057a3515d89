"""The network for sentences."""

import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn
from torch.nn import functional

from fairnb.attributions import path_points
from fairnb.models.stack import EVERY, Head, Inputs, Layer, Stack, drop, pick


class TextCNN(BaseEstimator):
    """The DeFI paper's text network: convolutions over words, ReLU, max pooling, a linear layer.

    Parameters
    ----------
    kernels : tuple of int
        How many neighbouring words each convolution reads.
    filters : int
        Filters for each kernel size.
    dimensions : int
        The length of a learned word vector. A file of `vectors` brings its own length.
    vectors : str, optional
        A word2vec or GloVe file to start from. Words that it lacks start at random.
    dropout : float
        The share of pooled units dropped in training.
    """

    def __init__(
        self,
        kernels: tuple[int, ...] = (2, 3, 4),
        filters: int = 32,
        dimensions: int = 32,
        vectors: str | None = None,
        dropout: float = 0.0,
    ) -> None:
        self.kernels = kernels
        self.filters = filters
        self.dimensions = dimensions
        self.vectors = vectors
        self.dropout = dropout

    def build(self, width: int, classes: int, members: int, rng: torch.Generator) -> "TextStack":
        """Return untrained copies for a vocabulary of `width` words."""
        smallest = min(min(self.kernels, default=0), self.filters, self.dimensions)
        if smallest < 1 or not 0 <= self.dropout < 1:
            raise ValueError(f"Sizes must be at least 1, and dropout in [0, 1): {self!r}.")
        return TextStack(self, width, classes, members, rng)


class TextStack(Stack):
    """Copies of a `TextCNN`, each with its own word vectors."""

    def __init__(
        self, plan: TextCNN, width: int, classes: int, members: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.kernels, self.dropout = tuple(plan.kernels), plan.dropout
        words = 0.5 * torch.randn(width, plan.dimensions, generator=rng)  # about GloVe's spread
        self.words = nn.Parameter(words.repeat(members, 1, 1))
        self.convolutions = nn.ModuleList(
            Layer(size * plan.dimensions, plan.filters, members, rng) for size in self.kernels
        )
        self.head = Head(len(self.kernels) * plan.filters, classes, members, rng)

    def _embed(self, inputs: Inputs, members: slice) -> Tensor:
        found = pick(self.words, members).index_select(1, inputs.positions.flatten())
        return found.unflatten(1, inputs.positions.shape) * inputs.values.unsqueeze(-1)

    def embed(self, inputs: Inputs) -> Tensor:
        """Return the first member's (rows, words, dimensions) embeddings."""
        return self._embed(inputs, slice(1))[0]

    def _peaks(self, x: Tensor, members: slice) -> tuple[Tensor, Tensor]:
        """Each filter's largest response, (members, rows, filters), and the biases still to add."""
        # Narrow kernels are padded to the widest, so that all of them are one matrix product.
        widest, (_, rows, words, dimensions) = max(self.kernels), x.shape
        weights, biases = [], []
        for size, layer in zip(self.kernels, self.convolutions.children(), strict=True):
            padding = (0, (widest - size) * dimensions)
            weights.append(functional.pad(pick(layer.get_parameter("weight"), members), padding))
            biases.append(pick(layer.get_parameter("bias"), members))
        places = torch.arange(rows * (words + widest), device=x.device).view(rows, -1)
        places = places.unfold(1, widest, 1)[:, :words].flatten()
        padded = functional.pad(x, (0, 0, 0, widest)).flatten(1, 2)
        windows = padded.index_select(1, places).view(len(x), rows * words, -1)
        responses = (windows @ torch.cat(weights, dim=1).mT).unflatten(1, (rows, words))
        # The floor of 0 is the response to padding. With it, a short text scores the same
        # whether or not a longer one in its batch made it padded.
        return responses.max(2).values.relu(), torch.cat(biases, dim=1).mT

    def _finish(self, x: Tensor, members: slice, rng: torch.Generator | None) -> Tensor:
        peaks, biases = self._peaks(x, members)
        return self.head(drop((peaks + biases).relu(), self.dropout, rng), members)

    def forward(
        self, inputs: Inputs, members: slice = EVERY, rng: torch.Generator | None = None
    ) -> Tensor:
        """Return the chosen members' (members, classes, rows) logits."""
        return self._finish(self._embed(inputs, members), members, rng)

    def logits(self, x: Tensor) -> Tensor:
        """Map (rows, words, dimensions) embeddings to the first member's (rows, classes) logits."""
        return self._finish(x[None], slice(1), None)[0].T

    def attributions(
        self,
        inputs: Inputs,
        steps: int = 50,
        members: slice = EVERY,
        rng: torch.Generator | None = None,
    ) -> Tensor:
        """The L2 norm of each word's attributions: (members, rows, words). Always exact.

        Along the path a filter peaks at the same words, and only switches on or off. So the mean
        gradient is one gradient, with each filter weighted by the share of steps that it is on.
        """
        differentiable = torch.is_grad_enabled()
        with torch.enable_grad():
            x = self._embed(inputs, members).requires_grad_()
            peaks, biases = self._peaks(x, members)
            with torch.no_grad():
                switch = (-biases / peaks).contiguous()  # a filter is on beyond this point
                share = 1 - torch.bucketize(switch, path_points(steps, x), right=True).to(x) / steps
            total = (self.head.contrast(members) * share * peaks).sum()
            (gradient,) = torch.autograd.grad(total, x, create_graph=differentiable)
        return torch.linalg.vector_norm(x * gradient, dim=-1)
