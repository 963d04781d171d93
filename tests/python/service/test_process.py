"""cinn as a guest in a process: fork, exit, and other libraries that bring their own LLVM."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest

from support import processes

# `check` compiles a program that is large enough to be threaded, and compares it with NumPy.
USE_CINN = """
import numpy as np
import cinn

def compile_sum(factor):
    b = cinn.frontend.NetBuilder()
    y = b.reduce_sum(b.scale(b.create_input("int64", [512, 4096], "x"), factor), [1])
    return cinn.compile(b.build(), [y])

X = np.arange(512 * 4096).reshape(512, 4096)

def check(factor=3, exe=None):
    (got,) = (exe or compile_sum(factor))(X)
    assert np.array_equal(got, factor * X.sum(1))
"""

OTHER_LIBRARIES = {
    "torch": "import torch; assert torch.ones(1 << 20).sum().item() == 1 << 20",
    "jax": "import jax; assert jax.jit(lambda x: x * 2 + 1)(20) == 41",
    "numba": "import numba; assert numba.njit(lambda x: x * 2 + 1)(20) == 41",
}


def output_of(*scripts, **environment):
    """Runs the scripts in a new process, which must end cleanly."""
    finished = subprocess.run(
        [sys.executable, "-c", "\n".join(map(textwrap.dedent, scripts))],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.split()


def test_importing_loads_no_extra_and_starts_no_thread():
    script = """
        import os, sys, numpy.typing
        before, threads = set(sys.modules), os.listdir("/proc/self/task")
        import cinn
        print(os.listdir("/proc/self/task") == threads)
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert output_of(script) == ["True", "cinn"]


def test_a_bfloat16_result_brings_in_ml_dtypes():
    script = """
        import numpy as np, cinn
        b = cinn.frontend.NetBuilder()
        y = b.cast(b.create_input("float32", [1], "x"), "bfloat16")
        (got,) = cinn.compile(b.build(), [y])(np.float32([257]))
        print(got.dtype, got[0])
    """
    assert output_of(script) == ["bfloat16", "256"]


def test_the_thread_count_comes_from_the_environment_until_it_is_set():
    script = """
        print(cinn._core.num_threads())
        check()
        cinn.set_num_threads(9)
        print(cinn._core.num_threads())
        check()
    """
    assert output_of(USE_CINN, script, CINN_NUM_THREADS="5") == ["5", "9"]


@pytest.mark.native
def test_a_forked_child_runs_and_compiles_while_the_parents_threads_are_busy():
    script = """
        import os, threading
        exe, stop = compile_sum(3), threading.Event()

        def until_stopped(action):
            while not stop.is_set():
                action()

        actions = [lambda: check(3, exe), lambda: compile_sum(4)]
        threads = [threading.Thread(target=until_stopped, args=[action]) for action in actions]
        for thread in threads:
            thread.start()
        for i in range(8):
            if (child := os.fork()) == 0:
                check(3, exe)
                check(5 + i)
                os._exit(0)
            print(os.waitpid(child, 0)[1], flush=True)
        stop.set()
        for thread in threads:
            thread.join()
        check(3, exe)
    """
    assert output_of(USE_CINN, script, CINN_NUM_THREADS="4") == ["0"] * 8


def test_callbacks_may_be_registered_and_called_at_exit():
    script = """
        import atexit
        import numpy as np
        import cinn

        cinn.register_packed_func("double")(lambda x: x * 2)
        b = cinn.frontend.NetBuilder()
        ys = b.call_packed("double", [b.create_input("int8", [1], "x")], [([1], "int8")])
        exe = cinn.compile(b.build(), ys)
        held = cinn.CINNValue(np.ones(3))
        atexit.register(lambda: print(exe(np.int8([4]))[0][0]))
        atexit.register(lambda: print(cinn._core.call_on_native_thread("double", 21)))
    """
    assert output_of(script) == ["42", "8"]


@pytest.mark.parametrize(
    "action",
    [
        "exe(X)",
        "compile_sum(2)",
        "spin(2000)",
        "cinn._core.call_on_native_thread('spin', 2000)",
    ],
)
def test_the_process_exits_while_daemon_threads_are_inside_cinn(action):
    script = f"""
        import threading, time
        exe, started = compile_sum(3), threading.Barrier(4)
        spin = cinn.register_packed_func("spin")(lambda n: sum(i for i in range(n)))

        def forever():
            started.wait()
            while True:
                {action}

        for _ in range(3):
            threading.Thread(target=forever, daemon=True).start()
        started.wait()
        time.sleep(0.05)
        print("leaving")
    """
    assert output_of(USE_CINN, script) == ["leaving"]


@pytest.mark.parametrize("cinn_first", [True, False], ids=["before", "after"])
@pytest.mark.parametrize("library", OTHER_LIBRARIES)
def test_cinn_works_beside_another_compiler(library, cinn_first):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    uses = [f"{USE_CINN}\ncheck()", OTHER_LIBRARIES[library]]
    order = uses if cinn_first else uses[::-1]
    assert output_of(*order, *order, "print('both')", JAX_PLATFORMS="cpu") == ["both"]


@pytest.mark.native
def test_eight_threads_call_compile_fail_and_fork_at_once(full):
    script = f"from support.soak import soak; print(*soak({60 if full else 2}).values())"
    counts = processes.output_of(script).split()
    assert len(counts) == 7 and min(map(int, counts)) >= 8
