"""Make the embedded Adult and KDD Census tables from UCI's own files.

    python scripts/make_embedded.py FOLDER

FOLDER holds adult.data, adult.test, census-income.data and census-income.test, plain or with
.xz added. fairnb/data/embedded/README.md says where to get them.
"""

import argparse
import hashlib
import io
import lzma
from pathlib import Path

import pandas as pd

EMBEDDED = Path(__file__).parents[1] / "fairnb" / "data" / "embedded"
SHA256 = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    "census-income.data": "3676a81db7d3528f3f8b9f3c699d0f0aa28db45e6e994fa0b8ed38327539ee86",
    "census-income.test": "98402b1ab879573d0a7f38a699a40258080e25e33d3401e7bf9c96d3fa0fab8c",
}
ADULT_COLUMNS = """age workclass survey_weight education education_num marital_status occupation
relationship race sex capital_gain capital_loss hours_per_week native_country income"""
KDD_COLUMNS = """age class_of_worker industry_code occupation_code education wage_per_hour
enrolled_in_education marital_status industry occupation race hispanic_origin sex union_member
unemployment_reason employment_status capital_gain capital_loss dividends tax_filer_status
previous_region previous_state household_detail relationship survey_weight migration_msa
migration_region migration_within_region same_house_last_year previous_sunbelt employer_size
parents_present father_country mother_country native_country citizenship own_business
veteran_questionnaire veteran_benefits weeks_worked year income"""


def read_checked(folder: Path, name: str, columns: str) -> pd.DataFrame:
    """Read one of UCI's files, after checking its hash."""
    plain, packed = folder / name, folder / f"{name}.xz"
    if not plain.exists() and not packed.exists():
        raise SystemExit(f"{folder} holds neither {name} nor {name}.xz.")
    content = plain.read_bytes() if plain.exists() else lzma.decompress(packed.read_bytes())
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise SystemExit(f"{name} is not UCI's file: its sha256 should be {SHA256[name]}.")
    return pd.read_csv(
        io.BytesIO(content),
        names=columns.split(),
        skiprows=int(name == "adult.test"),  # its first line is a stray comment
        skipinitialspace=True,
        na_filter=False,
    )


def make_adult(folder: Path) -> pd.DataFrame:
    """Adult's 45,222 complete rows."""
    parts = [read_checked(folder, f"adult.{part}", ADULT_COLUMNS) for part in ("data", "test")]
    table = pd.concat(parts, ignore_index=True)
    table["income"] = table["income"].str.rstrip(".")
    return table[table.ne("?").all(axis=1)]


def make_kdd(folder: Path) -> pd.DataFrame:
    """KDD Census's 284,556 rows whose origin and previous state are known."""
    names = ("census-income.data", "census-income.test")
    table = pd.concat([read_checked(folder, n, KDD_COLUMNS) for n in names], ignore_index=True)
    table["income"] = table["income"].map({"- 50000.": "<=50K", "50000+.": ">50K"})
    codes = ["industry_code", "occupation_code", "own_business", "veteran_benefits"]
    table[codes] = table[codes].astype(str)
    needed = ["previous_state", "father_country", "mother_country", "native_country"]
    table = table[table[needed].ne("?").all(axis=1) & table["hispanic_origin"].ne("NA")]
    return table.replace("?", "Unknown")  # half of each migration column, so it stays a category


def write(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its survey weight, with text as categories."""
    table = table.drop(columns="survey_weight")
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].str.split().str.join(" ").astype("category")
    table.to_parquet(path, index=False, compression="zstd", compression_level=19)
    print(f"{path.name}: {len(table):,} rows, {path.stat().st_size / 1e6:.2f} MB")


def main() -> None:
    """Make both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder with UCI's four files")
    parser.add_argument("--output", type=Path, default=EMBEDDED, help="where to write")
    arguments = parser.parse_args()
    write(make_adult(arguments.folder), arguments.output / "adult.parquet")
    write(make_kdd(arguments.folder), arguments.output / "kdd.parquet")


if __name__ == "__main__":
    main()
