"""The GPU's benchmark starts, checks its results and writes its tables."""

import importlib.util
import sys
import time

import pytest

torch = pytest.importorskip("torch")
benchmark = importlib.import_module("benchmarks.gpu.__main__")

pytestmark = pytest.mark.usefixtures("cuda")


class HostEvent:
    def __init__(self, enable_timing):
        self.milliseconds = None

    def record(self):
        self.milliseconds = 1e3 * time.perf_counter()

    def synchronize(self):
        pass

    def elapsed_time(self, end):
        return end.milliseconds - self.milliseconds


@pytest.fixture
def engines(request, monkeypatch):
    """PyTorch cannot use the emulator, so beside that its tensors and its clock are the host's."""
    if request.config.getoption("--gpu"):
        return ["cinn", "eager", "inductor", *["xla"] * bool(importlib.util.find_spec("jax"))]
    from_dlpack = torch.from_dlpack
    monkeypatch.setattr("benchmarks.gpu.measure.DEVICE", "cpu")
    monkeypatch.setattr(torch, "from_dlpack", lambda x: from_dlpack(x.__dlpack__(dl_device=(1, 0))))
    monkeypatch.setattr(torch.cuda, "Event", HostEvent)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "the emulator")
    return ["cinn", "eager"]


def test_it_runs_at_a_tiny_size(engines, monkeypatch, tmp_path):
    options = ["--tiny", "--output", str(tmp_path), "--engines", *engines]
    monkeypatch.setattr(sys, "argv", ["benchmarks.gpu", *options])
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    assert benchmark.main() == 0
    for dtype in ("float32", "bfloat16"):
        table = (tmp_path / f"gpu_{dtype}.md").read_text()
        assert "| fan_out_tiny " in table
        assert "Wall time per call of fan_out_tiny: cinn" in table
