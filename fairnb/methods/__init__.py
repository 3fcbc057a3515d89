"""Ways to train fairly. Each holds its parameters and gives the training loop a penalty."""

from fairnb.methods.adversary import AdverLearn
from fairnb.methods.alpha_gap import AlphaGap
from fairnb.methods.base import Method, Plain
from fairnb.methods.defi import DeFI, Explanation
from fairnb.methods.group_penalties import HSIC, DPGap, PrejudiceRemover
from fairnb.methods.stfs import STFS

__all__ = [
    "HSIC",
    "STFS",
    "AdverLearn",
    "AlphaGap",
    "DPGap",
    "DeFI",
    "Explanation",
    "Method",
    "Plain",
    "PrejudiceRemover",
]
