"""Numba twins of the dynamic programs."""

import numpy as np

from benchmarks.programs.plain import dynamic as plain
from benchmarks.programs.twins.support import Array, converting, prange, twin


def knapsack(values: Array, weights: Array, capacity: int) -> tuple[int, list[int]]:
    n = len(values)
    table = np.zeros((n + 1, capacity + 1), dtype=np.int64)
    for i in range(n):
        w, value = weights[i], values[i]
        for c in prange(capacity + 1):
            table[i + 1, c] = max(table[i, c], table[i, c - w] + value) if c >= w else table[i, c]
    chosen = []
    room = capacity
    for i in range(n, 0, -1):
        if table[i, room] != table[i - 1, room]:
            chosen.append(i - 1)
            room -= weights[i - 1]
    return table[n, capacity], chosen[::-1]


def viterbi(obs: Array, start: Array, trans: Array, emit: Array) -> tuple[Array, float]:
    T, K = len(obs), len(start)
    log_trans, log_emit = np.log(trans), np.log(emit)
    backpointer = np.zeros((T, K), dtype=np.int64)
    score = np.log(start) + log_emit[:, obs[0]]
    new_score = np.empty(K)
    for t in range(1, T):
        for j in range(K):
            best, best_at = score[0] + log_trans[0, j], 0
            for i in range(1, K):
                candidate = score[i] + log_trans[i, j]
                if candidate > best:
                    best, best_at = candidate, i
            backpointer[t, j] = best_at
            new_score[j] = best + log_emit[j, obs[t]]
        score, new_score = new_score, score

    path = np.zeros(T, dtype=np.int64)
    path[-1] = score.argmax()
    for t in range(T - 2, -1, -1):
        path[t] = backpointer[t + 1, path[t + 1]]
    return path, score.max()


TWINS = {
    "smith_waterman": twin(plain.smith_waterman),
    "knapsack": twin(plain.knapsack, knapsack),
    "viterbi": converting(twin(viterbi), lambda r: (r[0], np.float64(r[1]))),
    "dtw_distance": twin(plain.dtw_distance),
}
