"""Write examples/loans.csv: 6,000 synthetic loan applications. No row describes a real person.

    python scripts/make_example.py

The made-up lender's score never sees sex, but it marks down part-time work and career breaks,
which are more common among the women here. Sex is recorded for a random fifth of the rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

# Each occupation's share of men, its share of women, and its usual full-time income.
OCCUPATIONS = {
    "Construction": (0.20, 0.01, 46_000),
    "Transport": (0.14, 0.02, 40_000),
    "Engineering": (0.16, 0.05, 66_000),
    "Finance": (0.14, 0.13, 62_000),
    "Retail": (0.16, 0.17, 33_000),
    "Office": (0.12, 0.17, 42_000),
    "Teaching": (0.06, 0.17, 47_000),
    "Nursing": (0.015, 0.18, 45_000),
    "Childcare": (0.005, 0.10, 30_000),
}


def make_loans(rows: int = 6000, seed: int = 0) -> pd.DataFrame:
    """Draw the applications, the lender's scores and its decisions."""
    rng = np.random.default_rng(seed)
    woman = rng.random(rows) < 0.45
    men, women, pay = np.array(list(OCCUPATIONS.values())).T
    job = np.where(woman, rng.choice(len(pay), rows, p=women), rng.choice(len(pay), rows, p=men))
    age = rng.integers(21, 68, rows)
    part_time = rng.random(rows) < np.where(woman, 0.35, 0.08)
    career_break = (rng.random(rows) < np.where(woman, 0.35, 0.05)) * rng.integers(1, 6, rows)
    career_break = np.minimum(career_break, age - 21)
    income = pay[job] * np.where(part_time, 0.65, 1) * rng.lognormal(0, 0.28, rows)
    amount = rng.lognormal(9.4, 0.55, rows)
    missed = rng.poisson(0.5, rows)
    years = np.minimum(rng.gamma(2, 3, rows), age - 18).round()
    housing = rng.choice(["Rent", "Mortgage", "Own"], rows, p=[0.45, 0.4, 0.15])
    log_odds = -1.0 + 1.5 * np.log(income / amount) - 1.1 * missed + 0.06 * years
    log_odds += 0.5 * (housing != "Rent") - 0.7 * part_time - 0.3 * career_break
    return pd.DataFrame(
        {
            "id": [f"L{number:05d}" for number in range(1, rows + 1)],
            "age": age,
            "occupation": np.array(list(OCCUPATIONS))[job],
            "hours": np.where(part_time, "Part-time", "Full-time"),
            "career_break_years": career_break,
            "years_in_job": pd.Series(years, dtype="Int64").mask(rng.random(rows) < 0.03),
            "income": income.round(-2).astype(int),
            "housing": housing,
            "missed_payments": missed,
            "amount": amount.round(-2).astype(int),
            "sex": np.where(rng.random(rows) < 0.2, np.where(woman, "F", "M"), ""),
            "score": expit(log_odds).round(4),
            "approved": np.where(log_odds + rng.normal(0, 0.8, rows) > 0, "yes", "no"),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "examples" / "loans.csv"
    parser.add_argument("--output", type=Path, default=default, help="where to write")
    make_loans().to_csv(parser.parse_args().output, index=False, lineterminator="\n")
