"""Which scikit-learn models may go into a file, and which may come out of one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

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


def dump_without_rows(model: Any) -> bytes:
    """Serialise a scikit-learn model, unless it holds training rows."""
    import skops.io  # slow to import, and only wrapped models need it

    if keepers := [part for part in _parts(model) if KEPT_ROWS & vars(part).keys()]:
        raise ModelFileError(f"{type(keepers[0]).__name__} keeps training rows: use another.")
    return skops.io.dumps(model)


def load_trusted(content: bytes) -> Any:
    """Rebuild a scikit-learn model, unless it holds an untrusted type or a broken tree."""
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
