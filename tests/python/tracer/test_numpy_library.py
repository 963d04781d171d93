"""Library steps: calls of NumPy's and SciPy's own code from a compiled program."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.ndimage
import scipy.signal
import scipy.spatial.distance
import scipy.special

import cinn
from cinn._errors import CinnTraceError
from cinn._library import allowed
from cinn._trace import library, regions
from cinn.frontend import NetBuilder
from support.numpy_code import assert_nearly, assert_trees

SOS = scipy.signal.butter(4, 0.2, output="sos")


def plain(function, *args, **kwargs):
    return function(*args, **kwargs)


def hosted(function, *args, **kwargs):
    assert library.serves(function)
    return library.call(function, args, kwargs)


# Each takes a way to call, a positive definite matrix, a vector and a float.
FIXED = [
    lambda do, a, v, f: do(scipy.linalg.lapack.dgesv, a, v, overwrite_a=True),
    lambda do, a, v, f: (do(scipy.linalg.blas.dgemm, f, a, a), do(scipy.linalg.blas.ddot, v, v)),
    lambda do, a, v, f: do(scipy.signal.sosfilt, SOS * (f / f), v),
    lambda do, a, v, f: do(scipy.signal.welch, v, f, window=("tukey", 0.25), nperseg=4),
    lambda do, a, v, f: do(scipy.linalg.solve_banded, (1, 1), a[:3] + 9, v),
    lambda do, a, v, f: do(scipy.linalg.svd, a[:4], full_matrices=False),
]
DYNAMIC = [
    lambda do, a, v, f: do(scipy.linalg.cho_solve, do(scipy.linalg.cho_factor, a, lower=True), v),
    lambda do, a, v, f: do(scipy.linalg.lu_solve, do(scipy.linalg.lu_factor, a * 1, True), v),
    lambda do, a, v, f: (do(scipy.linalg.expm, a * 0.01j), do(scipy.linalg.norm, v, -np.inf)),
    lambda do, a, v, f: (do(scipy.fft.dct, a, norm="ortho"), do(scipy.fft.rfft, v)),
    lambda do, a, v, f: do(scipy.signal.lfilter, [f, 1], np.array([1, 0.5]), v[v > 0]),
    lambda do, a, v, f: do(scipy.signal.convolve, v, v[v > 0]),
    lambda do, a, v, f: do(scipy.ndimage.gaussian_filter, a, (f, 1), output=np.float32),
    lambda do, a, v, f: np.polyfit(np.flatnonzero(v > 0), v[-v < 0], 1),
    lambda do, a, v, f: do(scipy.ndimage.label, a > 0),
    lambda do, a, v, f: do(scipy.spatial.distance.pdist, a, "minkowski", p=np.float64(3)),
]


@pytest.mark.parametrize("case", FIXED + DYNAMIC)
def test_a_step_gives_what_the_library_gives(case, rng):
    dynamic = {"a": {0: "n", 1: "n"}, "v": {0: "n"}} if case in DYNAMIC else {}
    jitted = cinn.jit(lambda a, v, f: case(hosted, a, v, f), dynamic=dynamic)
    for n in 6, 9 if dynamic else 6:
        a, v = rng.standard_normal((n, n)), np.cos(np.arange(n) + rng.random())
        a = a @ a.T + np.eye(n)
        before = a.copy()
        got = jitted(a, v, 0.7)
        assert np.array_equal(a, before)
        assert_trees(got, case(plain, a, v, 0.7), assert_nearly)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: hosted(scipy.ndimage.sobel, x, -1, x), "output="),
        (lambda x: hosted(scipy.spatial.distance.pdist, x, lambda u, v: 0), "a function"),
        (lambda x: hosted(scipy.linalg.blas.daxpy, x[0], x[1]), "writes to an argument"),
        (lambda x: hosted(scipy.signal.butter, 2, 9.0, fs=x[0, 0]), "static_argnames"),
        (lambda x: np.frompyfunc(abs, 1, 1)(x), "the ufunc"),
    ],
)
def test_refusal(function, message):
    with pytest.raises(CinnTraceError, match=message):
        cinn.jit(function)(np.ones((3, 3)))


def test_only_pure_functions_are_served():
    others = np.load, np.linalg.inv, scipy.special.gamma, scipy.fft.set_workers, print, [], None
    assert not any(map(library.serves, others))
    for module, names in allowed.NAMES.items():
        for path in (f"{module}.{name}" for name in names):
            assert callable(allowed.function_at(path))


def test_a_result_of_another_type_is_an_error():
    jitted = cinn.jit(lambda a: np.linalg.eigvals(a))
    if jitted(np.eye(2)).dtype.kind == "f":
        with pytest.raises(TypeError, match=r"gives complex128.*astype\(complex\)"):
            jitted(np.array([[0.0, 1], [-1, 0]]))
    with pytest.raises(ValueError, match=r"zoom.*must be float64\[1\], got float64\[8\]"):
        cinn.jit(lambda x, f: hosted(scipy.ndimage.zoom, x, f))(np.ones(4), 2.0)


def test_the_librarys_error_keeps_no_view_of_the_call():
    with pytest.raises(np.linalg.LinAlgError, match="Singular matrix") as caught:
        cinn.jit(lambda a: np.linalg.inv(a * 0))(np.eye(20))
    assert isinstance(caught.value, cinn.Error)
    trace = caught.value.__cause__.__traceback__
    while trace:
        assert not any(isinstance(x, np.ndarray | tuple) for x in trace.tb_frame.f_locals.values())
        trace = trace.tb_next


def test_steps_in_a_loop_with_run_time_lengths(rng):
    def function(x):
        def step(i, carried):
            return [carried[0] + abs(np.fft.rfft(x[x > regions.picked(x, i)], 8))]

        return regions.for_loop(x.shape[0], step, [np.zeros_like(x, shape=5)])[0]

    x = rng.standard_normal(12)
    assert_nearly(cinn.jit(function)(x), sum(abs(np.fft.rfft(x[x > y], 8)) for y in x))


def test_small_systems_are_generated_and_others_explained():
    jitted = cinn.jit(lambda a: np.linalg.inv(a))
    assert "cinn.library" not in str(jitted.explain(np.eye(4)))
    assert "cinn.library" not in str(jitted.explain(np.ones((99, 1, 1)) * np.eye(8)))
    assert "numpy.linalg.inv(array0) -> float64" in str(jitted.explain(np.eye(9)))


def test_a_saved_step_runs_in_a_new_process(tmp_path):
    x = np.arange(1.0, 5)
    executable = cinn.jit(lambda x: scipy.special.gamma(x) + np.fft.fft(x).real).compile(x)
    executable.save(tmp_path / "saved")
    (tmp_path / "pickled").write_bytes(pickle.dumps(executable))
    script = """if True:
        import pickle, sys, numpy, cinn
        assert "scipy" not in sys.modules
        for loaded in cinn.load("saved"), pickle.load(open("pickled", "rb")):
            assert loaded(numpy.arange(1.0, 5))[0].tolist() == [11, -1, 0, 4]
    """
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = {**os.environ, "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize(
    "text",
    [
        "math.sqrt(number0)",
        "numpy.copy(array0)",
        "numpy.linalg._linalg.det(array0)",
        "numpy.sort(abs(array0))",
        "numpy.sort(array0.T)",
        "numpy.sort(*array0)",
        "numpy.sort",
        "(",
    ],
)
def test_a_name_can_call_nothing_else(text):
    b = NetBuilder()
    x = b.create_input("float64", [1], "x")
    results = b.call_packed(f"cinn.library: {text} -> float64", [x], [([1], "float64")])
    with pytest.raises(ValueError, match="expected a"):
        cinn.compile(b.build(), results)(np.ones(1))
