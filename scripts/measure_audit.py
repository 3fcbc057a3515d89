"""Measure the audit chapter's time and peak memory on a large made-up CSV file (Linux only)."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

CHAPTER = Path(__file__).parents[1] / "book" / "12_audit.ipynb"
PIECE = 50_000  # written a piece at a time, as a child process starts with its parent's peak


def piece(rng: np.random.Generator) -> pa.Table:
    """Return 24 quantities, 6 categories (one of 500 values), a group, a score and a label."""
    male = rng.random(PIECE) < 0.5
    numbers = {f"x{i}": rng.normal(male * (i < 4) * 0.8).round(3) for i in range(24)}
    codes = {f"c{i}": rng.integers(n, size=PIECE) for i, n in enumerate([500, 3, 5, 8, 12, 20])}
    score = np.round(600 + 40 * numbers["x0"] + 40 * numbers["x9"])
    repaid = np.where(score + rng.normal(0, 40, PIECE) > 600, "yes", "no")
    categories = {name: np.char.add("k", code.astype(str)) for name, code in codes.items()}
    roles = {"sex": np.where(male, "M", "F"), "score": score, "repaid": repaid}
    return pa.table(numbers | categories | roles)


def main() -> None:
    """Write the file, audit it on one thread, and print what that took."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help=f"in steps of {PIECE}")
    rows, rng = parser.parse_args().rows, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        with csv.CSVWriter(f"{folder}/big.csv", piece(rng).schema) as writer:
            for _ in range(max(rows // PIECE, 1)):
                writer.write(piece(rng))
        given = {"dataset": "big.csv", "sensitive": "sex", "score": "score", "threshold": 620}
        given |= {"label": "repaid", "favourable": "yes", "simulations": 0, "output_dir": "out"}
        command = [sys.executable, "-m", "papermill", CHAPTER, "run.ipynb", "-y", json.dumps(given)]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)
        seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        summary = json.loads(Path(folder, "out", "summary.json").read_text(encoding="utf-8"))
    print(
        f"{summary['rows']:,} rows: {seconds:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of "
        f"processor time, peak memory {used.ru_maxrss * 1024 / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    main()
