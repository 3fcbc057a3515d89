"""What kind of thing a column holds, and whether it can be a feature."""

import re
from collections.abc import Collection, Iterable, Set

import numpy as np
import pandas as pd

from fairnb.data.encoding import MAX_CATEGORIES
from fairnb.data.names import MISSING, key, spell
from fairnb.data.quantities import as_quantity

_CODE_NAME = re.compile(r"(^|[\W_])(zip|zipcode|postcode|code)$")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|key|ssn|phone)\.?$|^id[\W_])|[a-z]I[Dd]$")
_MONTHS = "january february march april may june july august september october november december"
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b|\d{4}[-/.]\d[-/.]\d\b|\d{4}[-/.]\d\d[-/.]\d\b"
    rf"|(\d{{1,2}}[-. ]+)?({'|'.join(f'{m[:3]}({m[3:]})?' for m in _MONTHS.split())})[-. ]+\d"
)


def as_category(
    column: pd.Series, *, missing: Collection[str] = MISSING, known: Iterable[str] = ()
) -> pd.Series:
    """Merge the spellings of each value into the `known` one, or else the most common one.

    >>> as_category(pd.Series(["Male", "male ", "Male", "n/a"])).tolist()
    ['Male', 'Male', 'Male', nan]
    """
    codes, values = pd.factorize(column)
    if len(values) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {len(values):,} different values, and the limit is "
            f"{MAX_CATEGORIES:,}. Merge the rare ones, or name the column in `drop`."
        )
    spellings = {key(name): name for name in known}
    texts, counts = list(map(spell, values)), np.bincount(codes + 1)[1:]
    for _, text in sorted(zip(-counts, texts, strict=True)):
        if key(text) not in missing:
            spellings.setdefault(key(text), text)
    names = pd.Index(sorted(spellings.values()), dtype=str)
    recode = np.append(names.get_indexer([spellings.get(key(text)) for text in texts]), -1)
    return pd.Series(
        pd.Categorical.from_codes(recode[codes], names), column.index, name=column.name
    )


def as_text(column: pd.Series) -> pd.Series:
    """Return a column as strings without padding; an empty cell is an empty string."""
    return column.astype("string[pyarrow]").fillna("").str.strip().astype(str)


def as_feature(column: pd.Series, marks: Set[str] = frozenset()) -> pd.Series:
    """Return a column as quantities or categories, or as text if it has too many for that."""
    if column.dtype == "category" and len(column.cat.categories) <= MAX_CATEGORIES:
        return as_category(column)
    coded = column.dtype in ("category", "bool", "boolean") or _CODE_NAME.search(key(column.name))
    if not coded and (numbers := as_quantity(column, marks)) is not None:
        return numbers
    return as_category(column) if column.nunique() <= MAX_CATEGORIES else as_text(column)


def why_not_a_feature(column: pd.Series) -> str | None:
    """Say why a model could learn nothing general from a column that `as_feature` returned."""
    known = column.dropna()
    distinct = pd.Series(known.unique())
    if known.empty:
        return "it is empty"
    mostly_distinct = len(distinct) > max(20, len(known) / 2)
    named_as_id = _ID_NAME.search(str(column.name)) and len(distinct) > max(20, len(known) / 100)
    if column.dtype == float:
        counts_up = len(distinct) == len(known) > 20 and np.ptp(distinct) < 1.5 * len(known)
        is_id = (named_as_id or counts_up) and (distinct % 1 == 0).all()
        return "it looks like an ID. If it is a quantity, rename or rescale it" if is_id else None
    if distinct.head(200).astype(str).str.lower().str.match(_DATE).mean() > 0.8:
        return "it holds dates. To use it, turn it into a quantity, such as an age in years"
    if mostly_distinct or named_as_id:
        return "it looks like an ID or free text. For a model of the text, name it in `text`"
    return None


def read_features(
    table: pd.DataFrame, coded: set[str], marks: set[str], notes: list[str]
) -> pd.DataFrame:
    """Give each column of a reader's table its kind, and leave out those that have none."""
    features = {}
    for name in table:
        if name in coded:
            features[name] = as_category(table[name])
        elif reason := why_not_a_feature(column := as_feature(table[name], marks)):
            notes.append(f"Left out column {name!r}: {reason}.")
        else:  # as_category refuses what as_feature left as text
            features[name] = column if column.dtype in (float, "category") else as_category(column)
    return pd.DataFrame(features, index=table.index)
