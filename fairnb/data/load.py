"""From a name, a file or a DataFrame to a Dataset."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairnb.data.dataset import Dataset


def load_dataset(source, *, sensitive=None, keep_sensitive=False, max_rows=None, **options):
    """Load an embedded table."""
    if source == "synthetic":
        from fairnb.data.synthetic import make_synthetic

        return make_synthetic()
    table = pd.read_parquet(Path(__file__).parent / "embedded" / f"{source}.parquet")
    if max_rows:
        table = table.sample(min(max_rows, len(table)), random_state=0)
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    table["race"] = pd.Categorical(np.where(table["race"] == "White", "White", "Non-White"))
    y = (table.pop("income") == ">50K").astype(int)
    sensitive, top = sensitive or "sex", {"sex": "Male", "race": "White"}
    privileged = top[sensitive] if isinstance(sensitive, str) else {a: top[a] for a in sensitive}
    X = table if keep_sensitive else table.drop(columns=["sex", "race"])
    name = {"adult": "Adult", "kdd": "KDD Census"}[source]
    return Dataset(X, y, table[sensitive], privileged, name, "income above 50k")
