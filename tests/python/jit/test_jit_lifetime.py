"""Methods, what a jitted function keeps alive, and threads."""

import dataclasses
import gc
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from cinn._jit.attempt import Attempt
from support.jitting import assert_same, check, counted
from support.processes import output_of

X = np.arange(6, dtype="float32")


@dataclasses.dataclass
class Layer:
    """It cannot be hashed."""

    weight: object

    @cinn.jit(dynamic={"x": {0: "n"}})
    def apply(self, x, shift=0.0):
        return x * self.weight + shift

    @classmethod
    @cinn.jit
    def named(cls, x):
        return cls.__name__, -x

    @staticmethod
    @cinn.jit
    def negated(x):
        return -x


def test_a_method_reads_the_attributes_of_its_own_object():
    first, second = Layer(2), Layer(3)
    assert_same([first.apply(X), second.apply(shift=1.0, x=X)], [X * 2, X * 3 + 1])
    assert_same(Layer.apply(second, X[:2]), X[:2] * 3)
    assert first.apply.compile(X) is Layer.apply.compile(first, X[:1])
    assert len(first.apply.explain(X).kernels) == 1
    assert len({first.apply, first.apply, second.apply}) == 2
    assert_same([first.named(X), first.negated(X)], [("Layer", -X), -X])


def test_a_trace_keeps_no_object():
    layer = Layer(X.copy())
    references = weakref.ref(layer), weakref.ref(layer.weight)
    cinn.jit(lambda layer, x: x * layer.weight)(layer, X)
    layer.apply.explain(X)
    del layer
    assert [reference() for reference in references] == [None, None]


@pytest.mark.filterwarnings("ignore:.*keeps compiling")
def test_an_object_at_a_dead_ones_address_is_another():
    for weight in range(4):
        assert_same(Layer(weight).apply(X), X * weight)


def test_a_call_keeps_no_array():
    f, x = cinn.jit(lambda tree: tree[0] + 1), X.copy()
    count = sys.getrefcount(x)
    result = weakref.ref(f([x]))
    f([x])
    assert (sys.getrefcount(x), result()) == (count, None)


def test_a_function_in_a_cycle_is_collected():
    class Holder:
        def __init__(self):
            self.f = cinn.jit(lambda x, method: (x, self))
            self.f(X, self.__init__)

    holder = weakref.ref(Holder())
    gc.collect()
    assert holder() is None


def test_an_object_may_outlive_the_function():
    layer = Layer(2)
    f = cinn.jit(lambda self: self.weight)
    assert f(layer) == 2
    references = [*weakref.getweakrefs(layer), weakref.ref(f)]
    del f, layer
    assert {reference() for reference in references} == {None}


@pytest.mark.filterwarnings("ignore:.*keeps compiling")
def test_the_least_recently_used_traces_are_dropped():
    f = counted(lambda n: n, static_argnames="n")
    for n in range(1100):
        assert (f(n), f(0)) == (n, 0)
    assert len(f.traces) == 1100
    assert (f(1099), f(1), len(f.traces)) == (1099, 1, 1101)


def test_a_trace_that_fails_leaves_nothing_behind():
    fails = True

    @cinn.jit
    def f(x):
        if fails:
            raise KeyError("mine")
        return -x

    with pytest.raises(KeyError, match="mine"):
        f(X)
    fails = False
    assert_same(f(X), -X)
    assert len(f.compile(X).kernels) == 1


def test_threads_share_each_trace():
    f = counted(lambda x, n: {"y": x * n}, static_argnames="n")
    start = threading.Barrier(6)

    def work(thread):
        start.wait()
        for i in range(60):
            n = (thread + i) % 3
            assert_same(f(X + thread, n), {"y": (X + thread) * n})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert len(f.traces) == 3


def pause_each_trace(monkeypatch, pause):
    run = Attempt.run
    monkeypatch.setattr(Attempt, "run", lambda self: (pause(), run(self))[1])


def test_threads_trace_at_once(monkeypatch):
    both_tracing = threading.Barrier(2)
    pause_each_trace(monkeypatch, lambda: both_tracing.wait(60))
    f = cinn.jit(lambda x, n: (x + n) * n, static_argnames="n")
    with ThreadPoolExecutor(2) as pool:
        assert_same(list(pool.map(f, [X, X], [2, 3])), [(X + 2) * 2, (X + 3) * 3])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_does_not_wait_for_its_parents_trace(monkeypatch):
    parent, tracing, forked = os.getpid(), threading.Event(), threading.Event()

    def pause():
        tracing.set()
        if os.getpid() == parent:
            forked.wait(60)

    pause_each_trace(monkeypatch, pause)
    f = counted(lambda x: -x)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(f, X)
        tracing.wait(60)
        if (child := os.fork()) == 0:
            try:
                os._exit(int(f(X).tolist() != (-X).tolist()))
            finally:
                os._exit(2)
        forked.set()
    assert os.waitpid(child, 0)[1] == 0
    check(f, X)


FORK_DURING_THE_FIRST_CALL = """
    import os, signal, threading

    loading, forking = threading.Event(), threading.Event()

    class Pause:  # It holds the other thread in the middle of importing the tracer.
        def find_spec(name, path, target=None):
            if name == "cinn._trace.functions":
                loading.set()
                forking.wait(60)

    def first_call():
        return cinn.jit(lambda x: x + 1)(X).tolist()

    sys.meta_path.insert(0, Pause)
    os.register_at_fork(before=forking.set)
    thread = threading.Thread(target=first_call)
    thread.start()
    assert loading.wait(60)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(first_call() != [2, 3])
    thread.join()
    print(os.waitpid(child, 0)[1])
"""


@pytest.mark.native
def test_a_child_does_not_wait_for_its_parents_import_of_the_tracer():
    assert output_of(FORK_DURING_THE_FIRST_CALL) == "0\n"
