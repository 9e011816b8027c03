#!/usr/bin/env python3
"""Plots the ratios of the benchmark's random cases, and prints the manual's table of them. Needs matplotlib.

    cargo run --release --example bench -- --json --sweep 400 >sweep.json
    python3 docs/plot_sweep.py sweep.json sweep.svg
"""
import json
import re
import sys
from statistics import geometric_mean

import matplotlib.pyplot as plt

LEAST_RATIO = 0.8
FAMILIES = {
    "`gemm`": "[cz]gemm",
    "`herk`": "[cz]herk",
    "`gemv`": "[cz]gemv",
    "`her`": "[cz]her",
    "Vector operations": "[cz](scal|axpy|copy|dot[uc]|nrm2)",
    "`spmm`": "[sdcz]b(sr|ell)mm",
    "Planar products": "hplanar",
}


def print_row(name, results):
    ratios = [result["ratio"] for result in results]
    slow = sum(ratio < LEAST_RATIO for ratio in ratios)
    worst = min(results, key=lambda result: result["ratio"])
    print(f"| {name} | {len(ratios)} | {geometric_mean(ratios):.2f} | {slow} | {worst['ratio']:.2f}: `{worst['case']}` |")


def main(source, target):
    with open(source) as lines:
        results = [json.loads(line) for line in lines]
    compared = [result for result in results if result.get("ratio")]
    if not compared:
        sys.exit(f"no case in {source} has a vendor's time")
    # Text stays text, and the same data gives the same file.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oxiblas"})
    figure, panel = plt.subplots(figsize=(10, 5), layout="constrained")
    print(f"| Operation | Cases | Geometric mean | Below {LEAST_RATIO} | The worst |\n|---|---|---|---|---|")
    for name, operations in FAMILIES.items():
        if family := [result for result in compared if re.match(f"{operations}:", result["case"])]:
            print_row(name, family)
            panel.scatter(*zip(*((result["vendor_us"], result["ratio"]) for result in family)), s=12, label=name.strip("`"))
    print_row("All", compared)
    for result in results:
        if not result.get("ratio"):
            print(f"left out: {result['case']}: {result.get('failed', 'no vendor')}", file=sys.stderr)
    panel.axhline(LEAST_RATIO, color="grey", linestyle="--")
    panel.set(xscale="log", yscale="log", xlabel="The vendor's time (µs)", ylabel="Its time over ours", title=compared[0]["card"])
    panel.grid(alpha=0.3)
    panel.legend()
    figure.savefig(target, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
