"""Reading a sweep: choose on validation rows, report on test rows."""

from typing import Any

import numpy as np
import pandas as pd

from fairnb.experiments.held_out import MEASURES, HeldOut
from fairnb.experiments.sweeps import SPLITS
from fairnb.metrics import alpha_profile


def _contestants(results: pd.DataFrame) -> list[str]:
    return [name for name in ("case", "attribute", "method") if name in results]


def choose(results: pd.DataFrame, gap: str, limit: float, *, closest: bool = False) -> pd.DataFrame:
    """Return the test row of each method's most accurate setting whose gap is within a limit.

    Each seed chooses on its own validation rows, since another seed's overlap its test rows.
    An undefined gap never qualifies.

    Parameters
    ----------
    results : DataFrame
        From `sweep`.
    gap : str
        The column whose absolute value is limited.
    closest : bool
        Where no setting qualifies, take the one with the smallest gap, with ``qualified`` False.
        Otherwise that method has no row for that seed.
    """
    validation = results[results["split"] == "validation"].dropna(subset=[gap, "accuracy"])
    ranked = validation.assign(excess=(validation[gap].abs() - limit).clip(lower=0))
    ranked = ranked.sort_values(["excess", "accuracy"], ascending=[True, False], kind="stable")
    best = ranked.drop_duplicates([*_contestants(results), "seed"])
    best = best.assign(qualified=best["excess"] == 0)
    keys = ["setting", "seed", "attribute"]
    chosen = best.loc[best["qualified"] | closest, [*keys, "qualified"]]
    return results[results["split"] == "test"].merge(chosen, on=keys)


def average(rows: pd.DataFrame, by: str | list[str] | None = None) -> pd.DataFrame:
    """Average a sweep's rows over seeds: each measure, its ``_sd``, and the number of ``seeds``.

    A measure that is undefined for any seed is undefined. `by` defaults to the method, with the
    case and the attribute. Pass rows of one split, or include ``"split"`` in `by`.
    """
    groups = rows.groupby(by or _contestants(rows), sort=False, dropna=False, observed=True)
    if "split" in rows and (groups["split"].nunique() > 1).any():
        raise ValueError("These rows mix validation and test. Select one split, or group by it.")
    measures = groups[[name for name in MEASURES if name in rows]]
    defined = measures.count().eq(groups.size(), axis=0)
    mean, spread = measures.mean().where(defined), measures.std().where(defined)
    table = mean.join(spread.add_suffix("_sd")).assign(seeds=groups["seed"].nunique())
    return table.reset_index()


def front(results: pd.DataFrame, gap: str = "alpha_gap_scores", points: int = 12) -> pd.DataFrame:
    """Trace each method's Pareto front by calling `choose` at a range of limits.

    Returns
    -------
    DataFrame
        As from `average`, with a row for each method and ``limit``. The limits run from the
        smallest that every seed can meet to the gap of the most accurate setting.
    """
    fronts = [average(results.iloc[:0]).assign(limit=np.nan)]
    for _, rows in results.groupby(_contestants(results), sort=False):
        validation = rows[rows["split"] == "validation"].dropna(subset=[gap])
        if validation.empty:
            continue
        gaps = validation[gap].abs().groupby(validation["seed"])
        most_accurate = validation.loc[validation.groupby("seed")["accuracy"].idxmax(), gap]
        low, high = gaps.min().max(), most_accurate.abs().max()
        # Fronts bend at small gaps, so the limits are closer together there.
        limits = low + max(high - low, 0) * np.linspace(0, 1 + 1e-9, points) ** 1.5
        chosen = pd.concat(
            [choose(rows, gap, limit).assign(limit=limit) for limit in np.unique(limits)]
        )
        fronts.append(average(chosen, [*_contestants(rows), "limit"]))
    return pd.concat(fronts[1:] or fronts, ignore_index=True)


def buy(results: pd.DataFrame, gap: str, budget: float) -> pd.DataFrame:
    """Read each method's front, seed by seed, at the same price in accuracy.

    The price is `budget` times what the plain model's validation accuracy has over giving everyone
    the same answer. The two settings on either side of it, found on validation rows, are blended
    linearly, so a coarse grid does not decide the comparison. Every front starts at the plain
    model, which `results` must hold, and a front that ends sooner gives its last setting.

    Returns
    -------
    DataFrame
        The blended test measures, with a row for each method and seed where the gap is defined.
    """
    keys, rows = [*_contestants(results), "seed"], []
    splits = results.set_index(["split", "attribute", "seed", "setting"]).sort_index()
    for names, own in results[results["split"] == "validation"].groupby(keys, sort=False):
        label = dict(zip(keys, names, strict=True))
        validation, test = (splits.loc[s, label["attribute"], label["seed"]] for s in SPLITS)
        plain = validation[validation["method"] == "Plain"].iloc[:1]
        if plain.empty:
            raise ValueError("The budget is measured from the plain model: add None to the sweep.")
        lead = plain["accuracy"].item() - plain["constant_accuracy"].item()
        price = plain["accuracy"].item() - budget * max(lead, 0)
        tried = validation.loc[[*plain.index, *own["setting"]]].dropna(subset=[gap])
        tried = tried.sort_values(gap, key=abs, kind="stable")
        best = tried["accuracy"][
            tried["accuracy"] > tried["accuracy"].cummax().shift(fill_value=-1)
        ]
        if len(best):
            blend = {m: np.interp(price, best, test.loc[best.index, m]) for m in MEASURES}
            rows.append(label | blend)
    return pd.DataFrame(rows, columns=[*keys, *MEASURES])


def mean_profile(
    rows: pd.DataFrame,
    held_out: dict[tuple[int, str], HeldOut],
    *,
    on: str = "decisions",
    by: str = "method",
    **options: Any,
) -> pd.DataFrame:
    """Average `alpha_profile` over the seeds of a sweep of one attribute.

    The counts and the interval's ends are averaged too, so the band is that of a typical split.
    ``gap_sd`` is the spread over seeds, and an α that is undefined for any seed is undefined.

    Parameters
    ----------
    rows : DataFrame
        Some of the sweep's rows, such as those from `choose`.
    held_out : dict
        From ``sweep(..., keep_scores=True)``.
    on : {"decisions", "scores"}
    by : str
        The column of `rows` that names each profile.
    **options
        For `alpha_profile`.
    """
    profiles = []
    for row in rows.to_dict("records"):
        part = held_out[row["seed"], row["split"]]
        groups = {"sensitive_features": part.data.s, "privileged": part.data.privileged}
        predictions = getattr(part, on)[row["setting"]]
        profile = alpha_profile(predictions, leakage=part.leakage, **groups, **options)
        profiles.append(profile.assign(**{by: row[by]}))
    seeds = pd.concat(profiles).groupby([by, "group", "alpha"], sort=False)
    defined = seeds.count().eq(seeds.size(), axis=0)
    spread = seeds["gap"].std().where(defined["gap"])
    return seeds.mean().where(defined).assign(gap_sd=spread).reset_index()
