"""Audit one model's decisions, with every row's leakage from a model that never saw that row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from fairnb.data import Dataset
from fairnb.estimators import Auditor
from fairnb.metrics import alpha_profile

FOLDS = 3
MOST_FITTED = 100_000  # rows that an auxiliary model learns from; every row is still audited
MIN_COUNT = 30  # as in the metrics, fewer people than this tell us nothing
SIZEABLE = 0.1  # "no gap" speaks for the α-groups that hold this share of both groups
VERDICTS = ("gap", "too_little_evidence", "no_gap")  # the first that holds anywhere holds overall


def _deal(target: pd.Series, hands: int) -> np.ndarray:
    """Give each row a hand at random, so that each value is spread evenly."""
    order = np.random.default_rng(0).permutation(len(target))
    order = order[np.argsort(pd.factorize(target)[0][order], kind="stable")]
    return np.argsort(order) % hands


def _capped(mask: Any, target: pd.Series) -> np.ndarray:
    """Return the positions in a mask, or an even sample of `MOST_FITTED` at most."""
    rows = np.flatnonzero(mask)
    return rows[_deal(target.iloc[rows], max(-(-len(rows) // MOST_FITTED), 1)) == 0]


def _out_of_fold(X: pd.DataFrame, target: pd.Series, fit: Callable[..., Any]) -> Any:
    """Predict each fold, a piece at a time, with what `fit` makes of the other folds."""
    fold, pieces, places = _deal(target, FOLDS), [], []
    for held in range(FOLDS):
        rows = _capped((fold != held) & target.notna(), target)
        predict = fit(X.iloc[rows], target.iloc[rows])
        rows = np.flatnonzero(fold == held)
        for piece in np.split(rows, range(MOST_FITTED, len(rows), MOST_FITTED)):
            pieces.append(predict(X.iloc[piece]))
            places.append(piece)
    return pd.concat(pieces).iloc[np.argsort(np.concatenate(places))].set_axis(X.index)


def _fit_auditor(X: pd.DataFrame, groups: pd.Series) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Groups with too few rows to learn from get their base rate, and do not unsettle the rest."""
    counts = groups.value_counts()
    shares, common = counts / max(counts.sum(), 1), counts.index[counts >= MIN_COUNT // FOLDS]
    auditor = Auditor().fit(X, groups.where(groups.isin(common))) if len(common) > 1 else None

    def leakage(rows: pd.DataFrame) -> pd.DataFrame:
        found = pd.DataFrame(shares.to_dict(), index=rows.index)
        if auditor is not None:
            found[auditor.groups_] = auditor.leakage(rows) * min(shares[common].sum(), 1)
        return found

    return leakage


def out_of_fold_leakage(X: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return (n, groups) probabilities, each from an `Auditor` fitted on other rows."""
    return _out_of_fold(X, groups.astype("category"), _fit_auditor)


def out_of_fold_scores(X: pd.DataFrame, y: pd.Series, model: Any) -> pd.Series:
    """Return (n,) scores, each from a copy of a scikit-learn classifier fitted on other rows."""

    def fit(rows: pd.DataFrame, labels: pd.Series) -> Callable[[pd.DataFrame], pd.Series]:
        fitted = clone(model).fit(rows, labels)
        return lambda held: pd.Series(fitted.predict_proba(held)[:, 1], name="score")

    return _out_of_fold(X, y, fit)


def decide(scores: pd.Series, threshold: float | None, lower_is_better: bool = False) -> pd.Series:
    """Accept the scores at `threshold` or better. It defaults to 0.5 for scores in [0, 1].

    >>> decide(pd.Series([580, 620, 700]), 620).tolist()
    [0, 1, 1]
    """
    span = f"{scores.name!r} runs from {scores.min():g} to {scores.max():g}"
    if threshold is None and not scores.between(0, 1).all():
        raise ValueError(f"{span}. Set `threshold` to the worst score that is accepted.")
    threshold = 0.5 if threshold is None else threshold
    accepted = scores <= threshold if lower_is_better else scores >= threshold
    if accepted.nunique() == 1:  # this would pass any audit, and is almost surely a slip
        raise ValueError(f"{span}, so at `threshold` {threshold:g} all get the same decision.")
    return accepted.astype(int)


def _auc(members: Any, scores: Any, fewest: int = MIN_COUNT // 2) -> float:
    enough = fewest <= np.sum(members) <= len(members) - fewest
    return float(roc_auc_score(members, scores)) if enough else np.nan


def calibration(leakage: pd.DataFrame, groups: pd.Series, bins: int = 10) -> pd.DataFrame:
    """Return each group's ``people``, ``predicted`` and ``observed`` share by bin of leakage."""
    known, tables = groups.notna(), {}
    for group, column in leakage[known].items():
        rows = pd.DataFrame({"predicted": column, "observed": groups[known] == group})
        by_bin = rows.groupby(np.minimum(column * bins, bins - 1).astype(int).rename("bin"))
        tables[group] = by_bin.mean().assign(people=by_bin.size())
    return pd.concat(tables, names=["group"]).reset_index()


def leakage_summary(leakage: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return each group's ``people``, ``auc`` against the rest and mean ``calibration_error``."""
    known, rows = groups.notna(), []
    for group, bins in calibration(leakage, groups).groupby("group", sort=False):
        members = groups[known] == group
        auc = _auc(members, leakage.loc[known, group], MIN_COUNT)
        error = np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["people"])
        rows.append((group, members.sum(), auc, np.nan if np.isnan(auc) else error))
    return pd.DataFrame(rows, columns=["group", "people", "auc", "calibration_error"])


def leaking_features(X: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return the held-out ``auc`` of each ``feature`` alone, for the ``group`` it shows best."""
    rows = _capped(groups.notna(), groups)
    members = pd.get_dummies(groups.iloc[rows], dtype=float)
    learn, found = _deal(groups.iloc[rows], 2) == 0, []
    for name, column in X.iloc[rows].items():
        if column.dtype.kind == "f" and column.nunique() > 20:
            column = np.ceil(10 * column.rank(pct=True))
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        people = np.bincount(codes, learn)
        for group, member in members.items():
            share = (np.bincount(codes, learn * member) + member.mean()) / (people + 1)
            found.append((name, group, _auc(member[~learn], share[codes[~learn]])))
    table = pd.DataFrame(found, columns=["feature", "group", "auc"]).round({"auc": 9})
    ranked = table.sort_values("auc", ascending=False, kind="stable")
    return ranked.drop_duplicates("feature").reset_index(drop=True)


def compare_known(X: pd.DataFrame, groups: pd.Series, **outcomes: pd.Series) -> pd.DataFrame:
    """Test whether the rows of known group differ from the rest, in features and `outcomes`.

    Returns
    -------
    DataFrame
        ``what``, its mean in the ``known`` rows and the ``rest``, the ``auc`` with which it tells
        them apart, and a ``p_value``. It is empty if either side has too few rows.
    """
    known, found = groups.notna(), []
    if min(known.sum(), (~known).sum()) >= 2 * MIN_COUNT:
        side, learn = known.map({True: "known", False: "rest"}), _deal(known, 2) == 0
        fit, held = _capped(learn, known), _capped(~learn, known)
        guess = _fit_auditor(X.iloc[fit], side.iloc[fit])(X.iloc[held]).get("known")
        for what, values in {"features": guess, **outcomes}.items():
            if values is not None:
                mask = known.iloc[held] if what == "features" else known
                a, b = values[mask], values[~mask]
                test = mannwhitneyu(a, b, method="asymptotic")
                means = (np.nan, np.nan) if what == "features" else (a.mean(), b.mean())
                found.append((what, *means, test.statistic / len(a) / len(b), test.pvalue))
    return pd.DataFrame(found, columns=["what", "known", "rest", "auc", "p_value"])


def bands(
    decisions: Any, data: Dataset, leakage: dict[str, Any], *, relative: bool = False
) -> pd.DataFrame:
    """Return `alpha_profile`, with 95% bands that hold for all α, groups and attributes at once.

    `leakage` has an entry for each attribute, and the table gains a column ``attribute``.
    """
    return alpha_profile(
        decisions,
        sensitive_features=pd.DataFrame(data.s),
        leakage=leakage,
        privileged={name: data.attribute(name).privileged for name in data.attributes},
        relative=relative,
        confidence=1 - 0.05 / len(data.attributes),
        simultaneous=True,
    )


def verdicts(profile: pd.DataFrame, tolerance: float = 0.1) -> pd.DataFrame:
    """Judge each attribute and group of a table from `bands`.

    Returns
    -------
    DataFrame
        The ``verdict`` is "gap" if any band excludes zero, "no_gap" if ``bound`` is within
        `tolerance`, and otherwise "too_little_evidence". ``bound`` is the largest gap that the
        bands allow from ``bound_from``, the first α that holds a tenth of both groups; it is NaN
        if any of those is undefined. The profile's own columns are those of the α with the
        clearest gap, or else of everyone. The gravest verdict comes first, and is the overall one.
    """
    rows = []
    for _, pair in profile.groupby(["attribute", "group"], sort=False):
        counts = pair[["n_privileged", "n_unprivileged"]]
        sizeable = pair[(counts >= SIZEABLE * counts.iloc[-1]).all(axis=1)]
        bound = np.abs(sizeable[["low", "high"]].to_numpy()).max()
        clear = np.nan_to_num(np.maximum(pair["low"], -pair["high"]).to_numpy()).clip(0)
        rank = 0 if clear.any() else 2 if bound <= tolerance else 1
        shown = pair.iloc[clear.argmax() if clear.any() else -1].to_dict()
        found = {"verdict": VERDICTS[rank], "at_least": clear.max(), "bound": bound}
        rows.append(shown | found | {"bound_from": sizeable["alpha"].iloc[0]})
    rows.sort(key=lambda row: (VERDICTS.index(row["verdict"]), -row["at_least"]))
    return pd.DataFrame(rows)
