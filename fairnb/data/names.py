"""Matching the names and values that people type to those that a table holds."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_BLANKS = "na n/a n.a n.a. nan <na> nat null \\n ? . - -- \u2013 \u2014"
_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #num! #name?"
MISSING = frozenset(["", *_BLANKS.split(), *_SPREADSHEET_ERRORS.split()])
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0{1,2}")


def spell(value: object) -> str:
    """Write a value as text, without padding, and 1.0 as 1.

    >>> spell("  New   York "), spell(7.0)
    ('New York', '7')
    """
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def key(value: object) -> str:
    """Return what all spellings of a value have in common.

    >>> key("MALE ") == key("Male"), key(True) == key(1.0) == key("1") == key("yes")
    (True, True)
    """
    text = spell(unicodedata.normalize("NFKC", str(value))).casefold()
    text = re.sub(r"(?<=[a-z])\.$", "", text)
    if text.isdecimal():  # spreadsheets drop the zeros in front of a code
        return text.lstrip("0") or "0"
    return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values, for a message."""
    quoted = [repr(str(value)[:40]) for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def find(wanted: object, choices: Iterable[str], what: str) -> str:
    """Return the choice that `wanted` spells, or raise an error with the closest ones."""
    by_key = {key(choice): choice for choice in choices}
    if key(wanted) in by_key:
        return by_key[key(wanted)]
    close = [by_key[match] for match in difflib.get_close_matches(key(wanted), by_key)]
    hint = f"Did you mean {listing(close)}?" if close else f"Found: {listing(by_key.values(), 30)}."
    raise ValueError(f"There is no {what} {str(wanted)!r}. {hint}")
