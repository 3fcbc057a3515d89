import gzip
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fairnb.data import files, load_dataset, read_table
from fairnb.data.encoding import TableEncoder

ROLES = {"sensitive": "sex", "label": "approved", "favourable": "yes"}
CLEAN = "pay,town,zip,sex,approved\n1200.5,Zürich,02139,F,yes\n,Leeds,10001,M,no\n0,Leeds,,,yes\n"
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace("1200.5", "1.200,50")
FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": SEMICOLONS,
    "sep-line.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "bars.txt": CLEAN.replace(",", "|"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.CSV": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "empty-rows.csv": "\n" + CLEAN.replace("no\n", "no\n\n,,,,\n  \n"),
    "title.csv": "Loans, by town\n\nExported:,today,,,\n" + CLEAN,
    "footer.csv": CLEAN + "Total,,,,2\n(3 rows)\n",
    "joined.csv": CLEAN.replace("no\n", f"no\n{HEADER}\n"),
    "padded.csv": CLEAN.replace(",", " , ").rstrip(),
    "trailing.csv": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing-header.csv": HEADER + ",\n" + BODY,
    "index.csv": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "quoted.csv": CLEAN.replace("1200.5", '"$1,200.50"'),
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="loans.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def assert_is_the_clean_table(data):
    expected = {
        "pay": [1200.5, np.nan, 0],
        "town": pd.Categorical(["Zürich", "Leeds", "Leeds"]),
        "zip": pd.Categorical(["02139", "10001", None]),
    }
    pd.testing.assert_frame_equal(data.X, pd.DataFrame(expected))
    assert data.y.tolist() == [1, 0, 1]
    pd.testing.assert_series_equal(data.s, pd.Series(["F", "M", None], None, "category", "sex"))


@pytest.mark.parametrize("name", FORMS)
def test_text_forms(name, write):
    assert_is_the_clean_table(load_dataset(write(FORMS[name], name), **ROLES))


def test_excel_parquet_and_dataframe(write, tmp_path):
    table = pd.read_csv(write(CLEAN), dtype={"zip": str})
    table.to_parquet(tmp_path / "loans.parquet")
    with pd.ExcelWriter(tmp_path / "loans.xlsx") as book:
        pd.DataFrame({"Read me": ["first"]}).to_excel(book, sheet_name="Cover", index=False)
        table.to_excel(book, sheet_name="Loans", index=False, startrow=3, startcol=1)
        book.sheets["Loans"]["A1"] = "Loans by town"
    before = table.copy()
    for source in table, table.convert_dtypes(), tmp_path / "loans.parquet":
        assert_is_the_clean_table(load_dataset(source, **ROLES))
    data = load_dataset(tmp_path / "loans.xlsx", **ROLES)
    assert_is_the_clean_table(data)
    assert "Read the largest sheet, 'Loans'." in data.notes
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", CLEAN.replace("1200.5", "1,200.5"), "row 1 under the header has 6 cells"),
        ("a.csv", CLEAN[:-8], "row 3 under the header has 2 cells"),
        ("a.csv", CLEAN.replace(",no", ',"no'), "never closed"),
        ("a.csv", CLEAN.replace("zip", "Town "), "More than one column is named 'town'"),
        ("a.csv", SEMICOLONS.replace("1.200,50", "1.200"), "thousands or decimals"),
        ("a.xlsx", CLEAN, "cannot be read as a .xlsx file"),
        ("a.parquet", CLEAN, "cannot be read as a .parquet file"),
        ("a.xls", CLEAN, r"Save a.xls as .*\.xlsx"),
    ],
)
def test_refusals_name_the_cause(name, content, message, write):
    with pytest.raises(ValueError, match=message):
        load_dataset(write(content, name), **ROLES)


def test_decimal_settles_an_ambiguous_file(write):
    path = write(SEMICOLONS.replace("1.200,50", "1.200"))
    assert [load_dataset(path, **ROLES, decimal=d).X["pay"][0] for d in ".,"] == [1.2, 1200]


def test_symbols_in_utf_8_are_not_taken_for_windows_text(write):
    assert read_table(write("a;b\n" + "1;≤50K\n" * 30))["b"][0] == "≤50K"


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"loan\.csv"):
        load_dataset(tmp_path / "loan.csv", **ROLES)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_BYTES"])
def test_limits_are_checked_before_parsing(limit, write, monkeypatch):
    monkeypatch.setattr(files, limit, 2)
    monkeypatch.setattr("pyarrow.csv.read_csv", lambda *_: pytest.fail("parsed"))
    with pytest.raises(ValueError, match="limit"):
        load_dataset(write(CLEAN), **ROLES)


def test_one_new_row_is_encoded_as_its_training_twin(write):
    train = load_dataset(write(CLEAN), **ROLES).X
    encoder = TableEncoder().fit(train)
    path = write("ref;ZIP;Town ;pay\n007;2139; ZÜRICH;1200,5\n", "new.csv")
    for like in train, encoder, SimpleNamespace(encoder_=encoder):
        rows = read_table(path, like=like)
        assert list(rows) == ["pay", "town", "zip", "ref"]
        np.testing.assert_array_equal(encoder.encode(rows), encoder.encode(train[:1]))
    assert read_table(path, like=train).iloc[0].tolist() == [1200.5, "Zürich", "02139", "007"]


def test_new_rows_with_blanks_unseen_categories_or_a_column_missing(write):
    train = load_dataset(write(CLEAN), **ROLES).X
    rows = read_table(write("pay,town,zip\n,Oslo,\n"), like=train)
    assert rows.dtypes.astype(str).tolist() == ["float64", "category", "category"]
    with pytest.warns(UserWarning, match="'town': 1"):
        TableEncoder().fit(train).encode(rows)
    with pytest.raises(ValueError, match="no column 'zip'"):
        read_table(write("pay,town\n1,Oslo\n"), like=train)
    with pytest.raises(ValueError, match="'pay' holds numbers, but also 'lots'"):
        read_table(write("pay,town,zip\nlots,Oslo,1\n"), like=train)


def test_new_rows_without_a_model_are_read_as_training_rows_are(write):
    path = write(SEMICOLONS)
    train = load_dataset(path, **ROLES).X
    pd.testing.assert_frame_equal(read_table(path)[train.columns], train)


def test_new_sentences(write):
    like = pd.DataFrame({"review": ["so good", "so bad"]})
    rows = read_table(write('Review\n"Good, really"\nbad; very\nfine\nok\nno\n'), like=like)
    assert rows["review"].tolist() == ["Good, really", "bad; very", "fine", "ok", "no"]
