"""Named datasets, readers' own files, and their encoding."""

from fairnb.data.dataset import Dataset, bias_labels
from fairnb.data.files import read_table
from fairnb.data.load import DataWarning, load_dataset

__all__ = ["DataWarning", "Dataset", "bias_labels", "load_dataset", "read_table"]
