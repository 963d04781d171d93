"""How many threads cinn takes, and that their number changes no result."""

import os

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.processes import output_of

COUNT = "print(cinn._core.num_threads())"


def count_after(*lines, **settings):
    unset = "for name in 'OMP_NUM_THREADS', 'CINN_NUM_THREADS': os.environ.pop(name, None)"
    return int(output_of("import os", unset, f"os.environ.update({settings})", *lines, COUNT))


def test_affinity_and_omp_num_threads_lower_the_default():
    allowed = count_after()
    assert allowed <= len(os.sched_getaffinity(0))
    assert count_after("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])") == 1
    assert count_after(OMP_NUM_THREADS="1,4") == 1
    assert count_after(OMP_NUM_THREADS="1", CINN_NUM_THREADS="3") == 3
    for ignored in ("", "many", "0", "-2", "9999"):
        assert count_after(OMP_NUM_THREADS=ignored) == allowed


@pytest.mark.parametrize(("choice", "count"), [("", 1), ("cinn.set_num_threads(5)", 5)])
def test_a_forked_worker_looks_again_unless_a_count_was_set(choice, count):
    script = """
        cinn._core.num_threads()
        if os.fork():
            os.wait()
            os._exit(0)
        os.environ["OMP_NUM_THREADS"] = "1"
    """
    assert count_after(choice, script) == count


@pytest.mark.parametrize("first", ["cinn", "threadpoolctl"])
def test_threadpoolctl_sees_and_limits_the_pool(first):
    pytest.importorskip("threadpoolctl")
    script = """
        import importlib.util, os
        importlib.util.find_spec("threadpoolctl")
        import threadpoolctl
        cinn.set_num_threads(4)
        x, f = np.ones(1 << 20), cinn.jit(np.exp)
        threads = len(os.listdir("/proc/self/task"))
        with threadpoolctl.threadpool_limits(1):
            f(x)
            print(len(os.listdir("/proc/self/task")) - threads)
        f(x)
        print(len(os.listdir("/proc/self/task")) - threads)
        (ours,) = threadpoolctl.ThreadpoolController().select(user_api="cinn").info()
        print(ours["num_threads"])
    """
    assert output_of(script, first=f"import {first}").split() == ["0", "3", "4"]


FUNCTIONS = {
    "total": lambda x: x.sum(),
    "columns": lambda x: (x.var(0), x.max(0)),
    "rows": lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True),
    "deep product": lambda x: x.reshape(4, -1) @ x.reshape(4, -1).T,
    "product": lambda x: x[:300].T @ x[-300:],
    "vector product": lambda x: x[:, 0] @ x,
    "scan and sort": lambda x: (x.ravel().cumsum(), np.argsort(x, 0)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_have_the_same_bits_for_any_count(name, rng, set_num_threads):
    x, results = rng.standard_normal((2000, 301), "float32"), []
    for count in (1, 2, 3, 8):
        set_num_threads(count)
        result = cinn.jit(FUNCTIONS[name])(x)
        results.append(result if isinstance(result, tuple) else (result,))
        for got, want in zip(results[-1], results[0], strict=True):
            assert_same(np.asarray(got), want)
