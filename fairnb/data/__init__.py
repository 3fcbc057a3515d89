"""Named datasets, readers' own files, and their encoding."""

from fairnb.data.dataset import Dataset, bias_labels
from fairnb.data.load import load_dataset

__all__ = ["Dataset", "bias_labels", "load_dataset"]
