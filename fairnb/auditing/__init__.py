"""Audit one model's decisions, with every row's leakage from a model that never saw that row."""

from fairnb.auditing.evidence import calibration, compare_known, leakage_summary, leaking_features
from fairnb.auditing.folds import MOST_FITTED, out_of_fold_leakage, out_of_fold_scores
from fairnb.auditing.judging import bands, decide, verdicts

__all__ = [
    "MOST_FITTED",
    "bands",
    "calibration",
    "compare_known",
    "decide",
    "leakage_summary",
    "leaking_features",
    "out_of_fold_leakage",
    "out_of_fold_scores",
    "verdicts",
]
