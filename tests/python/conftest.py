"""Options and fixtures that every test file shares."""

import os
import random
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import cinn

pytest.register_assert_rewrite("support")

from support import emulator as emulation  # noqa: E402

# Values of CINN_CPU_FEATURES. SSE4.2 has neither fused multiply-add nor float16 conversions.
CPUS = {"host": "", "avx2": "avx2,fma,f16c", "sse4.2": "sse4.2"}


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every case of the long suites")
    parser.addoption("--gpu", action="store_true", help="run the cuda cases on a real GPU")
    parser.addoption("--target", choices=["cpu", "cuda"], help="run only this target's cases")


def pytest_configure(config):
    config.addinivalue_line("markers", "sampled(count): without --full, run only so many cases")
    if not config.getoption("--gpu") and config.getoption("--target") != "cpu":
        emulation.build()
        emulation.load()


@pytest.hookimpl(trylast=True)  # After -k, so that a case which is asked for by name does run.
def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    suites = defaultdict(list)
    for item in items:
        if marker := item.get_closest_marker("sampled"):
            suites[item.originalname, marker.args[0]].append(item)
    dropped = set()
    for (name, count), cases in suites.items():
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


@pytest.fixture
def set_num_threads():
    yield cinn.set_num_threads
    cinn.set_num_threads(int(os.environ.get("CINN_NUM_THREADS", len(os.sched_getaffinity(0)))))


@pytest.fixture(params=CPUS)
def cpu(request, monkeypatch):
    """Compiles for the host, and for each older instruction set that the host can run."""
    if features := CPUS[request.param]:
        flags = Path("/proc/cpuinfo").read_text().split()
        if not all(feature.replace(".", "_") in flags for feature in features.split(",")):
            pytest.skip(f"this CPU lacks one of {features}")
        monkeypatch.setenv("CINN_CPU_FEATURES", features)
    return request.param


@pytest.fixture
def cuda(request):
    """A usable GPU. A fault on the emulator fails the test, even if nothing waits for the work."""
    yield
    if not request.config.getoption("--gpu") and (faults := emulation.load().take_faults()):
        pytest.fail(faults, pytrace=False)


@pytest.fixture
def emulator(request, cuda):
    """The emulated GPU's settings and counters."""
    if request.config.getoption("--gpu"):
        pytest.skip("needs the emulator")
    controls = emulation.load()
    names = ["architecture", "device_count", "driver_version", "memory_limit"]
    settings = {name: getattr(controls, name) for name in names}
    yield controls
    for name, value in settings.items():
        setattr(controls, name, value)
