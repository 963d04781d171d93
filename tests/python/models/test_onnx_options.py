"""The options of a session."""

from types import SimpleNamespace

import numpy as np
import pytest

import cinn
from support.onnx_models import parsed
from support.processes import output_of

EXP = "g (float[n] x) => (float[n] y) { y = Exp(x) }"


@pytest.mark.native
def test_a_limit_on_threads_holds_for_the_calls_and_compiles_of_one_session():
    script = '''
        import os
        from support.onnx_models import parsed

        model = parsed("""g (float[n, 64] x, float[m, 64] b) => (float[] y) {
            t = Transpose(x)  square = MatMul(t, x)  z = MatMul(x, square)  y = Add(z, b)
        }""")
        x = np.ones((20_000, 64), "float32")
        cinn.set_num_threads(4)
        before = len(os.listdir("/proc/self/task"))
        for limit in (1, 2, 1, 9, 0):
            options = cinn.onnx.SessionOptions()
            options.intra_op_num_threads = limit
            session = cinn.onnx.InferenceSession(model, options)
            session.compile({"x": x, "b": x[:1]})
            for b in (x, x[:1]):
                assert (session.run(None, {"x": x, "b": b})[0] == 64 * 20_000 + 1).all()
            print(len(os.listdir("/proc/self/task")) - before + 1, cinn._core.num_threads())
    '''
    assert output_of(script).splitlines() == ["1 4", "2 4", "2 4", "4 4", "4 4"]


def test_a_failed_run_leaves_no_limit_behind(set_num_threads):
    set_num_threads(3)
    session = cinn.onnx.InferenceSession(parsed(EXP), SimpleNamespace(intra_op_num_threads=1))
    with pytest.raises(TypeError):
        session.run(None, {"x": np.ones(2, "int8")})
    assert cinn._core.num_threads() == 3


@pytest.mark.parametrize(
    "options",
    [{"intra_op_num_threads": 1}, *(SimpleNamespace(intra_op_num_threads=n) for n in (-1, 1.5))],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(cinn.Error, match="intra_op_num_threads"):
        cinn.onnx.InferenceSession(parsed(EXP), options)


def test_another_gpu_than_the_first_is_refused():
    name, second = "CUDAExecutionProvider", {"device_id": 1}
    for arguments in [([(name, second)],), ([name], [second])]:
        with pytest.raises(NotImplementedError, match="CUDA_VISIBLE_DEVICES"):
            cinn.onnx.InferenceSession(parsed(EXP), None, *arguments)
