"""Draws the ratios in the tables that the other benchmarks have written, as performance.svg."""

import argparse
import re
import statistics
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import report

# For each table, its title and its peers.
SUITES = {
    "programs.md": ("NumPy programs with loops", "NumPy, Numba"),
    "results.md": ("Fused kernels", "NumPy, PyTorch, Inductor, XLA, ONNX Runtime"),
    "gradients.md": ("Losses with their gradients", "PyTorch, Inductor, JAX"),
    "models.md": ("Published models", "PyTorch, Inductor, ONNX Runtime, OpenVINO"),
}


def ratios_in(table: Path) -> list[float]:
    """The first ratio of each row, which is that to the fastest peer."""
    rows = re.findall(r"^\|.*? (\d+\.\d+)x \|", table.read_text(), re.MULTILINE)
    return list(map(float, rows))


def draw(folder: Path) -> Figure:
    figure = Figure(figsize=(9, 1.2 + 0.6 * len(SUITES)), layout="constrained")
    axes = figure.subplots()
    labels = []
    for row, (table, (title, peers)) in enumerate(SUITES.items()):
        ratios = ratios_in(folder / table)
        mean = statistics.geometric_mean(ratios)
        colors = ["#2a7ab9" if ratio >= 1 else "#c8553d" for ratio in ratios]
        axes.scatter(ratios, [row] * len(ratios), c=colors, alpha=0.55, linewidths=0)
        axes.vlines(mean, row - 0.2, row + 0.2, color="black")
        axes.text(mean, row - 0.24, f"{mean:.2f}x", ha="center", fontsize=9)
        labels.append(f"{title} ({len(ratios)})\n{peers}")
    axes.axvline(1, color="gray", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set_ylim(len(labels) - 0.6, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("time of the fastest peer / time of cinn; a bar is the geometric mean")
    axes.set_title(f"On {report.machine()}", fontsize=10)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chart", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    folder = parser.parse_args().output
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        draw(folder).savefig(folder / "performance.svg")


if __name__ == "__main__":
    main()
