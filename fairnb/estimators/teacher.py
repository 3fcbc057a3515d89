"""Models of leakage: how well the features give the group away."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from fairnb.data.encoding import TreeColumns, as_frame
from fairnb.estimators.classifier import FairClassifier, as_fitted
from fairnb.estimators.inputs import read_labels, seed_from
from fairnb.estimators.trainer import Trainer, to_inputs
from fairnb.methods.base import Attribute
from fairnb.methods.defi import bias_only_teacher
from fairnb.metrics.inputs import read_groups
from fairnb.models import MLP, TextCNN
from fairnb.training import Schedule, predict


def boosted_trees(random_state: int | None = 0, *, early_stopping: bool = True) -> Pipeline:
    """Return unfitted gradient-boosted trees that take any table, or text, as it is.

    Early stopping keeps the probabilities honest on small tables. It sets a tenth of the rows
    aside, and needs two rows of every class.
    """
    trees = HistGradientBoostingClassifier(early_stopping=early_stopping, random_state=random_state)
    return make_pipeline(TreeColumns(), trees)


class Teacher(BaseEstimator):
    """Estimate the leakage P(group | x), from whichever rows have a known group.

    This is the model that STFS and DeFI train for themselves. To judge them, use an `Auditor`.

    Parameters
    ----------
    estimator : MLP, TextCNN or scikit-learn classifier, optional
        The default is the default network of `FairClassifier`.
    epochs, device, random_state
        As for `FairClassifier`.

    Attributes
    ----------
    groups_ : list
        The group names.

    Examples
    --------
    >>> import fairnb
    >>> train, _, _ = fairnb.load_dataset("adult", max_rows=2000).split(seed=0)
    >>> list(fairnb.Teacher(epochs=2).fit(train.X, train.s).leakage(train.X))
    ['Female', 'Male']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        epochs: int | None = None,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def _choose(self, codes: np.ndarray, seed: int) -> Any:
        return self.estimator

    def fit(self, X: Any, sensitive_features: Any) -> Self:
        """Fit on the rows of `X`, (n, d), whose entry in `sensitive_features`, (n,), is known."""
        codes, self.groups_ = read_groups(sensitive_features, like=X)
        known, seed = codes >= 0, seed_from(self.random_state)
        model = self._choose(codes[known], seed)
        if isinstance(model, MLP | TextCNN | None):
            trainer = Trainer(X, model, Schedule(self.epochs, seed=seed), self.device)
            attribute = Attribute(torch.tensor(codes).long(), len(self.groups_))
            self.model_ = trainer.fit_teacher(attribute).cpu()
            self.encoder_, self.plan_ = trainer.encoder, trainer.plan
        else:
            self.model_ = clone(model).fit(as_frame(X)[known], codes[known])
        return self

    def leakage(self, X: Any) -> pd.DataFrame:
        """Return (n, groups) probabilities, with a column for each group name."""
        check_is_fitted(self)
        if isinstance(self.model_, torch.nn.Module):
            logits = predict(self.model_, to_inputs(self.encoder_, X))[0]
            found = logits.double().softmax(0).T.numpy()
        else:
            found = self.model_.predict_proba(as_frame(X))
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(found, index=index, columns=self.groups_)

    def bias_only(self, X: Any, y: Any) -> FairClassifier:
        """Return DeFI's bias-only teacher c(h(x)), with this network as h and c fitted to `y`."""
        check_is_fitted(self)
        if not isinstance(self.model_, torch.nn.Module):
            raise TypeError("A bias-only teacher is built on a network, and this one is not.")
        classes, labels = read_labels(y, X)
        network = bias_only_teacher(self.model_, to_inputs(self.encoder_, X), torch.tensor(labels))
        model = FairClassifier(network=self.estimator)
        return as_fitted(model, classes, network, copy.copy(self.encoder_), self.plan_)


class Auditor(Teacher):
    """Estimate leakage in order to judge models, with boosted trees by default.

    It has the parameters and calls of `Teacher`, but is another model, so that no method is
    marked by the teacher it trained against. ``Auditor(MLP())`` is a network.
    """

    def _choose(self, codes: np.ndarray, seed: int) -> Any:
        if self.estimator is not None:
            return self.estimator
        counts = np.bincount(codes)
        return boosted_trees(
            seed, early_stopping=counts.min() > 1 and len(codes) >= 10 * len(counts)
        )
