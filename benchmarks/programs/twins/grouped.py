"""Numba twins of the grouped statistics."""

import math

import numpy as np

from benchmarks.programs.plain import grouped as plain
from benchmarks.programs.twins.support import (
    Array,
    both,
    converting,
    jit,
    prange,
    twin,
)


@jit
def group_moments(station: Array, temp: Array, n_stations: int) -> tuple[Array, Array]:
    count, total, squares = np.zeros(n_stations), np.zeros(n_stations), np.zeros(n_stations)
    for i in range(len(temp)):
        if not math.isnan(temp[i]):
            count[station[i]] += 1
            total[station[i]] += temp[i]
    mean = total / count
    for i in range(len(temp)):
        if not math.isnan(temp[i]):
            squares[station[i]] += (temp[i] - mean[station[i]]) ** 2
    return mean, np.sqrt(squares / (count - 1))


def station_anomalies(station: Array, temp: Array, n_stations: int) -> tuple[Array, Array, Array]:
    mean, std = group_moments(station, temp, n_stations)
    z = np.empty_like(temp)
    for i in prange(len(temp)):
        z[i] = (temp[i] - mean[station[i]]) / std[station[i]]
    return mean, std, z


def radial_distribution(frames: Array, box: float, nbins: int = 50) -> tuple[Array, Array]:
    nframes, natoms, _ = frames.shape
    counts = np.zeros((nframes, nbins))
    for frame in prange(nframes):
        pos = frames[frame]
        for i in range(natoms - 1):
            for j in range(i + 1, natoms):
                r2 = 0.0
                for axis in range(3):
                    d = pos[j, axis] - pos[i, axis]
                    d -= box * np.rint(d / box)
                    r2 += d * d
                r = math.sqrt(r2)
                if r <= box / 2:
                    counts[frame, min(int(r / (box / 2) * nbins), nbins - 1)] += 1
    edges = np.linspace(0.0, box / 2, nbins + 1)
    shells = 4 / 3 * np.pi * (edges[1:] ** 3 - edges[:-1] ** 3)
    ideal = shells / box**3 * natoms * (natoms - 1) / 2
    return 0.5 * (edges[1:] + edges[:-1]), counts.sum(axis=0) / (nframes * ideal)


@jit
def summarise(variety: Array, harvest: Array, code: int) -> tuple[int, float, float]:
    group = harvest[variety == code]
    q1, median, q3 = np.percentile(group, (25, 50, 75))
    fence = 1.5 * (q3 - q1)
    return len(group), median, group[(group >= q1 - fence) & (group <= q3 + fence)].mean()


def yield_by_variety(variety: Array, harvest: Array) -> tuple[Array, Array, Array, Array]:
    codes = np.unique(variety)
    n = len(codes)
    plots, medians, means = np.empty(n, dtype=np.int64), np.empty(n), np.empty(n)
    for k in prange(n):
        plots[k], medians[k], means[k] = summarise(variety, harvest, codes[k])
    return codes, plots, medians, means


TWINS = {
    "station_anomalies": twin(plain.station_anomalies, station_anomalies),
    "radial_distribution": twin(plain.radial_distribution, radial_distribution),
    "yield_by_variety": converting(
        both(yield_by_variety),
        lambda r: dict(zip(["variety", "plots", "median", "mean"], r, strict=True)),
    ),
}
