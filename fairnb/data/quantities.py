"""Reading numbers as people write them: 1,234.5 or 1.234,5, with a currency sign or as 12%."""

from collections.abc import Set

import numpy as np
import pandas as pd

from fairnb.data.names import MISSING, listing

_FORM = r"[+-]?((\d+|[1-9]\d{0,2}(T\d{2,3})*T\d{3})(D\d*)?|D\d+)([eE][+-]?\d+)?"
_FORMS = {
    ".": _FORM.replace("T", ",").replace("D", r"\."),
    ",": _FORM.replace("T", r"\.").replace("D", ","),
}
_NO_NUMBER = MISSING | {"none", "unknown", "missing", "inf", "-inf"}
_CURRENCY = "[$€£¥₹]|USD|EUR|GBP|CHF"
_REWRITES = {
    f"\\s*({_CURRENCY}|%)\\s*": "",
    "[ '\u2019\u00a0\u202f](\\d{3})\\b": r"\1",
    "^\u2212": "-",
    r"^\((.*)\)$": r"-\1",
    r"^([\d.,]+)-$": r"-\1",
}


def _bare(texts: pd.Series) -> pd.Series:
    """Strip what surrounds the digits."""
    if texts.str.contains(r"[^\d.,-]|-$").any():
        for pattern, replacement in _REWRITES.items():
            texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Return each row's code, and the text of every code that is not a way to say missing."""
    codes, values = pd.factorize(column)
    texts = pd.Series(values).astype("string[pyarrow]").str.strip()
    return codes, texts[~texts.str.lower().isin(_NO_NUMBER)]


def decimal_marks(table: pd.DataFrame) -> set[str]:
    """Return the decimal marks that the first rows of some text column prove to be in use."""
    marks = set()
    for _, column in table.head(200).select_dtypes(exclude="number").items():
        texts = _bare(_distinct(column)[1])
        fitting = [mark for mark, form in _FORMS.items() if texts.str.fullmatch(form).all()]
        marks |= set(fitting if len(fitting) == 1 else ())
    return marks


def as_quantity(column: pd.Series, marks: Set[str], *, required: bool = False) -> pd.Series | None:
    """Return a column as floats, or None if it holds categories and floats are not `required`.

    `marks` are the decimal marks that the rest of the file may use: they settle "1,234".

    >>> as_quantity(pd.Series(["1.234,5", "n/a", "12%"]), set()).tolist()
    [1234.5, nan, 0.12]
    """
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype(float)
        return numbers.where(np.isfinite(numbers))
    codes, written = _distinct(column)
    texts = _bare(written)
    fits = {mark: texts.str.fullmatch(form) for mark, form in _FORMS.items()}
    if not required and texts.str.fullmatch(r"0\d+|\d{16,}").any():
        return None  # a code, such as 02139
    possible = {mark for mark in fits if fits[mark].all()}
    if not possible:
        best = max(fits.values(), key=np.sum)
        if not required and (best.sum() <= 10 or np.isin(codes, best.index[best]).mean() < 0.5):
            return None
        raise ValueError(
            f"Column {column.name!r} holds numbers, but also {listing(written[~best], 5)}. "
            "Correct or empty those cells, or name the column in `drop` or `categorical`."
        )
    if len(possible) == 2 and (unclear := texts.str.contains("[.,]")).any():
        possible = set(marks) or (possible if texts.str.contains(",").any() else {"."})
        if len(possible) == 2:
            raise ValueError(
                f"In column {column.name!r}, the mark in {written[unclear].iloc[0]!r} could "
                "separate thousands or decimals. Save the file without thousands separators and "
                "with decimal points and commas between columns, or as .xlsx, or pass `decimal`."
            )
    priced = written[written.str.contains(_CURRENCY)].str.replace(r"[^A-Z$€£¥₹]", "", regex=True)
    if priced.nunique() > 1:
        raise ValueError(f"Column {column.name!r} mixes currencies: {listing(priced.unique())}.")
    texts = texts.str.replace("," if "." in possible else ".", "").str.replace(",", ".")
    numbers = texts.astype("float64[pyarrow]").astype(float)
    numbers = numbers.where(~written.str.endswith("%"), numbers / 100)
    values = numbers.where(np.isfinite(numbers)).reindex(codes).to_numpy()
    return pd.Series(values, index=column.index, name=column.name)
