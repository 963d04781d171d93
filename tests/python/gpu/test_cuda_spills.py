"""The benchmarks' kernels fit in registers, by the assembler's own report. No GPU is needed."""

import ctypes
import re

import pytest
from cuda import pathfinder

import cinn
from benchmarks.engines.builder_forms import compile_workload
from benchmarks.workloads import DTYPES, WORKLOADS

ARCHITECTURES = ["sm_80", "sm_90", "sm_100"]


def kernels_of(workload, architecture, dtype, gpu_size):
    target = cinn.DefaultNVGPUTarget()
    target.features = [architecture]
    return compile_workload(workload, target, dtype, gpu_size).kernels


def assert_no_spills(kernels):
    phases = [line for kernel in kernels for line in kernel.schedule.splitlines()]
    assert phases
    assert [line for line in phases if not re.search(r" [1-9]\d* registers$", line)] == []


def assembler_report(source, architecture):
    nvrtc = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)
    flags = [f"-arch={architecture}", "--fmad=false", "--no-cache", "--ptxas-options=-v"]
    options = (ctypes.c_char_p * len(flags))(*map(str.encode, flags))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    assert not nvrtc.nvrtcCompileProgram(program, len(options), options)
    assert not nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    assert not nvrtc.nvrtcGetProgramLog(program, log)
    assert not nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return log.value.decode()


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_no_kernel_spills(workload, architecture):
    assert_no_spills(kernels_of(workload, architecture, "float32", gpu_size=True))


@pytest.mark.sampled(12)
@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("dtype", "gpu_size"), [("bfloat16", True), *((dtype, False) for dtype in DTYPES)]
)
def test_none_spills_at_another_size_or_dtype(workload, architecture, dtype, gpu_size):
    assert_no_spills(kernels_of(workload, architecture, dtype, gpu_size))


def test_the_schedule_says_what_the_assembler_says():
    for kernel in kernels_of("layer_norm_grad", "sm_90", "float32", gpu_size=True):
        report = assembler_report(kernel.source, "sm_90")
        used = dict(re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", report, re.DOTALL))
        shown = re.findall(r"(\d+) registers", kernel.schedule)
        assert used == {f"phase{i}": count for i, count in enumerate(shown)}
        assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}
