"""cinn beside the rest of a process: threads that change a program, small stacks, memory limits."""

import itertools
import threading

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.processes import output_of

pytestmark = pytest.mark.cpu_only

DEEP_PROGRAMS = """
import pickle

def chain(x):
    for i in range(400):
        x = np.sin(x) + i
    return x

def deep_size():
    b = cinn.frontend.NetBuilder()
    y = b.create_input("float32", ["n"], "x")
    for i in range(100):
        y = b._op("windows", y, axes=[0], window=[1], stride=[2], dilation=[1])
        y = b.slice(b.pad(b.repeat(b.squeeze(y, [1]), 3, 0), [[1, 0]]), [0], [0], [50 + i % 7])
    return b.build(), [y]

def work():
    x = np.linspace(0, 1, 50)
    executable = cinn.jit(chain).compile(x)
    print(np.allclose(pickle.loads(pickle.dumps(executable))(x)[0], chain(x)))
    program, outputs = deep_size()
    want = x = np.ones(9, "float32")
    for i in range(100):
        want = np.pad(want[::2].repeat(3), (1, 0))[: 50 + i % 7]
    print(np.array_equal(cinn.compile(program, outputs)(x)[0], want))
    print(program.apply_pass(outputs, "cpu") > 0)
"""

LARGE_RESULT = """
import resource, time

def pages(field):
    with open("/proc/self/statm") as file:
        return int(file.read().split()[field]) * resource.getpagesize()

b = cinn.frontend.NetBuilder()
y = b.broadcast_to(b.create_input("uint8", [1], "x"), [600_000_000], [0])
spread = cinn.compile(b.build(), [y])
"""


def test_a_compile_on_a_small_stack():
    script = """
        import threading
        threading.stack_size(256 << 10)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """
    assert output_of(DEEP_PROGRAMS, script).split() == ["True"] * 3


def test_changing_a_program_while_another_thread_compiles_it():
    b = NetBuilder()
    y = x = b.create_input("float32", [4, 4], "x")
    for _ in range(40):
        y = b.transpose(b.scale(y, 1, 1), [0, 1])
    program, done = b.build(), threading.Event()

    def change():
        while not done.is_set():
            for order, op in itertools.product([[1, 0], [0, 1]], list(program)[1::2]):
                op.set_attr("axis", order)
            x.set_shape([4, 4])

    thread = threading.Thread(target=change)
    thread.start()
    try:
        for _ in range(30):
            (got,) = cinn.compile(program, [y])(np.eye(4, dtype="float32"))
            assert np.array_equal(got, np.eye(4) + 40)
    finally:
        done.set()
        thread.join()


def test_handles_still_reach_a_program_after_its_passes():
    b = NetBuilder()
    x = b.create_input("float32", [2], "x")
    y = b.scale(x, 2)
    program = b.build()
    op = program[0]
    program.apply_pass([y], "cpu", ["DeadCodeEliminate"])
    op.set_attr("scale", 5.0)
    assert program.get_inputs() == [x]
    assert cinn.compile(program, [y])(np.float32([1, 2]))[0].tolist() == [5, 10]


@pytest.mark.native
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_freed_result_leaves_room_for_numpy(limit):
    script = f"""
        room = pages({0 if limit == "RLIMIT_AS" else 5}) + 1_000_000_000
        resource.setrlimit(resource.{limit}, (room, room))
        print(spread(np.uint8([7]))[0][-1], np.empty(600_000_000, "uint8").size)
    """
    assert output_of(LARGE_RESULT, script).split() == ["7", "600000000"]


@pytest.mark.native
def test_idle_memory_goes_back_to_the_system():
    script = """
        before = pages(1)
        print(spread(np.uint8([7]))[0][-1])
        while pages(1) > before + 100_000_000:
            time.sleep(0.1)
    """
    assert output_of(LARGE_RESULT, script).split() == ["7"]
