"""scikit-learn estimators: the fair classifiers, the models of leakage, and their peers."""

from fairnb.estimators.classifier import FairClassifier
from fairnb.estimators.optimpre import OptimPre
from fairnb.estimators.peers import EOP, GroupThresholds, Reduction
from fairnb.estimators.teacher import Auditor, Teacher, boosted_trees
from fairnb.estimators.thresholder import AlphaThresholder

__all__ = [
    "EOP",
    "AlphaThresholder",
    "Auditor",
    "FairClassifier",
    "GroupThresholds",
    "OptimPre",
    "Reduction",
    "Teacher",
    "boosted_trees",
]
