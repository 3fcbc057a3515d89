"""From scores to decisions, from decisions to bands, and from bands to a verdict."""

from typing import Any

import numpy as np
import pandas as pd

from fairnb.data import Dataset
from fairnb.metrics import alpha_profile

SIZEABLE = 0.1  # "no gap" speaks for the α-groups that hold this share of both groups
VERDICTS = ("gap", "too_little_evidence", "no_gap")  # the first that holds anywhere holds overall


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
