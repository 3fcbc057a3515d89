import numpy as np
import pandas as pd

from fairnb.metrics import portrait

X = pd.DataFrame({"age": np.arange(100.0), "role": ["wife"] * 10 + ["other"] * 90, "same": 1})


def test_by_hand():
    found = portrait(X, X["role"] == "wife", min_count=10)
    assert found.to_numpy().tolist() == [["role", "wife", 1, 0.1], ["age", "at most 49.5", 1, 0.5]]


def test_a_few_people_are_never_described():
    assert portrait(X, X["role"] == "wife").empty
    assert portrait(X, np.zeros(100, bool)).empty
