"""Where tensors live."""

import torch


def pick_device(device: str) -> torch.device:
    """Resolve "auto" to CUDA or MPS where there is one, and refuse a device that is absent."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if device == "auto":
        return torch.device(next((name for name, there in present.items() if there), "cpu"))
    kind = str(device).partition(":")[0]
    if not {"cpu": True, "meta": True, **present}.get(kind):
        raise ValueError(f"device {device!r} is not available here. Use 'auto' or 'cpu'.")
    return torch.device(device)
