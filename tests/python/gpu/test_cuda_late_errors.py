"""Calls that do not wait to hear of a bad index, as those of torch.compile."""

import numpy as np
import pytest

import cinn
from cinn._core import call_reporting_late
from support.device_arrays import (
    DeviceArray,
    Graph,
    assert_holds,
    exchanging,
    gatherer,
    new_stream,
    on_gpu,
    synchronize,
)
from support.processes import EMULATE, output_of

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(35, dtype="float32").reshape(5, 7)
GOOD, BAD = np.int64([4, -5, 2]), np.int64([0, 9, 1])
REPORT = r"in an earlier call on GPU 0, gather: expected an index in \[-5, 5\), got 9"


def gather(x, indices):
    return call_reporting_late(gatherer(), (x, indices), ())[0]


def test_only_an_ordinary_call_waits(emulator):
    x, indices = on_gpu(X), on_gpu(GOOD)
    gather(x, indices)
    before = emulator.synchronizations, emulator.copies_to_host
    result = gather(x, indices)
    assert (emulator.synchronizations, emulator.copies_to_host) == before
    gatherer()(x, indices)
    assert emulator.synchronizations == before[0] + 1
    assert_holds(result, X[GOOD])


def test_the_first_call_after_the_kernel_raises_once():
    x, good = on_gpu(X), on_gpu(GOOD)
    gather(x, on_gpu(BAD))
    synchronize()
    assert_holds(gatherer()(x, good)[0], X[GOOD])  # An ordinary call answers only for itself.
    with pytest.raises(IndexError, match=REPORT):
        gather(x, good)
    assert_holds(gather(x, good), X[GOOD])


def test_check_indices_waits_for_any_stream():
    gather(on_gpu(X), exchanging(new_stream())(BAD))
    with pytest.raises(IndexError, match=REPORT):
        cinn.runtime.check_indices()
    cinn.runtime.check_indices()


def test_it_may_be_captured_and_a_replay_reports():
    graph, executable = Graph(), gatherer()
    x, indices, out = exchanging(graph.stream)(X), on_gpu(GOOD), DeviceArray(X[:3])
    with graph:
        call_reporting_late(executable, (x, indices), (out,))
    graph.launch()
    assert_holds(out.whole(graph.stream), X[GOOD])
    indices.from_numpy(BAD)
    graph.launch()
    synchronize(graph.stream)
    with pytest.raises(IndexError, match=REPORT):
        cinn.runtime.check_indices()


def test_the_last_call_of_a_process_reports_at_exit(emulator):
    script = """
        from support.device_arrays import gatherer, on_gpu
        sys.stderr = sys.stdout
        inputs = on_gpu(np.ones((5, 7), "float32")), on_gpu(np.int64([0, 9, 1]))
        cinn._core.call_reporting_late(gatherer(), inputs, ())
    """
    assert "expected an index in [-5, 5), got 9" in output_of(EMULATE, script)


@pytest.mark.parametrize(("inputs", "out"), [((X,), ()), ((X, GOOD), (None, None))])
def test_wrong_counts_of_arrays_are_refused(inputs, out):
    with pytest.raises(ValueError, match="an array for each of its inputs"):
        call_reporting_late(gatherer(), inputs, out)
