"""Graphs that the caller captures: calls within one, and calls on other threads meanwhile."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.device_arrays import (
    DeviceArray,
    Graph,
    adder,
    assert_holds,
    exchanging,
    new_stream,
    on_gpu,
    reverser,
    synchronize,
)
from support.dlpack import Consumer

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(35, dtype="float32").reshape(5, 7)


def test_a_call_joins_the_graph():
    graph, executable = Graph(), adder()
    x = exchanging(graph.stream)(X)
    with graph:
        executable(x, x, out=[x])
    graph.launch(3)
    assert_holds(x.whole(graph.stream), 8 * X)


def test_a_graph_keeps_its_own_arrays_until_it_is_destroyed_and_holds_up_no_others():
    captured, other = DeviceArray(X), DeviceArray(X)
    executable = reverser()
    with Graph() as graph:
        for _ in range(10):
            executable(captured, stream=graph.stream)
    assert_holds(executable(other)[0], np.flip(X))
    assert (captured.loans, other.loans) == (10, 0)
    graph.destroy()
    deadline = time.monotonic() + 60  # A thread of the driver's tells cinn.
    while captured.loans and time.monotonic() < deadline:
        cinn.runtime.empty_cache()
    assert captured.loans == 0


def test_a_destroyed_graph_keeps_its_memory_while_it_runs():
    x, out, executable = on_gpu(X), DeviceArray(X), adder()
    with Graph() as graph:
        executable(executable(x, x, stream=graph.stream)[0], x, out=[out], stream=graph.stream)
    graph.launch()
    graph.destroy()
    del x
    others = [on_gpu(-X) for _ in range(40)]
    assert_holds(out.whole(graph.stream), 3 * X)
    for other in others:
        assert_holds(other, -X)


def test_calls_in_a_graph_reuse_only_the_results_that_are_dropped():
    x, executable = on_gpu(X), adder()
    with Graph() as graph:
        total, kept = x, {}
        for count in range(2, 12):
            (total,) = executable(total, x, stream=graph.stream)
            if count % 3 == 0:
                kept[count] = total
    graph.launch()
    for count, total in kept.items():
        assert_holds(total, count * X)


def test_other_streams_read_and_write_a_graphs_tensors_after_each_launch():
    x, executable = on_gpu(X), reverser()
    with Graph() as graph:
        (y,) = executable(x, stream=graph.stream)
    for step in range(3):
        graph.launch()
        x.from_numpy(X + step + 1)
        assert_holds(y, np.flip(X) + step)
        y.from_numpy(-X)
    graph.launch()
    assert_holds(executable(y, stream=new_stream())[0], X + 3)


def test_only_random_numbers_with_a_seed_of_their_own_are_captured():
    def drawing(seed):
        b = NetBuilder()
        y = b.uniform_random([64], seed=seed)
        return cinn.compile(b.build(), [y], "cuda")

    fresh, seeded = drawing(0), drawing(7)
    with Graph() as graph:
        with pytest.raises(ValueError, match="cannot draw new random numbers"):
            fresh(stream=graph.stream)
        (y,) = seeded(stream=graph.stream)
    graph.launch()
    assert_holds(y, np.asarray(seeded()[0]))


def overwrite_what_another_stream_reads():
    x = on_gpu(X)
    (y,) = reverser()(x, stream=new_stream())
    x.from_numpy(X + 1)
    assert_holds(y, np.flip(X))


def take_the_blocks_of_other_streams():
    total = one = on_gpu(np.ones_like(X))
    for _ in range(60):
        (total,) = adder()(total, one, stream=new_stream())
    assert_holds(total, np.full_like(X, 61))


def lend_results_to_another_stream():
    stream = new_stream()
    for _ in range(60):
        (y,) = reverser()(X)
        Consumer(y.__dlpack__(stream=stream)).release()
    y.from_numpy(X)
    assert_holds(y, X)


def run_out_of_memory():
    b = NetBuilder()
    terabyte = b.broadcast_to(b.create_input("float32", [1], "x"), [2**38], [0])
    with pytest.raises(MemoryError):
        cinn.compile(b.build(), [terabyte], "cuda")(np.float32([1]))


def release_memory_and_code():
    b = NetBuilder()
    y = b.create_input("float32", X.shape, "x")
    for _ in range(8):  # They make a graph of cinn's own, which is destroyed with the executable.
        y = b.negative(y)
    executable = cinn.compile(b.build(), [y], "cuda", ["BuildNonFusedGroupsPass"])
    x, stream = on_gpu(X), new_stream()
    results = [executable(x, stream=stream)[0] for _ in range(3)]
    del executable
    cinn.runtime.empty_cache()
    assert_holds(results[-1], X)


@pytest.mark.parametrize(
    "action",
    [
        overwrite_what_another_stream_reads,
        take_the_blocks_of_other_streams,
        lend_results_to_another_stream,
        run_out_of_memory,
        release_memory_and_code,
    ],
)
def test_a_capture_survives_what_another_thread_does(action):
    x, executable = on_gpu(X), adder()
    with Graph() as graph, ThreadPoolExecutor(1) as thread:
        executable(x, x, out=[x], stream=graph.stream)
        thread.submit(action).result()
        executable(x, x, out=[x], stream=graph.stream)
    graph.launch()
    assert_holds(x, 4 * X)


def test_a_call_that_would_spoil_the_capture_of_a_blocking_stream_is_refused():
    x, written_on_legacy, executable = DeviceArray(X), on_gpu(X), adder()
    with Graph(new_stream(flags=0)) as graph:
        with pytest.raises(cinn.Error, match="capture on a non-blocking stream"):
            executable(written_on_legacy, written_on_legacy, stream=new_stream())
        executable(x, x, out=[x], stream=graph.stream)
    graph.launch()
    synchronize(graph.stream)
    assert_holds(x.whole(), 2 * X)
