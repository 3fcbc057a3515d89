"""Model files: a zip archive of JSON, safetensors and skops, from which no code is ever run."""

import io
import json
import os
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairnb import methods
from fairnb.data.encoding import OneHot, TableEncoder, TextEncoder, TreeColumns
from fairnb.estimators import AlphaThresholder, FairClassifier
from fairnb.models import MLP, TextCNN

FORMAT_VERSION = 1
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
    **{name: (getattr(methods, name), "") for name in methods.__all__ if name != "Method"},
}
# What scikit-learn's trees, calibrators and networks need, beyond what skops itself trusts.
TRUSTED = [
    "functools.partial",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils.validation.check_array",
]
KEPT_ROWS = {"_fit_X", "support_vectors_", "X_train_", "X_"}  # where scikit-learn keeps rows


class ModelFileError(ValueError):
    """A model that cannot be saved safely, or a file that cannot be loaded."""


class UnsavedMethod(methods.Method):
    """Stands for a method of your own in a loaded model, which predicts but cannot be refitted."""

    label, weights = "Own method", ()

    def __init__(self, description: str) -> None:
        self.description = description

    def check(self) -> None:
        """Refuse to train."""
        raise ValueError(f"A model file holds no code: pass {self.description} again to refit.")


KINDS["UnsavedMethod"] = (UnsavedMethod, "")
_NAMES = {kind: name for name, (kind, _) in KINDS.items()}


def save_model(model: FairClassifier | AlphaThresholder, path: str | Path) -> None:
    """Write a fitted model, with its encoder, to one file.

    The new file is read back before it takes the place of an old one. It holds no training rows,
    and for a `FairClassifier` no teacher. An `AlphaThresholder` needs its teacher to predict.

    Examples
    --------
    >>> import fairnb, tempfile
    >>> data = fairnb.load_dataset("adult", max_rows=500)
    >>> model = fairnb.FairClassifier(epochs=1).fit(data.X, data.y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fairnb.save_model(model, f"{folder}/model.fairnb")
    ...     fairnb.load_model(f"{folder}/model.fairnb").predict(data.X).shape
    (500,)
    """
    if type(model) not in (FairClassifier, AlphaThresholder):
        raise TypeError(f"Expected a FairClassifier or an AlphaThresholder, not {type(model)}.")
    check_is_fitted(model)
    path, content = Path(path), io.BytesIO()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to save the model in.")
    versions = {name: version(name) for name in ("fairnb", "scikit-learn", "skops", "torch")}
    header = {"format": "fairnb", "format_version": FORMAT_VERSION, "versions": versions}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(header | {"model": _pack(model, archive)}))
    _read(content, "The model")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unfinished") as drafts:
        with Path(drafts, "model").open("wb") as draft:
            draft.write(content.getvalue())
            draft.flush()
            os.fsync(draft.fileno())
        Path(drafts, "model").replace(path)


def load_model(path: str | Path) -> FairClassifier | AlphaThresholder:
    """Read a file that `save_model` wrote, in this release or an earlier one.

    A file that is cut short, newer, foreign or holds an untrusted type raises a `ValueError`. If
    it holds models from another version of scikit-learn, a warning or the error names both.
    """
    return _read(io.BytesIO(Path(path).read_bytes()), str(path))


