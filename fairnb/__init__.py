"""Measure and mend unfairness when features leak a sensitive attribute."""

from fairnb import attributions, losses, methods, metrics, models
from fairnb.copying import copy_chapters
from fairnb.data import Dataset, load_dataset
from fairnb.estimators import AlphaThresholder, Auditor, FairClassifier, Teacher
from fairnb.experiments import sweep

__all__ = [
    "AlphaThresholder",
    "Auditor",
    "Dataset",
    "FairClassifier",
    "Teacher",
    "attributions",
    "copy_chapters",
    "load_dataset",
    "losses",
    "methods",
    "metrics",
    "models",
    "sweep",
]
