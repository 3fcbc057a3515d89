"""What in a table would make every later result misleading, yet could be meant."""

import numpy as np
import pandas as pd

from fairnb.data.names import key


class DataWarning(UserWarning):
    """Something in a table that will mislead, unless the reader meant it."""


def doubts_about(X: pd.DataFrame, y: pd.Series | None, s: pd.DataFrame) -> list[str]:
    """Return a sentence for each doubt about the features and the groups."""
    targets = [s[name] for name in s] + ([] if y is None or y.nunique() < 2 else [y])
    doubts = [
        f"Column {name!r} gives away {target.name!r} in every row checked. If it is a copy, or "
        "was recorded after the decision, name it in `drop`."
        for name in X
        for target in targets
        if gives_away(X[name], target)
    ]
    for name in s:
        keys = {key(group): group for group in s[name].cat.categories}
        doubts += [
            f"{name!r} has both {keys[k[0]]!r} and {group!r}, which count as different groups."
            for k, group in keys.items()
            if len(k) > 1 and k.isalpha() and k[0] in keys
        ]
    return doubts


def doubt_direction(
    scores: pd.Series | None, y: pd.Series | None, lower_is_better: bool
) -> list[str]:
    """Return a sentence if the scores run against the label, and otherwise none."""
    if scores is None or y is None:
        return []
    rise = scores[y == 1].mean() - scores[y == 0].mean()
    if not (rise > 0 if lower_is_better else rise < 0):
        return []
    seen, better = ("higher", "low") if lower_is_better else ("lower", "high")
    return [
        f"{scores.name!r} is {seen} for favourable outcomes, but {better} scores are read as "
        "favourable, so every gap may have the wrong sign. Check `lower_is_better` and "
        "`favourable`."
    ]


def gives_away(column: pd.Series, target: pd.Series) -> bool:
    """Tell whether a feature's value, size or absence decides `target`, in up to 20,000 rows."""
    rows = np.flatnonzero(target.notna())
    rows = rows[:: len(rows) // 20_000 + 1]
    column, groups = column.iloc[rows], pd.factorize(target.iloc[rows])[0]
    if len(groups) < 20:
        return False
    values = pd.factorize(column)[0] + 1
    if values.max() < min(50, len(groups) / 10):
        return bool(pd.Series(groups).groupby(values).nunique().max() == 1)
    if column.dtype != float or np.bincount(groups).min() < 5:
        return False
    spans = column.fillna(-np.inf).groupby(groups).agg(["min", "max"]).sort_values("min")
    return bool((spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all())
