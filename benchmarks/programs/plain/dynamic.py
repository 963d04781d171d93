"""Dynamic programming over sequences and tables."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MATCH = 2
MISMATCH = -1
GAP = -2


def smith_waterman(seq1: Array, seq2: Array) -> tuple[int, tuple[int, int]]:
    """Returns the score of the best local alignment, and the positions at which it ends."""
    n, m = len(seq1), len(seq2)
    H = np.zeros((n + 1, m + 1), dtype=np.int32)
    best, best_at = 0, (0, 0)
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            pair = MATCH if seq1[i - 1] == seq2[j - 1] else MISMATCH
            H[i, j] = max(0, H[i - 1, j - 1] + pair, H[i - 1, j] + GAP, H[i, j - 1] + GAP)
            if H[i, j] > best:
                best, best_at = int(H[i, j]), (i, j)
    return best, best_at


def knapsack(values: Array, weights: Array, capacity: int) -> tuple[int, list[int]]:
    """Returns the greatest value that fits, and the items that make it up."""
    n = len(values)
    table = np.zeros((n + 1, capacity + 1), dtype=np.int64)
    for i in range(n):
        w = weights[i]
        table[i + 1] = table[i]
        if w <= capacity:
            table[i + 1, w:] = np.maximum(table[i, w:], table[i, : capacity + 1 - w] + values[i])

    chosen = []
    room = capacity
    for i in range(n, 0, -1):
        if table[i, room] != table[i - 1, room]:
            chosen.append(i - 1)
            room -= weights[i - 1]
    return int(table[n, capacity]), chosen[::-1]


def viterbi(obs: Array, start: Array, trans: Array, emit: Array) -> tuple[Array, float]:
    """Returns the likeliest path of hidden states, and its log probability."""
    T, K = len(obs), len(start)
    log_trans, log_emit = np.log(trans), np.log(emit)
    backpointer = np.zeros((T, K), dtype=int)

    score = np.log(start) + log_emit[:, obs[0]]
    for t in range(1, T):
        candidates = score[:, None] + log_trans
        backpointer[t] = candidates.argmax(axis=0)
        score = candidates.max(axis=0) + log_emit[:, obs[t]]

    path = np.zeros(T, dtype=int)
    path[-1] = score.argmax()
    for t in reversed(range(T - 1)):
        path[t] = backpointer[t + 1, path[t + 1]]
    return path, score.max()


def dtw_distance(s: Array, t: Array, window: int) -> float:
    """Warps one series onto the other, within a band about the diagonal."""
    n, m = len(s), len(t)
    window = max(window, abs(n - m))
    D = np.full((n + 1, m + 1), np.inf)
    D[0, 0] = 0.0
    for i in range(1, n + 1):
        for j in range(max(1, i - window), min(m, i + window) + 1):
            cost = (s[i - 1] - t[j - 1]) ** 2
            D[i, j] = cost + min(D[i - 1, j], D[i, j - 1], D[i - 1, j - 1])
    return math.sqrt(D[n, m])
