"""Draw the times that bench/optimize.py measured. Usage: chart.py TIMES.json OUT.svg"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt


def main(source: str, target: str) -> None:
    times = sorted(json.loads(Path(source).read_text()).items(), key=lambda item: item[1]["theirs"])
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7.5, 0.35 * len(times) + 1), layout="constrained")
    for key, label, colour, offset in (
        ("theirs", "fastest peer", "#adb5bd", 0.2),
        ("ours", "regraft", "#1971c2", -0.2),
    ):
        places = [row + offset for row in range(len(times))]
        bars = axes.barh(places, [1000 * seconds[key] for _, seconds in times], 0.4, label=label, color=colour)
        axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
    axes.set_yticks(range(len(times)), [name for name, _ in times])
    axes.set_xlabel("optimize, file to file, in milliseconds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(target, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
