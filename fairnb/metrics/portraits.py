"""Say who is in a group of rows, in aggregate."""

from typing import Any

import numpy as np
import pandas as pd

from .shells import MIN_COUNT

FEW_VALUES = 5


def portrait(
    X: pd.DataFrame, members: Any, *, top: int = 3, min_count: int = MIN_COUNT
) -> pd.DataFrame:
    """Return the feature values that most set some rows apart from all rows.

    Parameters
    ----------
    X : DataFrame of shape (n, d)
        A quantity is split at its median.
    members : boolean array of shape (n,)
    top : int
        How many features to list, each with its most over-represented value.
    min_count : int
        A value that fewer members share is never listed, so nobody can be picked out.

    Returns
    -------
    DataFrame
        feature, value, and the share that has it ``inside`` the group and ``overall``.

    Examples
    --------
    >>> X = pd.DataFrame({"job": ["cook", "cook", "vet", "vet"]})
    >>> portrait(X, [True, True, False, False], min_count=1).to_numpy().tolist()
    [['job', 'cook', 1.0, 0.5]]
    """
    members, found = np.asarray(members, dtype=bool), []
    for name, column in X.items():
        if column.dtype.kind in "iuf" and column.nunique() > FEW_VALUES:
            middle = column.median()
            halves = {True: f"above {middle:,g}", False: f"at most {middle:,g}"}
            column = (column > middle).map(halves).where(column.notna())
        codes, values = pd.factorize(column, use_na_sentinel=False)
        inside = np.bincount(codes[members], minlength=len(values))
        shares = inside / max(members.sum(), 1), np.bincount(codes) / len(codes)
        excess = np.where(inside >= min_count, shares[0] - shares[1], 0)
        if excess[best := excess.argmax()] > 0:
            value = "missing" if pd.isna(values[best]) else str(values[best])
            found.append((excess[best], name, value, shares[0][best], shares[1][best]))
    ranked = [row[1:] for row in sorted(found, key=lambda row: -row[0])[:top]]
    return pd.DataFrame(ranked, columns=["feature", "value", "inside", "overall"])
