"""From DataFrames to trained networks: the step that every estimator and `sweep` share."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch import Tensor

from fairnb.data.encoding import TableEncoder, TextEncoder, is_text
from fairnb.data.vectors import read_vectors
from fairnb.devices import pick_device
from fairnb.methods.base import Attribute, Method, TrainingRows
from fairnb.metrics.inputs import read_groups
from fairnb.models import MLP, Inputs, Stack, TextCNN
from fairnb.training import Penalty, Schedule, cross_entropy, generator, predict, train

MOST_MEMBERS = 48  # a larger stack falls out of the processor's cache and gains nothing
MOST_HELD_OUT = 2_000


class DivergedError(ValueError):
    """A model's loss or weights stopped being finite."""


def to_inputs(encoder: TableEncoder | TextEncoder, X: Any, device: Any = "cpu") -> Inputs:
    """Encode rows and put them on a device."""
    return Inputs(*(torch.from_numpy(part).to(device) for part in encoder.encode(X)))


class Trainer:
    """Encodes the training rows once, then trains teachers and stacks of students on them."""

    def __init__(
        self, X: Any, network: MLP | TextCNN | None, schedule: Schedule, device: str
    ) -> None:
        self.X, self.schedule, self.device = X, schedule, pick_device(device)
        self.plan = clone(network) if network is not None else TextCNN() if is_text(X) else MLP()
        self.encoder = (TextEncoder() if isinstance(self.plan, TextCNN) else TableEncoder()).fit(X)
        self.inputs = to_inputs(self.encoder, X, self.device)
        self.vectors: dict[str, np.ndarray] = {}
        if path := getattr(self.plan, "vectors", None):
            self.vectors = read_vectors(path, self.encoder.sources_)
            self.plan.set_params(dimensions=len(next(iter(self.vectors.values()))), vectors=None)

    def build(self, classes: int, members: int, stream: int = 0) -> Stack:
        """Return an untrained stack on the device."""
        words = self.encoder.sources_
        stack = self.plan.build(len(words), classes, members, generator(self.schedule.seed, stream))
        for position, word in enumerate(words if self.vectors else ()):
            if word in self.vectors:
                stack.get_parameter("words").data[:, position] = torch.tensor(self.vectors[word])
        return stack.to(self.device)

    def fit_teacher(self, attribute: Attribute) -> Stack:
        """Train a frozen network to predict the group, on the rows where it is known.

        Few known rows are easily memorised, so a part of them picks the epoch to keep.
        """
        known = torch.where(attribute.codes >= 0)[0]
        known = known[torch.randperm(len(known), generator=generator(self.schedule.seed, 5))]
        held = min(len(known) // 5, MOST_HELD_OUT)
        codes, known = attribute.codes.to(self.device), known.to(self.device)
        fit, check = known[held:], known[: held or None]
        size = min(self.schedule.batch_size, max(len(fit) // 16, 16))
        teacher = best = self.build(attribute.groups, 1, stream=6)
        lowest = np.inf
        schedule = replace(self.schedule, batch_size=size)
        for _ in train(teacher, self.inputs.take(fit), codes[fit], [], schedule):
            loss = cross_entropy(predict(teacher, self.inputs.take(check)), codes[check]).item()
            if loss < lowest:
                best, lowest = copy.deepcopy(teacher), loss
        if lowest == np.inf:
            raise DivergedError(f"The teacher diverged at learning_rate={schedule.learning_rate}.")
        return best.requires_grad_(False)

    def rows(self, labels: np.ndarray, sensitive_features: Any) -> TrainingRows:
        """Gather what methods are given. A DataFrame of groups is several attributes."""
        columns = [] if sensitive_features is None else [sensitive_features]
        if np.ndim(sensitive_features) == 2:
            frame = pd.DataFrame(sensitive_features)
            indexed = isinstance(sensitive_features, pd.DataFrame)
            columns = [column if indexed else column.array for _, column in frame.items()]
        found = [read_groups(column, like=self.X) for column in columns]
        attributes = [Attribute(torch.tensor(codes).long(), len(names)) for codes, names in found]
        teachers: dict[int, Stack] = {}

        def fit_once(attribute: Attribute) -> Stack:
            if id(attribute) not in teachers:
                teachers[id(attribute)] = self.fit_teacher(attribute)
            return teachers[id(attribute)]

        y = torch.tensor(labels, device=self.device).long()
        sources, seed = self.encoder.sources_, self.schedule.seed
        return TrainingRows(self.inputs, y, attributes, sources, fit_once, seed)

    def fit_students(
        self, methods: Sequence[Method], rows: TrainingRows
    ) -> list[Stack | Exception]:
        """Train a network for each method, in stacks. A setting that fails gives its error."""
        results: dict[int, Stack | Exception] = {}
        families = defaultdict(list)
        for index, method in enumerate(methods):
            try:
                method.check()
                if method.needs_groups and not rows.attributes:
                    raise ValueError(f"{method!r} needs sensitive_features to be passed to fit.")
            except ValueError as error:
                results[index] = error
                continue
            fixed = {k: v for k, v in method.get_params().items() if k not in method.weights}
            families[type(method), repr(fixed)].append(index)

        stacks: list[list[list[int]]] = []
        for family in families.values():
            for part in (family[i : i + MOST_MEMBERS] for i in range(0, len(family), MOST_MEMBERS)):
                if not stacks or sum(map(len, stacks[-1])) + len(part) > MOST_MEMBERS:
                    stacks.append([])
                stacks[-1].append(part)
        for stack in stacks:
            results |= self._fit_stack([{i: methods[i] for i in part} for part in stack], rows)
        return [results[index] for index in range(len(methods))]

    def _fit_stack(
        self, families: list[dict[int, Method]], rows: TrainingRows
    ) -> dict[int, Stack | Exception]:
        results: dict[int, Stack | Exception] = {}
        members: dict[int, Method] = {}
        penalties: list[tuple[slice, Penalty]] = []
        for family in families:
            try:
                penalty = self.shared_penalty(list(family.values()), rows)
            except (ValueError, TypeError) as error:
                results |= dict.fromkeys(family, error)
                continue
            penalties.append((slice(len(members), len(members) + len(family)), penalty))
            members |= family
        if not members:
            return results
        stack = self.build(2, len(members))
        *_, finite = train(stack, rows.inputs, rows.labels, penalties, self.schedule)
        stack = stack.cpu()
        for place, (index, method) in enumerate(members.items()):
            advice = f"Lower its weight, or learning_rate={self.schedule.learning_rate}."
            failure = DivergedError(f"Training diverged with {method!r}. {advice}")
            results[index] = stack.member(place) if finite[place] else failure
        return results

    def shared_penalty(self, family: list[Method], rows: TrainingRows) -> Penalty:
        """Make one penalty for settings that differ only in their weights."""
        weights: dict[str, Tensor] = {
            name: torch.tensor([float(getattr(m, name)) for m in family], device=self.device)
            for name in family[0].weights
        }
        return clone(family[0]).set_params(**weights).penalty(rows)
