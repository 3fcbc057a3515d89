"""scikit-learn estimators: the fair classifiers, the models of leakage, and their peers."""

from fairnb.estimators.classifier import FairClassifier
from fairnb.estimators.teacher import Auditor, Teacher, boosted_trees

__all__ = ["Auditor", "FairClassifier", "Teacher", "boosted_trees"]
