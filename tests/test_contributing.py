import re
from pathlib import Path

import fairnb


def test_the_guides_example_method_works():
    guide = (Path(__file__).parents[1] / "book" / "contributing.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1], names)

    data = fairnb.load_dataset("adult", sensitive="sex", max_rows=4000)
    settings = [names["Covariance"](strength) for strength in (0, 10)]
    table = fairnb.sweep(data, settings, seeds=1, epochs=10)

    gaps = table[table["split"] == "test"].set_index("strength")["dp_gap"].abs()
    assert gaps[10] < gaps[0] / 2
