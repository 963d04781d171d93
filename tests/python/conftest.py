"""Options and fixtures that every test file shares."""

import functools
import os
import random
import re
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import cinn

pytest.register_assert_rewrite("support")

from support import emulator as emulation  # noqa: E402
from support import programs  # noqa: E402

# The tests and the processes that they start leave the user's disk cache alone.
os.environ["CINN_CACHE_DIR"] = ""

# Values of CINN_CPU_FEATURES. SSE4.2 has neither fused multiply-add nor float16 conversions.
CPUS = {"host": "", "avx2": "avx2,fma,f16c", "sse4.2": "sse4.2"}
# Where a cuda case is slow, a test runs so many of them, or this share of its usual sample.
FEW_CASES, FEW_SHARE = 5, 0.25
# How a file asks for a fixture that gives it cuda cases: as a parameter, or by its name.
GPU_FIXTURE = re.compile(r'(def \w+\([^)]*\b|usefixtures\([^)]*")(target|cuda|emulator)\b')


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every case of the long suites")
    parser.addoption("--target", choices=["cpu", "cuda"], help="run only this target's cases")
    parser.addoption("--gpu", action="store_true", help="run only the cuda cases, on a real GPU")
    parser.addoption("--few", action="store_true", help="with --gpu, run the emulator's sample")
    parser.addoption("--cpu-features", help="compile for these features, not for the host's")
    parser.addoption("--guard", choices=["before", "after"], help="border buffers with guard pages")
    parser.addoption("--qemu", action="store_true", help="skip what needs a real processor")


def is_emulated(config):
    return not config.getoption("--gpu") and config.getoption("--target") != "cpu"


def pytest_configure(config):
    config.addinivalue_line("markers", "sampled(count): without --full, run only so many cases")
    config.addinivalue_line("markers", "cpu_only: of the targets, only the CPU means anything")
    config.addinivalue_line("markers", "native: it needs what qemu-user does not emulate")
    if features := config.getoption("--cpu-features"):
        os.environ["CINN_CPU_FEATURES"] = features
    cinn._core.guard_buffers(config.getoption("--guard") or "")
    if config.getoption("--gpu") and not cinn.common.is_compiled_with_cuda():
        raise pytest.UsageError("--gpu needs a GPU that cinn can use")
    if is_emulated(config):
        if not hasattr(config, "workerinput"):  # A worker of pytest-xdist finds it built.
            emulation.build()
        emulation.load()


@functools.cache
def asks_for_a_gpu(path):
    return GPU_FIXTURE.search(path.read_text()) is not None


def wanted_target(config):
    return "cuda" if config.getoption("--gpu") else config.getoption("--target")


def pytest_ignore_collect(collection_path, config):
    """Importing a file without cuda cases may need LLVM, or packages that a GPU's machine lacks."""
    if wanted_target(config) == "cuda" and collection_path.match("test_*.py"):
        return not asks_for_a_gpu(collection_path) or None
    return None


def parameter(item, name):
    return item.callspec.params.get(name) if hasattr(item, "callspec") else None


def is_wanted(item, config):
    """Whether the case makes sense, and is of the target that the options ask for."""
    if config.getoption("--qemu") and item.get_closest_marker("native"):
        return False
    on_cuda = parameter(item, "target") == "cuda"
    if on_cuda and (item.get_closest_marker("cpu_only") or CPUS.get(parameter(item, "cpu"))):
        return False
    target = "cuda" if on_cuda or "cuda" in item.fixturenames else "cpu"
    if target == "cuda" and not asks_for_a_gpu(item.path):
        raise pytest.UsageError(f"--gpu would miss {item.nodeid}: name its GPU fixture in its file")
    return wanted_target(config) in (None, target)


def sample_size(item, config):
    """How many of its test's cases for its target run without --full. None for all."""
    marker = item.get_closest_marker("sampled")
    count = marker.args[0] if marker else None
    if parameter(item, "target") == "cuda" and (is_emulated(config) or config.getoption("--few")):
        return min(count, max(FEW_CASES, int(count * FEW_SHARE))) if count else FEW_CASES
    return count


@pytest.hookimpl(trylast=True)  # After -k, so that a case which is asked for by name does run.
def pytest_collection_modifyitems(config, items):
    dropped = {item for item in items if not is_wanted(item, config)}
    suites = defaultdict(list)
    for item in items:
        count = None if config.getoption("--full") else sample_size(item, config)
        if count is not None and item not in dropped:
            suites[item.path, item.originalname, parameter(item, "target"), count].append(item)
    for (_, name, _, count), cases in suites.items():
        dropped.update(random.Random(name).sample(cases, max(len(cases) - count, 0)))
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a case gets the same numbers however it is selected."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def without_earlier_paddle_writes():
    """Paddle records a static program's writes by its address, which a later one may get again."""
    if recorder := sys.modules.get("paddle.jit.dy2static.parameter_recorder"):
        recorder._global_inplace_map.params_dict.clear()


@pytest.fixture
def set_num_threads():
    before = cinn._core.num_threads()
    yield cinn.set_num_threads
    cinn.set_num_threads(before)


@pytest.fixture(params=["before", "after"])
def guarded(request):
    """Has a page that faults on one side of each buffer."""
    cinn._core.guard_buffers(request.param)
    yield
    cinn._core.guard_buffers(request.config.getoption("--guard") or "")


@pytest.fixture(params=CPUS)
def cpu(request, monkeypatch):
    """Compiles for the host, and for each older instruction set that the host can run."""
    if features := CPUS[request.param]:
        is_x86 = os.uname().machine == "x86_64"  # qemu-user shows the host's flags.
        flags = Path("/proc/cpuinfo").read_text().split() if is_x86 else []
        if not all(feature.replace(".", "_") in flags for feature in features.split(",")):
            pytest.skip(f"this CPU lacks one of {features}")
        monkeypatch.setenv("CINN_CPU_FEATURES", features)
    return request.param


@pytest.fixture(params=[pytest.param("cpu", id=pytest.HIDDEN_PARAM), "cuda"])
def target(request, monkeypatch):
    """Makes support.programs compile for each target."""
    monkeypatch.setattr(programs, "target", request.param)
    if request.param == "cuda":
        request.getfixturevalue("cuda")
    return request.param


@pytest.fixture(scope="session")
def llvm():
    """For a GPU's test that also compiles for the CPU, as folding constants does."""
    b = cinn.frontend.NetBuilder()
    y = b.abs(b.create_input("float32", [1]))
    try:
        cinn.compile(b.build(), [y])
    except NotImplementedError:
        pytest.skip("this build has no CPU back end")


@pytest.fixture
def cuda(request):
    """A usable GPU. A fault on the emulator fails the test, even if nothing waits for the work."""
    yield
    if is_emulated(request.config) and (faults := emulation.load().take_faults()):
        pytest.fail(faults, pytrace=False)


@pytest.fixture
def emulator(request, cuda):
    """The emulated GPU's settings, which are restored after the test, and its counters."""
    if not is_emulated(request.config):
        pytest.skip("needs the emulator")
    controls = emulation.load()
    names = ["architecture", "device_count", "driver_version", "free_waits", "memory_limit"]
    settings = {name: getattr(controls, name) for name in names}
    yield controls
    for name, value in settings.items():
        setattr(controls, name, value)