def _read(content: io.BytesIO, name: str) -> Any:
    mismatch = ""
    try:
        with zipfile.ZipFile(content) as archive, warnings.catch_warnings():
            header = json.loads(archive.read("model.json"))
            if header["format"] != "fairnb":
                raise ValueError("it has another program's header")
            if header["format_version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"has format version {header['format_version']}, and this release reads up "
                    f"to {FORMAT_VERSION}. Upgrade fairnb."
                )
            then, now = header["versions"]["scikit-learn"], version("scikit-learn")
            if then != now and any(part.endswith(".skops") for part in archive.namelist()):
                mismatch = (
                    f" It was saved with scikit-learn {then} and this is {now}, which may predict "
                    f"differently: install scikit-learn=={then}, or fit the model again."
                )
            warnings.simplefilter("ignore", InconsistentVersionWarning)  # said once, below
            model = _unpack(header["model"], archive)
        if not isinstance(model, FairClassifier | AlphaThresholder):
            raise ValueError("it holds no classifier")
    except ModelFileError as error:
        raise ModelFileError(f"{name} {error}{mismatch}") from None
    except Exception as error:  # damage can surface as any error of the four libraries
        cause = f"is cut short, damaged or not a fairnb model file ({error})."
        raise ModelFileError(f"{name} {cause}{mismatch}") from error
    if mismatch:
        warnings.warn(f"{name} holds scikit-learn models.{mismatch}", stacklevel=3)
    return model


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    """Describe a value in JSON, and put weights and scikit-learn's models in the archive."""

    def attach(suffix: str, content: bytes) -> str:
        archive.writestr(name := f"{len(archive.namelist())}.{suffix}", content)
        return name

    if isinstance(value, np.generic | Path):
        value = value.item() if isinstance(value, np.generic) else str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list):
        return [_pack(item, archive) for item in value]
    if isinstance(value, tuple):
        return {"kind": "tuple", "items": _pack(list(value), archive)}
    if isinstance(value, dict):
        return {"kind": "dict", "items": _pack([list(pair) for pair in value.items()], archive)}
    if isinstance(value, np.ndarray):
        return {"kind": "array", "dtype": value.dtype.str, "items": _pack(value.tolist(), archive)}
    if isinstance(value, methods.Method) and type(value) not in _NAMES:
        value = UnsavedMethod(repr(value))
    if type(value) not in _NAMES:
        import skops.io  # slow to import, and only wrapped models need it

        if keepers := [part for part in _parts(value) if KEPT_ROWS & vars(part).keys()]:
            raise ModelFileError(f"{type(keepers[0]).__name__} keeps training rows: use another.")
        return {"kind": "skops", "file": attach("skops", skops.io.dumps(value))}
    kind = _NAMES[type(value)]
    given = {"steps": value.steps} if kind == "Pipeline" else value.get_params(deep=False)
    fitted = {f: vars(value)[f"{f}_"] for f in KINDS[kind][1].split() if f"{f}_" in vars(value)}
    packed: dict[str, Any] = {"kind": kind}
    for section, fields in (("parameters", given), ("fitted", fitted)):
        packed[section] = {name: _pack(field, archive) for name, field in fields.items()}
    if hasattr(value, "network_"):
        weights = {name: w.contiguous() for name, w in value.network_.state_dict().items()}
        packed["weights"] = attach("safetensors", safetensors.torch.save(weights))
    return packed


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(value, dict):
        return [_unpack(item, archive) for item in value] if isinstance(value, list) else value
    kind, items = value["kind"], _unpack(value.get("items"), archive)
    if kind in ("tuple", "dict"):
        return tuple(items) if kind == "tuple" else dict(items)
    if kind == "array":
        return np.array(items, dtype=value["dtype"])
    if kind == "skops":
        return _load_trusted(archive.read(value["file"]))
    if kind not in KINDS:
        raise ModelFileError(f"holds a {kind!r}, which this release does not know. Upgrade fairnb.")
    make, fields = KINDS[kind]
    made = make(**{name: _unpack(given, archive) for name, given in value["parameters"].items()})
    for name in fields.split() if value["fitted"] else ():
        setattr(made, f"{name}_", _unpack(value["fitted"][name], archive))
    if "weights" in value:
        made.network_ = made.plan_.build(len(made.encoder_.sources_), 2, 1, torch.Generator())
        made.network_.load_state_dict(safetensors.torch.load(archive.read(value["weights"])))
    return made


def _load_trusted(content: bytes) -> Any:
    import skops.io

    if strangers := sorted(set(skops.io.get_untrusted_types(data=content)) - set(TRUSTED)):
        raise ModelFileError(f"holds types that fairnb does not trust: {strangers}.")
    model = skops.io.loads(content, trusted=TRUSTED)
    # scikit-learn follows a tree's links unchecked, so a wrong one would crash the process.
    for part in _parts(model):
        for nodes in (tree.nodes for step in getattr(part, "_predictors", ()) for tree in step):
            inner = nodes["is_leaf"] == 0
            _check_tree(part, inner, nodes["left"], nodes["right"], nodes["feature_idx"])
        if tree := getattr(part, "tree_", None):
            left, right = tree.children_left, tree.children_right
            _check_tree(part, left != -1, left, right, tree.feature)
    return model


def _check_tree(owner: Any, inner: np.ndarray, left: Any, right: Any, feature: Any) -> None:
    links = np.stack([left, right])
    onward = ((links > np.arange(len(inner))) & (links < len(inner))).all(axis=0)
    if not (
        len(inner) and (onward & (feature >= 0) & (feature < owner.n_features_in_))[inner].all()
    ):
        raise ValueError("a tree points outside itself")


def _parts(value: Any) -> Iterator[Any]:
    """Yield a scikit-learn object and every one inside it."""
    if type(value).__module__.startswith("sklearn.") and hasattr(value, "__dict__"):
        yield value
        value = vars(value)
    if isinstance(value, dict | list | tuple) or getattr(value, "dtype", None) == np.dtype("O"):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
