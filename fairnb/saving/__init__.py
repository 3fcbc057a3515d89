"""Model files: a zip archive of JSON, safetensors and skops, from which no code is ever run."""

from fairnb.saving.archive import FORMAT_VERSION, load_model, save_model
from fairnb.saving.packing import KINDS
from fairnb.saving.trust import TRUSTED, ModelFileError

__all__ = ["FORMAT_VERSION", "KINDS", "TRUSTED", "ModelFileError", "load_model", "save_model"]
