"""Measure and mend unfairness when features leak a sensitive attribute."""

from fairnb import attributions, losses, methods, metrics, models
from fairnb.copying import copy_chapters
from fairnb.data import Dataset, load_dataset
from fairnb.estimators import AlphaThresholder, Auditor, FairClassifier, Teacher
from fairnb.experiments import sweep
from fairnb.saving import load_model, save_model

__all__ = [
    "AlphaThresholder",
    "Auditor",
    "Dataset",
    "FairClassifier",
    "Teacher",
    "attributions",
    "copy_chapters",
    "load_dataset",
    "load_model",
    "losses",
    "methods",
    "metrics",
    "models",
    "save_model",
    "sweep",
]
