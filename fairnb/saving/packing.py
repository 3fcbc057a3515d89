"""Turning a fitted model into JSON and attachments, and back."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from sklearn.pipeline import Pipeline

from fairnb import methods
from fairnb.data.encoding import OneHot, TableEncoder, TextEncoder, TreeColumns
from fairnb.estimators import AlphaThresholder, FairClassifier
from fairnb.models import MLP, Stack, TextCNN
from fairnb.saving.trust import ModelFileError, dump_without_rows, load_trusted


class UnsavedMethod(methods.Method):
    """Stands for a method of your own in a loaded model, which predicts but cannot be refitted."""

    label, weights = "Own method", ()

    def __init__(self, description: str) -> None:
        self.description = description

    def check(self) -> None:
        """Refuse to train."""
        raise ValueError(f"A model file holds no code: pass {self.description} again to refit.")


# The names on the left, and the fitted fields on the right, are the file format. A class may move
# or be renamed, but these must stay.
KINDS: dict[str, tuple[type, str]] = {
    "FairClassifier": (FairClassifier, "classes encoder plan n_features_in"),
    "AlphaThresholder": (
        AlphaThresholder,
        "classes groups base_rate estimator teacher calibrator thresholds mean_gap",
    ),
    "TableEncoder": (TableEncoder, "columns scales categories flagged slots sources"),
    "TextEncoder": (TextEncoder, "columns sources"),
    "OneHot": (OneHot, "encoder"),
    "TreeColumns": (TreeColumns, "encoder"),
    "Pipeline": (Pipeline, ""),
    "MLP": (MLP, ""),
    "TextCNN": (TextCNN, ""),
    "UnsavedMethod": (UnsavedMethod, ""),
    **{name: (getattr(methods, name), "") for name in methods.__all__ if name != "Method"},
}
_NAMES = {kind: name for name, (kind, _) in KINDS.items()}


def pack(value: Any, archive: zipfile.ZipFile) -> Any:
    """Describe a value in JSON, and put weights and scikit-learn's models in the archive."""

    def attach(suffix: str, content: bytes) -> str:
        archive.writestr(name := f"{len(archive.namelist())}.{suffix}", content)
        return name

    if isinstance(value, np.generic | Path):
        value = value.item() if isinstance(value, np.generic) else str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list):
        return [pack(item, archive) for item in value]
    if isinstance(value, tuple):
        return {"kind": "tuple", "items": pack(list(value), archive)}
    if isinstance(value, dict):
        return {"kind": "dict", "items": pack([list(pair) for pair in value.items()], archive)}
    if isinstance(value, np.ndarray):
        return {"kind": "array", "dtype": value.dtype.str, "items": pack(value.tolist(), archive)}
    if isinstance(value, methods.Method) and type(value) not in _NAMES:
        value = UnsavedMethod(repr(value))
    if type(value) not in _NAMES:
        return {"kind": "skops", "file": attach("skops", dump_without_rows(value))}
    kind = _NAMES[type(value)]
    given = {"steps": value.steps} if kind == "Pipeline" else value.get_params(deep=False)
    fitted = {f: vars(value)[f"{f}_"] for f in KINDS[kind][1].split() if f"{f}_" in vars(value)}
    packed: dict[str, Any] = {"kind": kind}
    for section, fields in (("parameters", given), ("fitted", fitted)):
        packed[section] = {name: pack(field, archive) for name, field in fields.items()}
    if hasattr(value, "network_"):
        packed["weights"] = attach("safetensors", _dump_weights(value.network_))
    return packed


def unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    """Rebuild what `pack` described."""
    if not isinstance(value, dict):
        return [unpack(item, archive) for item in value] if isinstance(value, list) else value
    kind, items = value["kind"], unpack(value.get("items"), archive)
    if kind in ("tuple", "dict"):
        return tuple(items) if kind == "tuple" else dict(items)
    if kind == "array":
        return np.array(items, dtype=value["dtype"])
    if kind == "skops":
        return load_trusted(archive.read(value["file"]))
    if kind not in KINDS:
        raise ModelFileError(f"holds a {kind!r}, which this release does not know. Upgrade fairnb.")
    make, fields = KINDS[kind]
    made = make(**{name: unpack(given, archive) for name, given in value["parameters"].items()})
    for name in fields.split() if value["fitted"] else ():
        setattr(made, f"{name}_", unpack(value["fitted"][name], archive))
    if "weights" in value:
        made.network_ = made.plan_.build(len(made.encoder_.sources_), 2, 1, torch.Generator())
        made.network_.load_state_dict(_load_weights(archive.read(value["weights"])))
    return made


def _dump_weights(network: Stack) -> bytes:
    """A file has an MLP's first layer as (width, 1, units), apart from its (1, units, 1) bias."""
    weights = network.state_dict()
    if (first := weights.get("first")) is not None:
        weights.update(first=first[:, :-1].transpose(0, 1), first_bias=first[:, -1:].mT.clone())
    return safetensors.torch.save({name: w.contiguous() for name, w in weights.items()})


def _load_weights(content: bytes) -> dict[str, torch.Tensor]:
    weights = safetensors.torch.load(content)
    if "first" in weights:
        parts = weights["first"].transpose(0, 1), weights.pop("first_bias").mT
        weights["first"] = torch.cat(parts, dim=1)
    return weights
