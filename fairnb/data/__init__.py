"""Named datasets, readers' own files, and their encoding."""

from fairnb.data.dataset import Dataset, bias_labels
from fairnb.data.doubts import DataWarning
from fairnb.data.load import load_dataset
from fairnb.data.new_rows import read_table

__all__ = ["DataWarning", "Dataset", "bias_labels", "load_dataset", "read_table"]
