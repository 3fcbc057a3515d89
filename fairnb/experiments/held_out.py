"""Apply fitted models to rows that they have not seen, and measure them there."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fairnb import metrics
from fairnb.data import Dataset
from fairnb.estimators.classifier import FairClassifier, decide_together
from fairnb.estimators.teacher import Auditor

MEASURES = (
    "accuracy",
    "auc",
    "accepted",
    "dp_gap",
    "parity_ratio",
    "opportunity_gap",
    "fpr_gap",
    "odds_gap",
    "score_gap",
    "alpha_gap_scores",
    "alpha_gap_decisions",
    "constant_accuracy",
)


@dataclass(frozen=True)
class HeldOut:
    """One seed's validation or test rows, and what each setting made of them.

    Attributes
    ----------
    data : Dataset
    leakage : DataFrame, or a dict of them by attribute if there are several
        The auditor's estimate.
    scores, decisions : DataFrame of shape (rows, settings)
        A column for each value of ``setting``. Failed settings have none, and a model that only
        decides has no scores.
    models : dict
        The fitted model of each ``setting``.
    """

    data: Dataset
    leakage: Any
    scores: pd.DataFrame
    decisions: pd.DataFrame
    models: dict[int, Any]

    @classmethod
    def predict(cls, data: Dataset, auditors: dict[str, Auditor], models: dict[int, Any]) -> Self:
        """Apply each attribute's auditor, and each setting's model."""
        networks = {i: model for i, model in models.items() if type(model) is FairClassifier}
        odds = dict(zip(networks, decide_together([*networks.values()], data.X), strict=True))
        scores, decisions = {}, {}
        for i, model in models.items():
            if i in odds:
                scores[i], decisions[i] = expit(odds[i]), odds[i] > 0
                continue
            aware = (
                {"sensitive_features": data.s} if getattr(model, "needs_attribute", False) else {}
            )
            decisions[i] = np.asarray(model.predict(data.X, **aware))
            if hasattr(model, "predict_proba"):
                scores[i] = model.predict_proba(data.X, **aware)[:, 1]
        by_attribute = {name: auditor.leakage(data.X) for name, auditor in auditors.items()}
        leakage = by_attribute if len(auditors) > 1 else by_attribute[data.attributes[0]]
        decided = pd.DataFrame(decisions, data.X.index, dtype=np.int8)
        return cls(data, leakage, pd.DataFrame(scores, data.X.index), decided, models)

    def measure(self, setting: int, attribute: str, *, relative: bool = False) -> dict[str, float]:
        """Return a setting's measures by one attribute, or none if the setting failed."""
        if setting not in self.models:
            return {}
        data, decided = self.data.attribute(attribute), self.decisions[setting]
        leakage = self.leakage[attribute] if isinstance(self.leakage, dict) else self.leakage
        groups = {"sensitive_features": data.s, "privileged": data.privileged}
        alpha_groups = {**groups, "leakage": leakage, "relative": relative}
        found = metrics.group_metrics(data.y, decided, **groups).to_dict()
        share = np.asarray(data.y).mean()
        found["accepted"], found["constant_accuracy"] = decided.mean(), max(share, 1 - share)
        found["alpha_gap_decisions"] = metrics.expected_alpha_dp(decided, **alpha_groups)
        if setting in self.scores:
            scores = self.scores[setting]
            found["auc"] = roc_auc_score(data.y, scores)
            found["score_gap"] = metrics.dp_gap(scores, **groups)
            found["alpha_gap_scores"] = metrics.expected_alpha_dp(scores, **alpha_groups)
        return found
