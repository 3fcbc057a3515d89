"""Draw the README's figure from chapter 2's recorded results."""

from pathlib import Path

from fairnb import plots
from fairnb.chapter import recorded

if __name__ == "__main__":
    plots.use_style()
    figure = plots.reversal(recorded("02_hidden_gaps-adult-sex")["rates"])
    figure.savefig(Path(__file__).parents[1] / "book" / "_static" / "lead.png", dpi=110)
