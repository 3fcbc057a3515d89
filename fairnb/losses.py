"""Differentiable measures of unfairness, for any torch training loop.

Scores may have leading dimensions, one for each model of a stack, and the result keeps them.
Nothing here branches on a tensor's values, so nothing makes a GPU wait.
"""

import math
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

REACH = 6.5  # a Gaussian is below 1e-9 this many standard deviations out
CHUNK = 16_384


@lru_cache(maxsize=64)
def _series(sigma: float, dtype: torch.dtype, device: torch.device) -> tuple[Tensor, ...]:
    """Frequencies, phases and amplitudes of the Gaussian kernel's cosine series on [0, 1]."""
    if not 0.001 <= sigma < math.inf:
        raise ValueError(f"sigma must be a number of at least 0.001, not {sigma!r}.")
    period = 1 + REACH * sigma
    terms = math.ceil(REACH * period / (2 * math.pi * sigma))
    with torch.inference_mode(False):  # the cache outlives the caller's mode
        frequency = torch.arange(1, terms + 1, dtype=torch.float64).repeat(2) * 2 * math.pi / period
        # A quarter turn makes a cosine of a sine. The constant term goes: centring removes it.
        phase = (torch.arange(2 * terms) >= terms).double() * math.pi / 2
        weight = (
            2 * math.sqrt(2 * math.pi) * sigma / period * (-((frequency * sigma) ** 2) / 2).exp()
        )
        parts = (frequency, phase - frequency / 2, weight.sqrt())
        return tuple(part[:, None].to(dtype).to(device) for part in parts)


def _waves(a: Tensor, sigma: float) -> Tensor:
    frequency, phase, _ = _series(sigma, a.dtype, a.device)
    return torch.addcmul(phase, frequency, a.unsqueeze(-2)).sin()


def kernel_features(a: Tensor, *, sigma: float) -> Tensor:
    """Features whose inner products are the Gaussian kernel, less a constant.

    Takes (..., rows) values in [0, 1] and returns (..., terms, rows).
    """
    return _series(sigma, a.dtype, a.device)[2] * _waves(a, sigma)


def hsic_with_features(a: Tensor, features: Tensor, *, sigma: float) -> Tensor:
    """HSIC between (..., rows) values and a fixed side's (terms, rows) `kernel_features`."""
    covariance = _waves(a, sigma) @ (features - features.mean(-1, keepdim=True)).mT
    return _squared_norm(covariance, sigma, a.shape[-1])


def _squared_norm(covariance: Tensor, sigma: float, rows: int) -> Tensor:
    amplitude = _series(sigma, covariance.dtype, covariance.device)[2] / max(rows - 1, 1)
    return (amplitude * covariance).square().sum((-2, -1))


def hsic(a: Tensor, b: Tensor, *, sigma: float) -> Tensor:
    """The Hilbert-Schmidt independence criterion (STFS, Eq. 4), in linear time and memory.

    On [0, 1] the Gaussian kernel is a short cosine series, which makes tr(K H L H) / (m - 1)²
    the squared norm of a small covariance matrix.

    Parameters
    ----------
    a, b : Tensor of shape (m,)
        Values in [0, 1]. Others are refused on the CPU; on a GPU they are not checked.
    sigma : float
        The kernel's bandwidth.

    Returns
    -------
    Tensor of shape ()

    Examples
    --------
    >>> a = torch.tensor([0.0, 1.0])
    >>> round(hsic(a, a, sigma=1.0).item(), 4)  # (1 - exp(-1/2))²
    0.1548
    """
    if a.ndim != 1 or a.shape != b.shape or not len(a):
        raise ValueError(f"hsic takes two 1-D tensors of one length, not {a.shape} and {b.shape}.")
    pair = torch.stack([a, b])
    dtype = torch.promote_types(pair.dtype, torch.float32)
    if pair.is_cpu and not all(0 <= end <= 1 for end in pair.detach().to(dtype).aminmax()):
        raise ValueError("hsic takes values in [0, 1], such as probabilities, and no NaN.")
    # Near independence the covariance is a sum that almost cancels, which needs double precision.
    return _LinearHSIC.apply(pair.to(dtype if pair.is_mps else torch.float64), sigma).to(dtype)


class _LinearHSIC(torch.autograd.Function):
    """HSIC of a (2, m) pair, a chunk of rows at a time, so that no (terms, m) array is kept."""

    @staticmethod
    def forward(ctx: Any, pair: Tensor, sigma: float) -> Tensor:
        total = products = pair.new_zeros(())
        for chunk in pair.split(CHUNK, dim=1):
            waves = _waves(chunk, sigma)
            total, products = total + waves.sum(-1, keepdim=True), products + waves[0] @ waves[1].T
        rows = pair.shape[1]
        means = total / rows
        covariance = products - rows * means[0] * means[1].T
        frequency, _, amplitude = _series(sigma, pair.dtype, pair.device)
        weights = (amplitude * amplitude.T / max(rows - 1, 1)).square()
        ctx.save_for_backward(pair, means, 2 * weights * covariance, frequency)
        ctx.sigma, ctx.only_waves = sigma, waves if rows <= CHUNK else None
        return (weights * covariance.square()).sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None]:
        pair, means, pull, frequency = ctx.saved_tensors
        # A wave's derivative is its partner wave times the frequency, so none is computed anew.
        half = len(frequency) // 2
        turn = torch.cat([-frequency[:half], frequency[half:]]) * outer
        pull = torch.stack([pull, pull.T]).roll(half, dims=1) * turn
        gradients = []
        for chunk in pair.split(CHUNK, dim=1):
            waves = _waves(chunk, ctx.sigma) if ctx.only_waves is None else ctx.only_waves
            others = torch.baddbmm(-pull @ means.flip(0), pull, waves.flip(0))
            gradients.append(others.mul_(waves).sum(1))
        return torch.cat(gradients, dim=1), None


def _group_means(scores: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    counts = groups.sum(0)
    return scores @ groups / counts.clamp(min=1e-12), counts


def dp_gap(scores: Tensor, groups: Tensor) -> Tensor:
    """The absolute gap between two groups' mean scores; with more, its mean over pairs.

    Parameters
    ----------
    scores : Tensor of shape (..., rows)
    groups : Tensor of shape (rows, groups)
        One-hot, with a row of zeros for an unknown group. An absent group adds nothing.

    Examples
    --------
    >>> dp_gap(torch.tensor([1.0, 0.5, 0.25]), torch.tensor([[1.0, 0], [1, 0], [0, 1]]))
    tensor(0.5000)
    """
    means, counts = _group_means(scores, groups)
    pairs = torch.outer(counts > 0, counts > 0).triu(1)
    gaps = (means.unsqueeze(-1) - means.unsqueeze(-2)).abs()
    return (gaps * pairs).sum((-2, -1)) / pairs.sum().clamp(min=1)


def prejudice_index(scores: Tensor, groups: Tensor) -> Tensor:
    """The mutual information between the group and a decision drawn with the score as its chance.

    This is the Prejudice Remover's penalty, in nats. The shapes are those of `dp_gap`.
    """

    def entropy(p: Tensor) -> Tensor:
        p = p.clamp(1e-6, 1 - 1e-6)
        return -p * p.log() - (1 - p) * torch.log1p(-p)

    means, counts = _group_means(scores, groups)
    shares = counts / counts.sum().clamp(min=1e-12)
    return shares.sum() * entropy(means @ shares) - entropy(means) @ shares
