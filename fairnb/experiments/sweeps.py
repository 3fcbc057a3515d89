"""Train every setting on every seed's split, and measure each on held-out rows."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from sklearn.base import clone
from tqdm import tqdm

from fairnb.data import Dataset
from fairnb.estimators.classifier import FairClassifier
from fairnb.estimators.teacher import Auditor
from fairnb.experiments.fitting import best_rate, fit_settings
from fairnb.experiments.held_out import MEASURES, HeldOut
from fairnb.methods import Plain

SPLITS = ("validation", "test")
Case = Callable[[Dataset, int], Dataset]


@overload
def sweep(
    data: Dataset, settings: Sequence[Any], *, keep_scores: Literal[False] = False, **options: Any
) -> pd.DataFrame: ...
@overload
def sweep(
    data: Dataset, settings: Sequence[Any], *, keep_scores: Literal[True], **options: Any
) -> tuple[pd.DataFrame, dict[tuple[int, str], HeldOut]]: ...
def sweep(  # type: ignore[misc]
    data: Dataset,
    settings: Sequence[Any],
    *,
    seeds: int = 5,
    auditor: Auditor | None = None,
    relative: bool = False,
    cases: Mapping[str, Case] | None = None,
    learning_rates: Sequence[float] = (),
    keep_scores: bool = False,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Compare settings over several seeds, with the methods of a seed trained as one stack.

    Each seed makes its own split and fits one auditor for each attribute on the training rows.

    Parameters
    ----------
    data : Dataset
    settings : list
        Methods, `None` for plain training, and any scikit-learn classifiers, which are fitted
        one by one.
    seeds : int
        How many. They are 0, 1, and so on, and each is the `random_state` of its models.
    auditor : Auditor, optional
    relative : bool
        Form α-groups from leakage relative to the base rate.
    cases : dict, optional
        Named functions ``(training rows, seed) -> training rows``, for instance to hide groups.
        Every setting is trained in every case. The auditor and the held-out rows are untouched.
    learning_rates : list of float, optional
        Each seed trains all its networks at the slowest rate that gives a plain one (in the first
        case) a validation loss within a standard error of the best. It becomes a column.
    keep_scores : bool
        Also return a `HeldOut` for each ``(seed, split)``.
    progress : bool
        Show a progress bar. Setting the environment variable ``TQDM_DISABLE`` hides it too.
    **options
        For `FairClassifier`: `network`, `epochs`, `batch_size`, `learning_rate`, `device`.

    Returns
    -------
    DataFrame
        A row for each ``setting`` (a number that runs on through the cases), ``seed``, ``split``
        and ``attribute``. It has the ``method`` and its parameters, accuracy, auc, the share
        accepted, `group_metrics`, the signed ``score_gap``, the mean α-gaps ``alpha_gap_scores``
        and ``alpha_gap_decisions``, the ``constant_accuracy`` of giving everyone the same answer,
        and the ``error`` of a setting that failed.

    Examples
    --------
    >>> import fairnb
    >>> from fairnb.methods import STFS
    >>> data = fairnb.load_dataset("synthetic")
    >>> results = fairnb.sweep(data, [None, STFS(30)], seeds=1, epochs=1, progress=False)
    >>> results[["method", "split"]].to_numpy().tolist()
    [['Plain', 'validation'], ['STFS', 'validation'], ['Plain', 'test'], ['STFS', 'test']]
    """
    if isinstance(seeds, bool) or not isinstance(seeds, int | np.integer) or seeds < 1:
        raise ValueError(f"seeds is a count, of at least 1, not {seeds!r}.")
    if "random_state" in options:
        raise TypeError("sweep takes seeds, a count, in place of random_state.")
    settings = [Plain() if setting is None else setting for setting in settings]
    if data.y is None or not settings:
        raise ValueError("sweep needs a dataset with a label, and at least one setting.")
    template = FairClassifier(**options)
    plans = cases or {"": lambda rows, seed: rows}
    labels = [
        {**({"case": case} if cases else {}), **_describe(setting)}
        for case in plans
        for setting in settings
    ]
    records, held_out = [], {}
    hidden = not progress or bool(os.environ.get("TQDM_DISABLE"))
    with tqdm(total=seeds * len(labels), unit="model", leave=False, disable=hidden) as bar:
        for seed in range(seeds):
            train, *parts = data.split(seed)
            judge = clone(auditor or Auditor()).set_params(random_state=seed)
            judges = {a: clone(judge).fit(train.X, train.attribute(a).s) for a in data.attributes}
            fitted: list[Any] = []
            rate: dict[str, float] = {}
            for prepare in plans.values():
                rows = prepare(train, seed)
                rate = rate or best_rate(learning_rates, template, rows, parts[0], seed)
                fitted += fit_settings(settings, rows, template, seed, rate)
                bar.update(len(settings))
            models = {i: m for i, m in enumerate(fitted) if not isinstance(m, Exception)}
            for split, part in zip(SPLITS, parts, strict=True):
                held = HeldOut.predict(part, judges, models)
                for name, (i, label) in product(judges, enumerate(labels)):
                    where = {**rate, "seed": seed, "split": split, "attribute": name}
                    error = None if i in models else f"{type(fitted[i]).__name__}: {fitted[i]}"
                    measured = held.measure(i, name, relative=relative)
                    records.append({"setting": i, **label, **where, **measured, "error": error})
                if keep_scores:
                    held_out[seed, split] = held
    last = ["seed", "split", "attribute", *MEASURES, "error"]
    results = pd.DataFrame(records)
    results = results.reindex(columns=[*(name for name in results if name not in last), *last])
    for error in results["error"].dropna().unique():
        warnings.warn(f"A setting failed, and has no results. {error}", stacklevel=2)
    return (results, held_out) if keep_scores else results


def _describe(setting: Any) -> dict[str, Any]:
    simple = int | float | str | np.number
    parameters = {
        name: value
        for name, value in setting.get_params(deep=False).items()
        if isinstance(value, simple) and name not in ("random_state", "method")
    }
    return {"method": getattr(setting, "label", type(setting).__name__), **parameters}
