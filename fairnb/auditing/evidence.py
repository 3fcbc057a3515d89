"""What a reviewer needs beside a verdict: how well and where the groups leak, and who is known."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from fairnb.auditing.folds import capped, deal, fit_auditor
from fairnb.metrics import MIN_COUNT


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
    rows = capped(groups.notna(), groups)
    members = pd.get_dummies(groups.iloc[rows], dtype=float)
    learn, found = deal(groups.iloc[rows], 2) == 0, []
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
        side, learn = known.map({True: "known", False: "rest"}), deal(known, 2) == 0
        fit, held = capped(learn, known), capped(~learn, known)
        guess = fit_auditor(X.iloc[fit], side.iloc[fit])(X.iloc[held]).get("known")
        for what, values in {"features": guess, **outcomes}.items():
            if values is not None:
                mask = known.iloc[held] if what == "features" else known
                a, b = values[mask], values[~mask]
                test = mannwhitneyu(a, b, method="asymptotic")
                means = (np.nan, np.nan) if what == "features" else (a.mean(), b.mean())
                found.append((what, *means, test.statistic / len(a) / len(b), test.pvalue))
    return pd.DataFrame(found, columns=["what", "known", "rest", "auc", "p_value"])
