"""Sweeps how many alike neighbours Schelling's agents need, and plots how many are happy.

Usage: python schelling_sweep.py [PLOT.png]
"""

import sys

import tickwood as tw
from matplotlib.figure import Figure

NEEDED = range(2, 7)
SEEDS = range(1, 11)
STEPS = 40


def main(path: str = "schelling.png") -> None:
    table = tw.sweep("schelling", {"needed": NEEDED}, seeds=SEEDS, steps=STEPS, every=1)
    happy = table["happy"].reshape(len(NEEDED), len(SEEDS), STEPS)

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for needed, runs in zip(NEEDED, happy, strict=True):
        axes.plot(runs.mean(axis=0), label=str(needed))
        axes.fill_between(range(STEPS), runs.min(axis=0), runs.max(axis=0), alpha=0.2)
        print(f"needing {needed} alike, {runs[:, -1].mean():.0f} are happy")
    axes.set(xlabel="tick", ylabel="happy agents", title=f"Mean and range of {len(SEEDS)} seeds")
    axes.legend(title="alike neighbours needed")
    figure.savefig(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
