"""Eight threads that call, compile, save, fail and fork at once, and check every result."""

import collections
import os
import pickle
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from support import stored
from support.compare import assert_same
from support.programs import compiled

X = np.arange(300 * 1000).reshape(300, 1000)


class CallbackError(Exception):
    pass


def callback(x):
    if x[0] < 0:
        raise CallbackError(x[0])
    return row_sums(X[: x[0]])[:1] + x


@cinn.jit(dynamic={"x": {0: "n"}})
def row_sums(x):
    return (x * 3).sum(1)


@cinn.jit
def rolled(x, steps):
    return np.roll(x, steps)


class Actions:
    def __init__(self):
        cinn.register_packed_func("soak.callback", override=True)(callback)
        self.shared = stored.executable()
        self.gather = compiled(lambda b, x, i: b.gather(x, i), X, X[0, :1])
        self.calling = compiled(
            lambda b, x: b.call_packed("soak.callback", [b.identity(x)], [([1], "int64")]), X[0, :1]
        )

    def call(self, draw):
        stored.check(self.shared)
        rows = X[: draw.randrange(300)]
        assert_same(row_sums(rows), 3 * rows.sum(1))

    def trace(self, draw):
        steps = draw.randrange(6)
        assert_same(rolled(X[0], steps), np.roll(X[0], steps))

    def compile(self, draw):
        factor = draw.randrange(2, 40)  # Few enough that threads want the same code at once.
        executable = compiled(lambda b, x: [b.reduce_sum(b.scale(x, factor), [0]), b.sort(x, 1)], X)
        assert_same(executable(X)[0], factor * X.sum(0))

    def reload(self, draw):
        stored.check(pickle.loads(pickle.dumps(self.shared)))

    def call_back(self, draw):
        count = draw.randrange(1, 300)
        with pytest.raises(CallbackError, match=str(-count)):
            self.calling(np.array([-count]))
        assert self.calling(np.array([count]))[0] == 3 * X[0].sum() + count

    def index_badly(self, draw):
        row = draw.randrange(300)
        with pytest.raises(IndexError, match=str(300 + row)):
            self.gather(X, np.array([300 + row]))
        assert_same(self.gather(X, np.array([row]))[0], X[[row]])

    def fork(self, draw):
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(120)
                for action in (self.call, self.compile, self.call_back, self.trace):
                    action(draw)
                status = 0
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0


def soak(seconds):
    """Gives how often each action ran, which is at least once on each thread."""
    cinn.set_num_threads(4)
    actions, end = Actions(), time.monotonic() + seconds
    names = [name for name in vars(Actions) if not name.startswith("_")]

    def work(seed):
        draw, counts = random.Random(seed), collections.Counter()
        while not counts or time.monotonic() < end:
            for name in draw.sample(names + ["call", "compile"] * 3, len(names) + 6):
                getattr(actions, name)(draw)
                counts[name] += 1
        return counts

    with ThreadPoolExecutor(8) as pool:
        return sum(pool.map(work, range(8)), collections.Counter())
