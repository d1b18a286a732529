"""Draws docs/accuracy-and-speed.svg from the table of that name in docs/benchmarks.md. Needs matplotlib.

python benchmarks/plot.py
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"


def rows():
    """Each system's name, LAS, words a second if known, and whether the LAS is a published one."""
    section = (DOCS / "benchmarks.md").read_text("utf-8").split("## Accuracy and speed")[1].split("\n## ")[0]
    for name, las, speed in re.findall(r"^\| ([^|]+) \| ([0-9.]+[^|]*) \| ([^|]*) \|$", section, re.MULTILINE):
        digits = re.sub(r"\D", "", speed)
        yield name.replace("`", ""), float(las.split()[0].rstrip(",")), int(digits or 0), "published" in las


def main():
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "arcspan", "font.size": 10}
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name, las, speed, is_published in rows():
        label, colour = (f"{name}, published LAS", "#666666") if is_published else (name, "#1565c0")
        if speed:
            axes.plot(speed, las, "o", color=colour, markerfacecolor="white" if is_published else colour)
            axes.annotate(label, (speed, las), (0, 7), textcoords="offset points", ha="center", color=colour)
        else:
            axes.axhline(las, linestyle="--", linewidth=1, color=colour)
            axes.annotate(
                f"{label}; speed not measured", (1100, las), (0, -12), textcoords="offset points", color=colour
            )
    axes.set(xscale="log", xlim=(1000, 150_000), ylim=(77, 93))
    axes.set(xlabel="Words a second, on one core", ylabel="LAS on EWT, from raw text")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "accuracy-and-speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
