"""Predictions for every row, each from a model that was fitted on other rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fairnb.estimators import Auditor
from fairnb.metrics import MIN_COUNT

FOLDS = 3
MOST_FITTED = 100_000  # rows that an auxiliary model learns from; every row is still audited


def deal(target: pd.Series, hands: int) -> np.ndarray:
    """Give each row a hand at random, so that each value is spread evenly."""
    order = np.random.default_rng(0).permutation(len(target))
    order = order[np.argsort(pd.factorize(target)[0][order], kind="stable")]
    return np.argsort(order) % hands


def capped(mask: Any, target: pd.Series) -> np.ndarray:
    """Return the positions in a mask, or an even sample of `MOST_FITTED` at most."""
    rows = np.flatnonzero(mask)
    return rows[deal(target.iloc[rows], max(-(-len(rows) // MOST_FITTED), 1)) == 0]


def _out_of_fold(X: pd.DataFrame, target: pd.Series, fit: Callable[..., Any]) -> Any:
    """Predict each fold, a piece at a time, with what `fit` makes of the other folds."""
    fold, pieces, places = deal(target, FOLDS), [], []
    for held in range(FOLDS):
        rows = capped((fold != held) & target.notna(), target)
        predict = fit(X.iloc[rows], target.iloc[rows])
        rows = np.flatnonzero(fold == held)
        for piece in np.split(rows, range(MOST_FITTED, len(rows), MOST_FITTED)):
            pieces.append(predict(X.iloc[piece]))
            places.append(piece)
    return pd.concat(pieces).iloc[np.argsort(np.concatenate(places))].set_axis(X.index)


def fit_auditor(X: pd.DataFrame, groups: pd.Series) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Return a function that gives leakage. Groups too small to learn from get their base rate."""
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
    return _out_of_fold(X, groups.astype("category"), fit_auditor)


def out_of_fold_scores(X: pd.DataFrame, y: pd.Series, model: Any) -> pd.Series:
    """Return (n,) scores, each from a copy of a scikit-learn classifier fitted on other rows."""

    def fit(rows: pd.DataFrame, labels: pd.Series) -> Callable[[pd.DataFrame], pd.Series]:
        fitted = clone(model).fit(rows, labels)
        return lambda held: pd.Series(fitted.predict_proba(held)[:, 1], name="score")

    return _out_of_fold(X, y, fit)
