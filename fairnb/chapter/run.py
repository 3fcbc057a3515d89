"""One run of a chapter: its data on the way in, and its tables on the way out."""

import inspect
import os
import tempfile
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython

from fairnb import plots
from fairnb.chapter.display import literal, say
from fairnb.chapter.parameters import read_parameters, refuse_unknown
from fairnb.data import Dataset, load_dataset
from fairnb.data.encoding import UnseenValueWarning
from fairnb.metrics import UndefinedGapWarning, UnknownGroupWarning


def begin(namespace: dict[str, Any]) -> "Run":
    """Check a chapter's parameters, convert them in place, and set the book's plot style.

    Call it as ``begin(globals())`` straight after the parameters cell.
    """
    refuse_unknown(namespace.get("In", []))
    namespace.update(read_parameters(namespace))
    plots.use_style()
    # Chapters say these things in their own words, beside the numbers that they concern.
    for category in (UndefinedGapWarning, UnknownGroupWarning, UnseenValueWarning):
        warnings.simplefilter("ignore", category)
    warnings.filterwarnings("ignore", "IProgress not found")  # importing Captum asks for widgets
    request = getattr(get_ipython(), "parent_header", {})
    if not request.get("content", {}).get("allow_stdin", True):
        os.environ["TQDM_DISABLE"] = "1"  # nobody is watching, and a bar would stay in the page
    return Run(dict(namespace))


@dataclass
class Run:
    """A chapter's checked parameters, and the calls that depend on them."""

    parameters: dict[str, Any] = field(repr=False)
    loaded: list[dict[str, Any]] = field(default_factory=list)

    @property
    def training(self) -> dict[str, Any]:
        """The options to pass on to `sweep`, `FairClassifier` and `Teacher`."""
        return {name: self.parameters[name] for name in ("epochs", "device")}

    def load(self, *, two_groups: bool = False, **changes: Any) -> Dataset:
        """Load the dataset that the parameters name, and say what it holds.

        Parameters
        ----------
        two_groups : bool
            For chapters about one attribute on a table. Groups other than the privileged one are
            pooled if there are several, and the reader is told.
        **changes
            Arguments of `load_dataset` that replace the chapter's parameters.
        """
        names = list(inspect.signature(load_dataset).parameters)[1:]
        options = {k: self.parameters[k] for k in names if self.parameters.get(k) is not None}
        data = load_dataset(self.parameters["dataset"], **(options | changes))
        if two_groups:
            data = _two_groups(data)
        self.record(data)
        say(describe(data))
        return data

    def record(self, data: Dataset) -> None:
        """Note a dataset's size, for the ``data.csv`` that `save` writes."""
        for name in data.attributes:
            known = int(data.attribute(name).s.notna().sum())
            row = {"dataset": data.name, "attribute": name, "rows": len(data), "known": known}
            self.loaded.append(row | {"features": data.X.shape[1]})

    def save(self, files: dict[str, str | bytes] | None = None, **tables: pd.DataFrame) -> None:
        """With `output_dir`, write each table as ``name.csv``, and any other `files` by name.

        Call it once, last. Nothing is replaced until everything is written, so a run that fails
        leaves earlier results whole. A named index is kept, and an unnamed one is not.
        """
        folder: Path | None = self.parameters.get("output_dir")
        if folder is None:
            return
        if self.loaded:
            tables.setdefault("data", pd.DataFrame(self.loaded))
        contents = {f"{name}.csv": to_csv(frame) for name, frame in tables.items()} | (files or {})
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished") as drafts:
            for name, content in contents.items():
                Path(drafts, name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
            for name in contents:
                Path(drafts, name).replace(folder / name)


def to_csv(frame: pd.DataFrame) -> str:
    """Write a table so that a spreadsheet takes none of its text for a formula.

    >>> to_csv(pd.DataFrame({"=1+1": ["@home", -2]})).splitlines()
    ["'=1+1", "'@home", '-2']
    """

    def as_text(value: Any) -> Any:
        risky = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
        return f"'{value}" if risky else value

    flat = frame.reset_index() if any(frame.index.names) else frame.copy()
    for name in flat.select_dtypes(exclude=["number", "bool"]):
        flat[name] = flat[name].astype(object).map(as_text)
    return flat.rename(columns=as_text).to_csv(
        index=False, float_format="%.6g", lineterminator="\n"
    )


def describe(data: Dataset) -> str:
    """Say in Markdown what a dataset holds, and what was left out of it."""
    size = f"{len(data):,} rows and {data.X.shape[1]} feature{'s' * (data.X.shape[1] > 1)}"
    sentences = [f"**{literal(data.name)}** has {size}."]
    if data.y is not None:
        outcome = literal(data.favourable)
        sentences.append(f"The favourable outcome, {outcome}, holds for {data.y.mean():.1%}.")
    for name in data.attributes:
        part = data.attribute(name)
        groups = [
            f"{count:,} {literal(group)}{' (the privileged group)' * (group == part.privileged)}"
            for group, count in part.s.value_counts().items()
        ]
        unknown = [f"{part.s.isna().sum():,} unknown"] * bool(part.s.isna().any())
        sentences.append(f"By {literal(name)}: {', '.join(groups + unknown)}.")
    return " ".join([*sentences, *map(literal, data.notes)])


def _two_groups(data: Dataset) -> Dataset:
    if data.text or isinstance(data.s, pd.DataFrame):
        raise ValueError(
            "This chapter studies one attribute of a table. Set sensitive to one name. "
            "Chapter 9 takes text, and chapters 10 and 12 take several attributes."
        )
    if data.s.nunique() <= 2:
        return data
    rest = f"Not {data.privileged}"
    pooled = data.s.astype(object).where(data.s.isna() | (data.s == data.privileged), rest)
    note = "This chapter compares two groups, so all but the privileged one are pooled."
    return replace(data, s=pooled.astype("category"), notes=(*data.notes, note))
