"""Train every setting on every seed's split, and measure each on held-out rows."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from fairnb import metrics
from fairnb.data import Dataset
from fairnb.estimators.classifier import FairClassifier, decide_together
from fairnb.estimators.teacher import Auditor
from fairnb.methods import Method, Plain

MEASURES = (
    "accuracy",
    "auc",
    "accepted",
    "dp_gap",
    "parity_ratio",
    "opportunity_gap",
    "fpr_gap",
    "odds_gap",
    "score_gap",
    "alpha_gap_scores",
    "alpha_gap_decisions",
    "constant_accuracy",
)
SPLITS = ("validation", "test")
Case = Callable[[Dataset, int], Dataset]


@dataclass(frozen=True)
class HeldOut:
    """One seed's validation or test rows, and what each setting made of them.

    Attributes
    ----------
    data : Dataset
    leakage : DataFrame, or a dict of them by attribute if there are several
        The auditor's estimate.
    scores, decisions : DataFrame of shape (rows, settings)
        A column for each value of ``setting``. Failed settings have none, and a model that only
        decides has no scores.
    models : dict
        The fitted model of each ``setting``.
    """

    data: Dataset
    leakage: Any
    scores: pd.DataFrame
    decisions: pd.DataFrame
    models: dict[int, Any]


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
                rate = rate or _best_rate(learning_rates, template, rows, parts[0], seed)
                fitted += _fit(settings, rows, template, seed, rate)
                bar.update(len(settings))
            errors = {i: f"{type(m).__name__}: {m}" for i, m in enumerate(fitted) if _failed(m)}
            for split, part in zip(SPLITS, parts, strict=True):
                models = {i: model for i, model in enumerate(fitted) if i not in errors}
                leakage = {name: judges[name].leakage(part.X) for name in judges}
                scores, decisions = _predict(models, part)
                for name in judges:
                    measured = _measure(
                        part.attribute(name), leakage[name], scores, decisions, relative
                    )
                    where = {**rate, "seed": seed, "split": split, "attribute": name}
                    records += [
                        {
                            "setting": i,
                            **label,
                            **where,
                            **measured.get(i, {}),
                            "error": errors.get(i),
                        }
                        for i, label in enumerate(labels)
                    ]
                if keep_scores:
                    shown = leakage if len(leakage) > 1 else leakage[data.attributes[0]]
                    held_out[seed, split] = HeldOut(part, shown, scores, decisions, models)
    last = ["seed", "split", "attribute", *MEASURES, "error"]
    results = pd.DataFrame(records)
    results = results.reindex(columns=[*(name for name in results if name not in last), *last])
    for error in results["error"].dropna().unique():
        warnings.warn(f"A setting failed, and has no results. {error}", stacklevel=2)
    return (results, held_out) if keep_scores else results


def _failed(model: Any) -> bool:
    return isinstance(model, Exception)


def _describe(setting: Any) -> dict[str, Any]:
    simple = int | float | str | np.number
    parameters = {
        name: value
        for name, value in setting.get_params(deep=False).items()
        if isinstance(value, simple) and name not in ("random_state", "method")
    }
    return {"method": getattr(setting, "label", type(setting).__name__), **parameters}


def _best_rate(
    rates: Sequence[float], template: FairClassifier, train: Dataset, validation: Dataset, seed: int
) -> dict[str, float]:
    def losses(rate: float) -> np.ndarray:
        plain = clone(template).set_params(learning_rate=rate, random_state=seed)
        odds = plain.fit(train.X, train.y).decision_function(validation.X)
        return np.logaddexp(0, np.where(validation.y, -odds, odds))

    if len(rates) < 2:
        return {"learning_rate": rates[0]} if len(rates) else {}
    tried = {rate: losses(rate) for rate in rates}
    best = min(tried.values(), key=np.mean)
    # Of rates that do equally well the slowest is safest, as some penalties have no floor.
    limit = best.mean() + best.std() / len(best) ** 0.5
    return {"learning_rate": min(rate for rate in rates if tried[rate].mean() <= limit)}


def _fit(
    settings: list[Any], train: Dataset, template: FairClassifier, seed: int, rate: dict[str, float]
) -> list[Any]:
    """Return a fitted model, or an error, for each setting."""
    kinds = defaultdict(dict)  # type: dict[type, dict[int, Any]]
    for i, setting in enumerate(settings):
        kinds[Method if isinstance(setting, Method) else type(setting)][i] = clone(setting)
    fitted: dict[int, Any] = {}
    if methods := kinds.pop(Method, None):
        student = clone(template).set_params(random_state=seed, **rate)
        models = student.fit_each([*methods.values()], train.X, train.y, sensitive_features=train.s)
        fitted |= zip(methods, models, strict=True)
    for kind, models_of_kind in kinds.items():
        for model in models_of_kind.values():
            model.set_params(**{k: seed for k in model.get_params() if k.endswith("random_state")})
            for part in (model, *model.get_params().values()):
                if isinstance(part, FairClassifier):
                    part.set_params(**rate)
        fitted |= models_of_kind
        if hasattr(kind, "fit_together"):
            try:
                kind.fit_together(
                    [*models_of_kind.values()], train.X, train.y, sensitive_features=train.s
                )
                continue
            except Exception:  # fitting them one by one shows which of them is at fault
                pass
        for i, model in models_of_kind.items():
            aware = has_fit_parameter(model, "sensitive_features")
            try:
                model.fit(train.X, train.y, **({"sensitive_features": train.s} if aware else {}))
            except Exception as error:  # one estimator's failure must not cost the whole sweep
                fitted[i] = error
    return [fitted[i] for i in range(len(settings))]


def _predict(models: dict[int, Any], part: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    networks = {i: model for i, model in models.items() if type(model) is FairClassifier}
    odds = dict(zip(networks, decide_together([*networks.values()], part.X), strict=True))
    scores, decisions = {}, {}
    for i, model in models.items():
        if i in odds:
            scores[i], decisions[i] = expit(odds[i]), odds[i] > 0
            continue
        aware = {"sensitive_features": part.s} if getattr(model, "needs_attribute", False) else {}
        decisions[i] = np.asarray(model.predict(part.X, **aware))
        if hasattr(model, "predict_proba"):
            scores[i] = model.predict_proba(part.X, **aware)[:, 1]
    index = part.X.index
    return pd.DataFrame(scores, index), pd.DataFrame(decisions, index, dtype=np.int8)


def _measure(
    part: Dataset,
    leakage: pd.DataFrame,
    scores: pd.DataFrame,
    decisions: pd.DataFrame,
    relative: bool,
) -> dict[int, dict[str, float]]:
    groups = {"sensitive_features": part.s, "privileged": part.privileged}
    alpha_groups = {**groups, "leakage": leakage, "relative": relative}
    found, share = {}, np.mean(part.y)
    for i, decided in decisions.items():
        found[i] = row = metrics.group_metrics(part.y, decided, **groups).to_dict()
        row["accepted"], row["constant_accuracy"] = decided.mean(), max(share, 1 - share)
        row["alpha_gap_decisions"] = metrics.expected_alpha_dp(decided, **alpha_groups)
        if i in scores:
            row["auc"] = roc_auc_score(part.y, scores[i])
            row["score_gap"] = metrics.dp_gap(scores[i], **groups)
            row["alpha_gap_scores"] = metrics.expected_alpha_dp(scores[i], **alpha_groups)
    return found
