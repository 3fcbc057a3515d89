"""Fit all the settings of one seed."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fairnb.data import Dataset
from fairnb.estimators.classifier import FairClassifier
from fairnb.methods import Method


def best_rate(
    rates: Sequence[float], template: FairClassifier, train: Dataset, validation: Dataset, seed: int
) -> dict[str, float]:
    """Return the learning rate that validation rows choose, as an option, or none."""

    def losses(rate: float) -> np.ndarray:
        plain = clone(template).set_params(learning_rate=rate, random_state=seed)
        odds = plain.fit(train.X, train.y).decision_function(validation.X)
        return np.logaddexp(0, np.where(np.asarray(validation.y), -odds, odds))

    if len(rates) < 2:
        return {"learning_rate": rates[0]} if len(rates) else {}
    tried = {rate: losses(rate) for rate in rates}
    best = min(tried.values(), key=np.mean)
    # Of rates that do equally well the slowest is safest, as some penalties have no floor.
    limit = best.mean() + best.std() / len(best) ** 0.5
    return {"learning_rate": min(rate for rate in rates if tried[rate].mean() <= limit)}


def fit_settings(
    settings: list[Any], train: Dataset, template: FairClassifier, seed: int, rate: dict[str, float]
) -> list[Any]:
    """Return a fitted model, or an error, for each setting."""
    kinds: dict[type, dict[int, Any]] = defaultdict(dict)
    for i, setting in enumerate(settings):
        kinds[Method if isinstance(setting, Method) else type(setting)][i] = clone(setting)
    fitted: dict[int, Any] = {}
    for kind, group in kinds.items():
        if kind is Method:
            student = clone(template).set_params(random_state=seed, **rate)
            found = student.fit_each(
                [*group.values()], train.X, train.y, sensitive_features=train.s
            )
        else:
            found = _fit_estimators([*group.values()], train, seed, rate)
        fitted |= zip(group, found, strict=True)
    return [fitted[i] for i in range(len(settings))]


def _fit_estimators(
    models: list[Any], train: Dataset, seed: int, rate: dict[str, float]
) -> list[Any]:
    """Fit estimators of one class, together if the class offers to share their work."""
    for model in models:
        model.set_params(**{k: seed for k in model.get_params() if k.endswith("random_state")})
        for part in (model, *model.get_params().values()):
            if isinstance(part, FairClassifier):
                part.set_params(**rate)
    if hasattr(models[0], "fit_together"):
        with suppress(Exception):  # fitting them one by one then shows which is at fault
            models[0].fit_together(models, train.X, train.y, sensitive_features=train.s)
            return models
    aware = has_fit_parameter(models[0], "sensitive_features")
    for place, model in enumerate(models):
        try:
            model.fit(train.X, train.y, **({"sensitive_features": train.s} if aware else {}))
        except Exception as error:  # one estimator's failure must not cost the whole sweep
            models[place] = error
    return models
