"""The scikit-learn classifier that trains a network with any method."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fairnb.data.encoding import TextEncoder, as_frame
from fairnb.estimators.inputs import read_labels, seed_from
from fairnb.estimators.trainer import Trainer, to_inputs
from fairnb.methods import Method, Plain
from fairnb.metrics.inputs import check_aligned
from fairnb.models import MLP, Inputs, Stack, TextCNN
from fairnb.models.stack import log_odds
from fairnb.training import Schedule, predict


class FairClassifier(ClassifierMixin, BaseEstimator):
    """A network trained with a fairness penalty. It never needs the attribute to predict.

    Parameters
    ----------
    method : Method, optional
        From `fairnb.methods`. The default is plain training.
    network : MLP or TextCNN, optional
        The default is ``MLP()``, or ``TextCNN()`` when `X` is a lone column of strings.
        A method's teacher has the same shape as the student.
    epochs : int, optional
        The default is enough for about 900 steps and at most 40, which is 15 on Adult.
    batch_size : int
        The most rows in a batch.
    learning_rate : float
        Adam's first rate, which falls to zero along a cosine.
    device : str
        Where to train. ``"auto"`` takes CUDA or MPS where there is one. The fitted network is
        kept on the CPU.
    random_state : int or None
        Fixes the weights, the batches and the dropout. The global random state is never used.

    Attributes
    ----------
    classes_ : array of shape (2,)
        The labels, sorted. The second is the favourable one.
    encoder_ : TableEncoder or TextEncoder
    network_ : Stack
        The student. No teacher is kept.

    Examples
    --------
    >>> import fairnb
    >>> from fairnb.methods import STFS
    >>> train, _, test = fairnb.load_dataset("adult", max_rows=2000).split(seed=0)
    >>> model = fairnb.FairClassifier(STFS(strength=10), epochs=2)
    >>> model.fit(train.X, train.y, sensitive_features=train.s).predict_proba(train.X).shape
    (1400, 2)
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    classes_: np.ndarray
    encoder_: Any
    network_: Stack
    plan_: MLP | TextCNN
    n_features_in_: int

    def __init__(
        self,
        method: Method | None = None,
        network: MLP | TextCNN | None = None,
        *,
        epochs: int | None = None,
        batch_size: int = 512,
        learning_rate: float = 3e-3,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.network = network
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : DataFrame or array of shape (n, d)
            Numbers, categories and blanks are all encoded here.
        y : array of shape (n,)
        sensitive_features : array of shape (n,), or DataFrame
            Group names, missing where unknown. The columns of a DataFrame are separate
            attributes, unlike in Fairlearn; for an intersection, pass one combined column.
        """
        (model,) = self.fit_each([self.method], X, y, sensitive_features=sensitive_features)
        if isinstance(model, Exception):
            raise model
        for name in filter(lambda name: name.endswith("_"), vars(model)):
            setattr(self, name, getattr(model, name))
        return self

    def fit_each(
        self, methods: Sequence[Method | None], X: Any, y: Any, *, sensitive_features: Any = None
    ) -> list[Self | Exception]:
        """Fit a copy with each method, all side by side. A setting that fails gives its error."""
        if strangers := [m for m in methods if not isinstance(m, Method | None)]:
            raise TypeError(
                f"A method is an object such as STFS(strength=10), not {strangers[0]!r}."
            )
        X = X if isinstance(X, pd.DataFrame | pd.Series) else as_frame(X).to_numpy()
        classes, labels = read_labels(y, X)
        if sensitive_features is not None:
            check_aligned(sensitive_features, y, "sensitive_features")
        trainer = trainer_for(self, X, self.device)
        chosen = [method or Plain() for method in methods]
        needed = any(method.needs_groups for method in chosen)
        rows = trainer.rows(labels, sensitive_features if needed else None)

        def adopt(method: Method | None, student: Stack) -> Any:
            model = clone(self).set_params(method=copy.copy(method))
            return as_fitted(model, classes, student, trainer.encoder, trainer.plan)

        students = zip(methods, trainer.fit_students(chosen, rows), strict=True)
        return [s if isinstance(s, Exception) else adopt(method, s) for method, s in students]

    def encode(self, X: Any) -> Inputs:
        """Return rows as `network_` takes them. An array's columns are in the training order."""
        check_is_fitted(self)
        if not isinstance(X, pd.DataFrame | pd.Series):
            X = as_frame(X)
            if X.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {X.shape[1]} features, but FairClassifier is expecting "
                    f"{self.n_features_in_} features as input."
                )
            X.columns = self.encoder_.columns_
        return to_inputs(self.encoder_, X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the (n,) log-odds of the favourable label."""
        check_is_fitted(self)
        return decide_together([self], X)[0].astype(float)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (n, 2) probabilities. The second column is the score."""
        scores = expit(self.decision_function(X))
        return np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> np.ndarray:
        """Return the (n,) labels: favourable where the score is above one half."""
        favourable = self.decision_function(X) > 0
        return self.classes_[favourable.astype(int)]

    def attributions(self, X: Any, *, steps: int = 50) -> pd.DataFrame:
        """Explain the log-odds of each row by integrated gradients.

        Returns
        -------
        DataFrame
            For a table, each column's signed share: (n, d). For text, the L2 norm of each
            word's attributions, as a long table of ``row`` (a position), ``word``, ``attribution``.
        """
        inputs = self.encode(X)
        with torch.no_grad():
            found = torch.cat([self.network_.attributions(x, steps)[0] for x in inputs.chunks()])
        if isinstance(self.encoder_, TextEncoder):
            texts = enumerate(zip(self.encoder_.words(X), found.tolist(), strict=True))
            long = [(i, *pair) for i, both in texts for pair in zip(*both, strict=False)]
            return pd.DataFrame(long, columns=["row", "word", "attribution"])
        slots = pd.DataFrame(found.numpy().T, self.encoder_.slots_, getattr(X, "index", None))
        return slots.groupby(level=0).sum().T[self.encoder_.columns_]

    def __sklearn_tags__(self) -> Tags:
        """Tell scikit-learn that blanks and categories are welcome, and three classes are not."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        return tags


def trainer_for(model: FairClassifier, X: Any, device: str) -> Trainer:
    """Return a trainer for the rows `X`, with a classifier's network and schedule."""
    seed = seed_from(model.random_state)
    schedule = Schedule(model.epochs, model.batch_size, model.learning_rate, seed)
    return Trainer(X, model.network, schedule, device)


def as_fitted(
    model: FairClassifier, classes: np.ndarray, network: Stack, encoder: Any, plan: MLP | TextCNN
) -> FairClassifier:
    """Give a classifier a network that is already trained."""
    model.classes_, model.network_, model.encoder_, model.plan_ = classes, network, encoder, plan
    model.n_features_in_ = len(encoder.columns_)
    return model


def decide_together(models: Sequence[FairClassifier], X: Any) -> list[np.ndarray]:
    """Return each model's `decision_function`, encoding `X` once for models fitted together."""
    sharing = {id(model.encoder_): model for model in models}
    inputs = {encoder: model.encode(X) for encoder, model in sharing.items()}
    logits = (predict(model.network_, inputs[id(model.encoder_)]) for model in models)
    return [log_odds(each)[0].numpy() for each in logits]
