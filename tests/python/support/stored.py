"""The program in tests/python/stored, and what else the tests of saving share.

Files that releases wrote are checked against it, so its meaning must not change.
"""

import errno
import os
import resource
import signal
from pathlib import Path

import numpy as np

import cinn
from support.compare import assert_close, assert_same
from support.running_totals import running_totals

FOLDER = Path(__file__).parents[1] / "stored"
WEIGHTS = np.sin(np.arange(6 * 20, dtype="float32")).reshape(6, 20)
FILE_TOO_LARGE = errno.EFBIG


def executable(target="cpu", passes=()):
    b = cinn.frontend.NetBuilder()
    x, k = b.create_input("float32", ["n", 6], "x"), b.create_input("int32", ["m"], "größe")
    y = b.softmax(b.scale(b.matmul(x, b.constant(WEIGHTS)), 0.5, -1))
    odd = b.sort(b.slice(k, [0], [1], [2**31], strides=[2]), 0)
    zero = b._op("fill_constant", shape=[], value=0, dtype="int32")
    totals = running_totals(b, zero, k)
    return cinn.compile(b.build(), [y, odd, totals], target, passes)


def check(executable):
    for n, m in [(1, 2), (13, 7)]:
        x = np.cos(np.arange(n * 6, dtype="float32")).reshape(n, 6)
        k = np.arange(m, dtype="int32") * 5 % 7
        y, odd, totals = map(np.asarray, executable({"x": x, "größe": k}))
        powers = np.exp(x.astype("float64") @ WEIGHTS * 0.5 - 1)
        assert_close(y, powers / powers.sum(1, keepdims=True))
        assert_same(odd, np.sort(k[1::2]))
        assert_same(totals, k.cumsum(dtype="int32"))


def status_with_file_limit(limit, is_killed, action):
    """Runs it in a forked process. Gives the errno that it raised, or minus the fatal signal."""
    if (child := os.fork()) == 0:
        status = 255
        try:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            action()
            status = 0
        except OSError as error:
            status = error.errno
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
