"""Reading the columns that play a part: the label, the score and the sensitive attributes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from fairnb.data.columns import as_category, as_text
from fairnb.data.files import Cells
from fairnb.data.names import MISSING, find, key, listing, spell
from fairnb.data.quantities import as_quantity

MAX_GROUPS = 100
_NOT = "known given stated provided recorded reported specified available applicable"
UNKNOWN = MISSING | {"unknown", "unk", "missing", "declined", "refused", "undisclosed"}
UNKNOWN |= {f"not {word}" for word in _NOT.split()} | {"prefer not to say", "prefer not to answer"}


class Roles(NamedTuple):
    """The table's own names for the columns that play a part. An attribute may have several."""

    attributes: list[list[str]]
    label: str | None
    score: str | None
    text: str | None

    @property
    def parts(self) -> set[str]:
        """Every column that belongs to an attribute."""
        return {part for attribute in self.attributes for part in attribute}


def find_roles(columns: Sequence[str], sensitive: list[str], *others: str | None) -> Roles:
    """Match the attributes, and then the label, the score and the text, to a table's columns."""
    label, score, text = (c if c is None else find(c, columns, "column") for c in others)
    roles = Roles([_parts_of(attribute, columns) for attribute in sensitive], label, score, text)
    for role in label, score, text:
        if role in roles.parts or (role and role == text and role in (label, score)):
            raise ValueError(f"Column {role!r} is given two roles.")
    return roles


def read_needed(
    cells: Cells, roles: Roles, favourable: object, better: str
) -> tuple[dict[str, pd.Series], str]:
    """Return the label, score and text that a row must have, and the favourable outcome in words.

    `better` is "high" or "low": which scores a person would want.
    """
    _, label, score, text = roles
    needed, meaning = {}, ""
    if label is not None:
        needed["label"], spelling = read_outcome(cells.table[label], favourable)
        meaning = f"{label} = {spelling}"
    if score is not None:
        needed["score"] = read_score(cells.table[score], favourable, cells.marks)
        decided = favourable is not None and needed["score"].dropna().isin([0, 1]).all()
        if label is None and not decided and key(favourable) not in ("none", "1"):
            raise ValueError(
                f"{score!r} holds scores, where {better} is good: leave `favourable` out."
            )
        meaning = meaning or (f"{score} = {favourable}" if decided else f"a {better} {score}")
    if text is not None:
        needed["text"] = as_text(cells.table[text]).replace("", None)
    return needed, meaning


def read_outcome(column: pd.Series, favourable: object) -> tuple[pd.Series, str]:
    """Return 1.0 for the favourable value, 0.0 for the other and NaN for none, and its spelling."""
    outcomes = as_category(column, missing=UNKNOWN)
    values = list(outcomes.cat.categories)
    written = {spell(value) for value in column[outcomes.notna()].unique()}
    if any(f"{value}." in written for value in written):  # the mark of two files joined unchecked
        values = sorted(written)
    if len(values) != 2 or key(values[0]) == key(values[1]):
        raise ValueError(
            f"Column {column.name!r} must hold two outcomes, each spelt one way, but it holds "
            f"{listing(values) or 'nothing'}."
        )
    if favourable is None:
        raise ValueError(f"Set `favourable` to one of {listing(values)}, from {column.name!r}.")
    spelling = find(favourable, values, f"value in column {column.name!r} called")
    return outcomes.eq(spelling).astype(float).where(outcomes.notna()), spelling


def read_score(column: pd.Series, favourable: object, marks: set[str]) -> pd.Series:
    """Return scores as they are, and decisions as 1.0 where they spell `favourable`."""
    if column.nunique() <= 50:
        decisions = as_category(column, missing=UNKNOWN)
        keys = {key(value) for value in decisions.cat.categories}
        if keys <= {"0", "1"}:
            wanted = "0" if key(favourable) == "0" else "1"
            ones = [value for value in decisions.cat.categories if key(value) == wanted]
            return decisions.isin(ones).astype(float).where(decisions.notna())
        if not any(character.isdigit() for character in "".join(keys)) or (
            len(keys) == 2 and key(favourable) in keys
        ):
            return read_outcome(column, favourable)[0]
    return as_quantity(column, marks, required=True)


def _parts_of(attribute: str, columns: Iterable[str]) -> list[str]:
    """Return the columns that an attribute is made of: one, or two for "sex+race"."""
    names = list(columns)
    parts = [attribute] if key(attribute) in map(key, names) else attribute.split("+")
    return [find(part, names, "column") for part in parts]


def read_attribute(table: pd.DataFrame) -> pd.Series:
    """Return the groups that the columns form together, unknown wherever one of them is."""
    groups, *others = (as_category(table[name], missing=UNKNOWN) for name in table)
    for other in others:
        groups = (groups.astype("string") + "+" + other.astype("string")).astype("category")
    names = groups.cat.categories.astype(str)
    groups = groups.cat.rename_categories(names).rename("+".join(table.columns))
    if not 2 <= len(names) <= MAX_GROUPS:
        raise ValueError(
            f"{groups.name!r} must have from 2 to {MAX_GROUPS} known groups, but it has "
            f"{len(names):,}: {listing(names) or 'every cell is empty'}."
            + " Put a quantity such as age into bands."
            * (len(names) > 2)
        )
    return groups


def read_privileged(
    s: pd.DataFrame, given: object, defaults: dict[str, str], notes: list[str]
) -> dict[str, str]:
    """Name each attribute's privileged group: as given, by default, or else its largest."""
    if isinstance(given, Mapping):
        wanted = {find(name, s.columns, "sensitive attribute"): g for name, g in given.items()}
    else:
        listed = list(given) if isinstance(given, list | tuple) else [given]
        if given is not None and len(listed) != s.shape[1]:
            raise ValueError(f"`privileged` needs one group for each of {listing(s.columns)}.")
        wanted = dict(zip(s.columns, listed, strict=False))
    top = {}
    for name in s:
        group, parts = wanted.get(name), name.split("+")
        if group is None and set(parts) <= set(defaults):
            group = "+".join(defaults[part] for part in parts)
        elif group is None:
            group = s[name].value_counts().idxmax()
            notes.append(f"`privileged` is not set, so {name!r} uses its largest group, {group!r}.")
        top[name] = find(group, s[name].cat.categories, f"group of {name!r} called")
    return top
