#!/usr/bin/env python3
"""Plots time and memory from 2k to 1M elements, and one thread against two: scale.py BINARY FIGURE

The beam is stiff (E = 1e9), and takes its first five steps of 1/60 s, factorisations included.
Exits 0 if a million elements fit in 6 GiB, and if under `cg` they take at most 20 times the time of
100,000 and 12 times the memory.
"""

import sys

import beam
from matplotlib import pyplot

ACROSS = [4, 7, 10, 15, 22, 32]
STEPS = 5
COLOURS = {"auto": "#0072b2", "cg": "#d55e00"}
ELEMENTS = [30 * across**3 for across in ACROSS]

Runs = dict[tuple[str, int], list[beam.Run]]


def measure(binary: str, solver: str, threads: int, across: int) -> beam.Run:
    settings = [f"solver.linear={solver}", f"time.steps={STEPS}"]
    rounds = 3 if across <= 15 else 1
    runs = [beam.run(binary, across, 1e9, *settings, threads=threads) for _ in range(rounds)]
    best = min(runs, key=lambda run: run.seconds)
    print(
        f"{solver:4} {threads} threads {30 * across**3:7} elements  {best.seconds / STEPS:8.4f} s a step"
        f"  {best.peak_mib:5.0f} MiB  {best.counts['linear_iterations']:4} linear iterations",
        flush=True,
    )
    return best


def plot(runs: Runs, path: str) -> None:
    figure, (time, memory, gain) = pyplot.subplots(1, 3, figsize=(12, 4), layout="constrained")
    for solver, colour in COLOURS.items():
        one, two = ([run.seconds / STEPS for run in runs[solver, threads]] for threads in (1, 2))
        time.loglog(ELEMENTS, two, "o-", color=colour, label=f"{solver}, two threads")
        time.loglog(ELEMENTS, one, "--", color=colour, label=f"{solver}, one thread")
        memory.loglog(ELEMENTS, [run.peak_mib for run in runs[solver, 2]], "o-", color=colour)
        gain.semilogx(ELEMENTS, [a / b for a, b in zip(one, two, strict=True)], "o-", color=colour)
    labels = ["time for a step (s)", "peak memory (MiB)", "speed on two threads, over that on one"]
    for axes, label in zip((time, memory, gain), labels, strict=True):
        axes.set(xlabel="elements", ylabel=label)
        axes.grid(color="0.9")
    gain.set_ylim(bottom=0)
    time.legend(frameon=False)
    figure.suptitle("A stiff beam under backward Euler, from 2,000 elements to a million")
    figure.savefig(path, dpi=120)


def main(binary: str, figure: str) -> int:
    runs: Runs = {(solver, threads): [] for solver in COLOURS for threads in (1, 2)}
    for across in ACROSS:
        for (solver, threads), series in runs.items():
            series.append(measure(binary, solver, threads, across))
    plot(runs, figure)
    small, large = runs["cg", 2][ACROSS.index(15)], runs["cg", 2][-1]
    time, memory = large.seconds / small.seconds, large.peak_mib / small.peak_mib
    print(f"Under cg, from 101,250 elements to 983,040: {time:.1f}x the time, {memory:.1f}x the memory")
    return int(time > 20 or memory > 12 or max(series[-1].peak_mib for series in runs.values()) > 6144)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
