"""From a name, a file or a DataFrame to a Dataset."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fairnb.data.benchmarks import BENCHMARKS, Benchmark, word_lists
from fairnb.data.columns import as_category, as_feature, read_features
from fairnb.data.dataset import Dataset
from fairnb.data.doubts import DataWarning, doubt_direction, doubts_about
from fairnb.data.files import Cells, read_cells
from fairnb.data.names import find, key, listing
from fairnb.data.roles import find_roles, read_attribute, read_needed, read_privileged

_PROTECTED = {"sex", "gender", "race", "ethnicity"}


def load_dataset(
    source: str | Path | pd.DataFrame,
    *,
    sensitive: str | Sequence[str] | None = None,
    privileged: object = None,
    label: str | None = None,
    favourable: object = None,
    drop: str | Sequence[str] | None = (),
    keep_sensitive: bool = False,
    text: str | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    all_groups: bool = False,
    max_rows: int | None = None,
    categorical: str | Sequence[str] | None = (),
    decimal: str | None = None,
) -> Dataset:
    """Load a named dataset, or a table of your own.

    Names and values match whatever their case and padding, and 1, 1.0, "1" and True are one value.
    None stands for a named dataset's default. ``Dataset.notes`` says what was left out.

    Parameters
    ----------
    source : str, Path or DataFrame
        "adult", "kdd", "synthetic" or "sentences" (embedded); "acs_income", "compas", "eec" or
        "meps" (downloaded); or a CSV, TSV, Excel or Parquet file.
    sensitive : str or list of str
        The column of groups. A list means each attribute separately; "sex+race" is one
        attribute, their intersection.
    privileged : str; or a list or dict for several attributes
        The group that the others are compared with. By default, a table's largest.
    label, favourable
        The column of outcomes, and the one of its two values that a person would want.
    drop : list of str
        Columns that are not features.
    keep_sensitive : bool
        Keep the attributes, and columns named sex, gender, race or ethnicity, as features.
    text : str
        A column of text, which becomes the only feature.
    score : str
        A column of an existing model's scores, or of its decisions (spelt as the label is). With
        it, `label` is optional.
    lower_is_better : bool
        The scores measure risk. They are kept as they are, and checked against the label.
    all_groups : bool
        Keep each race of a named dataset, instead of two groups.
    max_rows : int
        Keep a random sample of at most this many rows, the same one every time.
    categorical : list of str
        Columns whose numbers are codes, not quantities.
    decimal : {".", ","}
        Settles numbers such as 1,234 where the file does not.

    Examples
    --------
    >>> load_dataset("adult", sensitive=["sex", "race"])
    <Dataset Adult: 45,222 rows, 11 features, by sex and race>
    >>> table = pd.DataFrame({"pay": [30, 45], "sex": ["F", "M"], "approved": ["no", "Yes"]})
    >>> load_dataset(table, sensitive="sex", label="approved", favourable="yes").y.tolist()
    [0, 1]
    """
    if max_rows is not None and (not isinstance(max_rows, int | np.integer) or max_rows < 1):
        raise ValueError(f"max_rows must be a whole number from 1, or None, not {max_rows!r}.")
    benchmark, words, meaning = _benchmark(source), {}, None
    if benchmark is None:
        cells = read_cells(source, decimal)
        name = "DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    else:
        cells, name = Cells(benchmark.read()), benchmark.name
        cells.table = cells.table if all_groups else benchmark.two_races(cells.table)
        words = word_lists(cells.table) if benchmark.text else {}
        sensitive, text = sensitive or benchmark.sensitive, text or benchmark.text
        label = label or benchmark.label
        if key(label) == benchmark.label and favourable is None:
            favourable, meaning = benchmark.favourable, benchmark.meaning
    columns, notes = cells.table.columns, cells.notes
    if not sensitive or (label is None and score is None):
        raise ValueError(
            f"Set `sensitive`, and `label` or `score`. {name} has {listing(columns, 30)}."
        )
    roles = find_roles(list(columns), _listed(sensitive), label, score, text)
    (attributes, label, score, text), parts = roles, roles.parts
    dropped, coded = ({find(c, columns, "column") for c in _listed(x)} for x in (drop, categorical))

    needed, spelt = read_needed(cells, roles, favourable, "low" if lower_is_better else "high")
    rows = _complete_rows(needed, max_rows, notes)
    table = cells.table.iloc[rows] if len(rows) < len(cells.table) else cells.table
    y, scores, texts = (
        needed[r].iloc[rows] if r in needed else None for r in ("label", "score", "text")
    )

    s = pd.concat([read_attribute(table[attribute]) for attribute in attributes], axis=1)
    if not s.columns.is_unique:
        raise ValueError(f"`sensitive` names an attribute twice: {listing(s.columns)}.")
    top = read_privileged(s, privileged, benchmark.privileged if benchmark else {}, notes)
    for attribute, unknown in s.isna().sum().items():
        if unknown:
            notes.append(f"{attribute!r} is unknown for {unknown:,} of {len(s):,} rows.")

    protected = parts | {column for column in columns if key(column) in _PROTECTED}
    unused = dropped | {label, score} | (set() if keep_sensitive else protected)
    if texts is not None:
        X = texts.to_frame()
    elif benchmark is None:
        if others := [] if keep_sensitive else sorted(protected - parts - dropped - {label, score}):
            notes.append(f"Left out {listing(others)} too, as `keep_sensitive` is off.")
        X = read_features(table[[c for c in columns if c not in unused]], coded, cells.marks, notes)
    else:
        kinds = {c: as_category if c in coded else as_feature for c in columns if c not in unused}
        X = pd.DataFrame({c: read(table[c]) for c, read in kinds.items()}, index=table.index)
    if X.columns.empty:
        raise ValueError(" ".join([f"No column of {name} is left to be a feature.", *notes]))
    if benchmark is None:
        features = X.drop(columns=[*parts, text], errors="ignore")
        for doubt in doubts_about(features, y, s) + doubt_direction(scores, y, lower_is_better):
            warnings.warn(doubt, DataWarning, stacklevel=2)
            notes.append(doubt)
    several = len(attributes) > 1
    return Dataset(
        X=X,
        y=None if y is None else y.astype(int),
        s=s if several else s.iloc[:, 0],
        privileged=top if several else top[s.columns[0]],
        name=name,
        favourable=meaning or spelt,
        score=scores,
        text=text,
        notes=tuple(notes),
        word_lists=words,
    )


def _listed(names: str | Sequence[str] | None) -> list[str]:
    listed = [] if names is None else names if pd.api.types.is_list_like(names) else [names]
    return [str(name) for name in listed]


def _benchmark(source: str | Path | pd.DataFrame) -> Benchmark | None:
    if not isinstance(source, str) or Path(source).suffix or Path(source).is_file():
        return None
    name = find(source, [*BENCHMARKS, "synthetic"], "file or dataset")
    if name != "synthetic":
        return BENCHMARKS[name]
    from fairnb.data.synthetic import make_synthetic

    data = make_synthetic()
    table, attribute = data.X.join(data.s).assign(outcome=data.y), data.attributes[0]
    top = {attribute: str(data.privileged)}
    return Benchmark(data.name, lambda: table, "outcome", "1", data.favourable, attribute, top)


def _complete_rows(
    needed: dict[str, pd.Series], max_rows: int | None, notes: list[str]
) -> np.ndarray:
    """Return the positions of the rows that have all that is needed, or of a sample of them."""
    complete = np.ones(len(next(iter(needed.values()))), dtype=bool)
    for role, column in needed.items():
        if lacking := (complete & column.isna()).sum():
            notes.append(f"Left out {lacking:,} of {len(column):,} rows for having no {role}.")
        complete &= column.notna().to_numpy()
    rows = np.flatnonzero(complete)
    if not len(rows):
        raise ValueError(" ".join(["No row is left.", *notes]))
    if max_rows is None or max_rows >= len(rows):
        return rows
    notes.append(f"Kept a random sample of {max_rows:,} of {len(rows):,} rows.")
    return np.sort(np.random.default_rng(0).choice(rows, max_rows, replace=False))
