"""Statistics by group and by bin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def station_anomalies(station: Array, temp: Array, n_stations: int) -> tuple[Array, Array, Array]:
    """Returns each station's mean and spread, and each reading's z-score. Gaps are NaN."""
    valid = ~np.isnan(temp)
    ids, values = station[valid], temp[valid]
    count = np.bincount(ids, minlength=n_stations)
    mean = np.bincount(ids, weights=values, minlength=n_stations) / count
    squares = np.bincount(ids, weights=(values - mean[ids]) ** 2, minlength=n_stations)
    std = np.sqrt(squares / (count - 1))
    return mean, std, (temp - mean[station]) / std[station]


def radial_distribution(frames: Array, box: float, nbins: int = 50) -> tuple[Array, Array]:
    """Averages the pair correlation g(r) over the frames of a periodic simulation."""
    nframes, natoms, _ = frames.shape
    hist = np.zeros(nbins)
    for pos in frames:
        for i in range(natoms - 1):
            d = pos[i + 1 :] - pos[i]
            d -= box * np.rint(d / box)
            r = np.sqrt((d * d).sum(axis=1))
            counts, edges = np.histogram(r, bins=nbins, range=(0.0, box / 2))
            hist += counts
    shells = 4 / 3 * np.pi * (edges[1:] ** 3 - edges[:-1] ** 3)
    ideal = shells / box**3 * natoms * (natoms - 1) / 2
    return 0.5 * (edges[1:] + edges[:-1]), hist / (nframes * ideal)


def yield_by_variety(variety: Array, harvest: Array) -> dict[str, Array]:
    """Summarises a field trial, leaving outliers beyond Tukey's fences out of the means."""
    codes, plots = np.unique(variety, return_counts=True)
    medians = np.zeros(len(codes))
    means = np.zeros(len(codes))
    for k, code in enumerate(codes):
        group = harvest[variety == code]
        q1, medians[k], q3 = np.percentile(group, [25, 50, 75])
        fence = 1.5 * (q3 - q1)
        means[k] = group[(group >= q1 - fence) & (group <= q3 + fence)].mean()
    return {"variety": codes, "plots": plots, "median": medians, "mean": means}
