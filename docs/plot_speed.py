#!/usr/bin/env python3
"""Plots gemm's speed against size beside cuBLAS, from the benchmark's JSON. Needs matplotlib.

    python3 docs/plot_speed.py docs/gemm-speed.json docs/gemm-speed.svg
"""
import json
import re
import sys

import matplotlib.pyplot as plt

PRECISIONS = {"c": "Complex32", "z": "Complex64"}
SIDES = {"ours_us": "oxiblas", "vendor_us": "cuBLAS, the better of gemm and gemm3m"}


def square_cases(results, letter):
    """(n, result) for each n × n × n product of one precision, in order of size."""
    pattern = re.compile(rf"{letter}gemm:nn:(\d+)x\1x\1(:explain)?")
    matches = ((pattern.fullmatch(result["case"]), result) for result in results)
    return sorted(((int(match[1]), result) for match, result in matches if match), key=lambda case: case[0])


def main(source, target):
    with open(source) as lines:
        results = [json.loads(line) for line in lines]
    # Text stays text, and the same data gives the same file.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oxiblas"})
    figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    for panel, (letter, precision) in zip(panels, PRECISIONS.items()):
        cases = square_cases(results, letter)
        sizes = [n for n, _ in cases]
        for key, label in SIDES.items():
            panel.plot(sizes, [8e-6 * n**3 / result[key] for n, result in cases], marker="o", label=label)
        panel.set_xscale("log", base=2)
        panel.set_xticks(sizes, map(str, sizes))
        panel.set(title=precision, xlabel="m = n = k")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="TFLOP/s, counting 8mnk", ylim=0)
    panels[1].legend()
    figure.suptitle(results[0]["card"])
    figure.savefig(target, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
