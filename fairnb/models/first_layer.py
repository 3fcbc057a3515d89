"""Multiply long vectors, mostly zeros, by a matrix of weights, whichever way is faster."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from fairnb.models.stack import Inputs

# What one slot costs on a CPU, in dense multiplications: for each weight looked up, and to sort it.
LOOKUP_COST, SORTING_COST = 4, 2_000


def long_vectors(inputs: Inputs, width: int) -> Tensor:
    """Return the rows written out in full: (rows, width)."""
    x = inputs.values.new_zeros(len(inputs.values), width)
    return x.scatter_(1, inputs.positions.long(), inputs.values)


def project(inputs: Inputs, weight: Tensor) -> Tensor:
    """Multiply the long vectors by (members, width, units) weights: (members, rows, units)."""
    members, width, units = weight.shape
    if weight.is_cpu and _lookup_is_faster(width, inputs.values.shape[1], members * units):
        return _Lookup.apply(weight, *inputs)
    return torch.bmm(long_vectors(inputs, width).expand(members, -1, -1), weight)


def _lookup_is_faster(width: int, slots: int, outputs: int) -> bool:
    return slots * (LOOKUP_COST * outputs + SORTING_COST) < width * outputs


def _bag_sums(table: Tensor, places: Tensor, starts: Tensor, shares: Tensor) -> Tensor:
    """For each member of a (members, rows, units) table, add up bags of its rows.

    Bag i begins at ``starts[i]`` in `places`, and each row counts by its entry in `shares`.
    """
    members, rows, units = table.shape
    shift = torch.arange(members, dtype=torch.int32)[:, None]
    sums = functional.embedding_bag(
        (places.int() + shift * rows).flatten(),
        table.detach().flatten(0, 1).contiguous(),
        (starts.int() + shift * len(places)).flatten(),
        mode="sum",
        per_sample_weights=shares.repeat(members),
    )
    return sums.resize_(members, len(starts), units)  # a view could not be changed in place


class _Lookup(torch.autograd.Function):
    """`embedding_bag`, whose own backward pass is a few times slower than a second lookup."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        ctx.save_for_backward(positions, values)
        ctx.width = weight.shape[1]
        starts = torch.arange(0, positions.numel(), positions.shape[1])
        return _bag_sums(weight, positions.flatten(), starts, values.flatten())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        positions, values = ctx.saved_tensors
        # A position's gradient is the weighted sum of the rows that hold it.
        ranked, order = positions.flatten().sort(stable=True)
        starts = torch.searchsorted(ranked, torch.arange(ctx.width, dtype=ranked.dtype))
        return (
            _bag_sums(outer, order // positions.shape[1], starts, values.flatten()[order]),
            None,
            None,
        )
