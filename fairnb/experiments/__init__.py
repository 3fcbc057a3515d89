"""Train many settings over many seeds, and choose among them without looking at test rows."""

from fairnb.experiments.grids import settings_for
from fairnb.experiments.selection import average, choose, front
from fairnb.experiments.sweeps import HeldOut, sweep

__all__ = ["HeldOut", "average", "choose", "front", "settings_for", "sweep"]
