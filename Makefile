# Every target does its own set-up: system packages, the environment in .venv, and the build.
#
#   make demo       put cinn.jit on plain NumPy functions, and race NumPy
#   make test       the tests and the checks, with an emulator for the GPU
#   make test-full  also the long suites, pretrained models, sanitizers, other CPUs and the wheel
#   make fuzz       20,000 random programs against NumPy, and mutated texts and files
#   make wheel      a manylinux wheel and an sdist, in dist/
#   make bench      the benchmarks, beside the peers
#   make gpu-check  the tests and the benchmark on a GPU; see gpu.mk
#   make format     format all code
#
# LLVM_DIR, the folder of LLVMConfig.cmake, selects another LLVM than the system's default.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.NOTPARALLEL:

BIN := $(CURDIR)/.venv/bin
PYTHON := $(BIN)/python
JOBS ?= $(shell nproc)
BUILD := build/release
# The checkout's package comes before any cinn that is installed in .venv.
export PYTHONPATH := $(CURDIR)/python
# Relative paths let the folders of build/ share the objects of generated sources too.
export CCACHE_BASEDIR := $(CURDIR)

PACKAGES := g++ cmake ninja-build ccache llvm-dev zlib1g-dev libzstd-dev libgtest-dev \
            python3-dev python3-venv
BROWSER_PACKAGES := chromium chromium-driver
# The checkers are pinned: a new release formats differently or finds new things.
TOOLS := "pybind11>=3.0" "numpy>=2.1" "ml_dtypes>=0.4" "pytest>=8.4" pytest-xdist mpmath \
         "nvidia-cuda-nvrtc==13.0.*" "nvidia-cuda-runtime==13.0.*" cuda-pathfinder \
         scikit-learn scipy selenium tomli threadpoolctl \
         "ruff==0.17.*" "mypy==2.5.*" "clang-format==23.*" "clang-tidy==23.*"
# What the front ends for models, and running on a cluster, are tested with.
FRAMEWORKS := "onnx>=1.24" onnxruntime "paddlepaddle>=3.3" torch==2.13.0 expecttest \
              "dask[array,distributed]"
PACKAGERS := auditwheel build cibuildwheel patchelf
CPP_FILES = $(shell find cpp tests $(wildcard examples) -name '*.cc' -o -name '*.h')
CUDA_DIR = $$($(PYTHON) -c 'from nvidia import cu13; print(cu13.__path__[0])')
# A C++ program finds the emulated driver by its name. Python tests load it themselves.
ON_EMULATOR := LD_LIBRARY_PATH=$(CURDIR)/build/emulator

# $(call apt-install,PACKAGES) installs them unless all are there.
define apt-install
@if command -v dpkg > /dev/null && \
    [[ $$(dpkg-query -W -f='$${db:Status-Status}\n' $(1) 2>&1 | sort -u) != installed ]]; then \
  sudo=$$( ((EUID == 0)) || echo sudo ); \
  $$sudo apt-get update; \
  $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(1); \
fi
endef

# $(call build,FOLDER,CMAKE OPTIONS,TARGETS) builds incrementally.
define build
cmake -S . -B $(1) -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCINN_BUILD_TESTS=ON \
    -DCINN_CUDA_DIR=$(CUDA_DIR) $(2)
cmake --build $(1) -j $(JOBS) --target $(3)
endef

WITH_PYTHON = -DCINN_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON) \
              -Dpybind11_DIR=$$($(PYTHON) -m pybind11 --cmakedir)
WITH_LLVM = -DLLVM_DIR=$(LLVM_DIR)

.PHONY: demo test test-full fuzz wheel bench format clean packages extension emulator test-cpp \
        test-python test-without-llvm lint tidy

demo: extension
	$(PYTHON) examples/demo.py

test: test-cpp test-python test-without-llvm lint tidy

test-full: PYTEST_OPTIONS := --full
test-full: .venv/bench.stamp test test-sanitized test-threads test-guarded test-sse4.2 test-arm \
           test-math test-newest-llvm test-pythons test-wheel test-installed test-wrappers fuzz

# The wheel is built from the sdist, which shows that to be whole.
wheel: .venv/packagers.stamp
	rm -rf build/wheel dist
	$(PYTHON) -m build --outdir build/wheel .
	PATH=$(BIN):$$PATH auditwheel repair --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist/

bench: extension .venv/bench.stamp
	$(PYTHON) -m benchmarks
	$(PYTHON) -m benchmarks.sweep
	$(PYTHON) -m benchmarks.products
	$(PYTHON) -m benchmarks.compute
	$(PYTHON) -m benchmarks.loops
	$(PYTHON) -m benchmarks.programs
	$(PYTHON) -m benchmarks.writes
	$(PYTHON) -m benchmarks.table --sample 2
	$(PYTHON) -m benchmarks.op_tables onnx
	$(PYTHON) -m benchmarks.op_tables torch
	$(PYTHON) -m benchmarks.jit
	$(PYTHON) -m benchmarks.examples
	$(PYTHON) -m benchmarks.gradients
	$(PYTHON) -m benchmarks.vmap
	$(PYTHON) -m benchmarks.models
	$(PYTHON) -m benchmarks.speech
	$(PYTHON) -m benchmarks.training
	$(PYTHON) -m benchmarks.quantized
	$(PYTHON) -m benchmarks.decoding
	$(PYTHON) -m benchmarks.service
	$(PYTHON) -m benchmarks.chart

format: .venv/tools.stamp
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CPP_FILES)

clean:
	rm -rf build dist python/cinn/*.so

# Set-up.

packages:
	$(call apt-install,$(PACKAGES))

.venv/tools.stamp: Makefile pyproject.toml | packages
	test -x $(PYTHON) || python3 -m venv .venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check $(TOOLS)
	$(PYTHON) tools/develop.py
	touch $@

.venv/frameworks.stamp: Makefile | .venv/tools.stamp
	$(PYTHON) -m pip install --quiet --disable-pip-version-check $(FRAMEWORKS)
	touch $@

.venv/packagers.stamp: Makefile | .venv/tools.stamp
	$(PYTHON) -m pip install --quiet --disable-pip-version-check $(PACKAGERS)
	touch $@

# OpenVINO comes without its dependency openvino-telemetry, which reports each import.
.venv/bench.stamp: Makefile pyproject.toml | .venv/frameworks.stamp
	$(PYTHON) -m pip install --quiet --disable-pip-version-check \
	    $$(sed -n 's/^bench = \[\(.*\)\]/\1/p' pyproject.toml | tr -d '",')
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps openvino
	touch $@

# .venv imports the package from python/. `install` makes a new file, which a process that has
# loaded the old one survives. Bytecode is written as pip writes it, whatever the environment says.
extension: .venv/tools.stamp
	$(call build,$(BUILD),$(WITH_PYTHON) $(WITH_LLVM),_core)
	install -C $(BUILD)/_core*.so python/cinn/
	$(PYTHON) -m compileall -q python

emulator: .venv/tools.stamp
	$(PYTHON) tests/python/support/emulator.py

# The parts of `test`.

test-cpp: emulator
	$(call build,$(BUILD),$(WITH_PYTHON) $(WITH_LLVM),_core cinn_tests cinn_gpu_tests)
	$(BUILD)/cinn_tests --gtest_brief=1
	$(ON_EMULATOR) $(BUILD)/cinn_gpu_tests --gtest_brief=1

test-python: extension .venv/frameworks.stamp
	$(call apt-install,$(BROWSER_PACKAGES))
	$(PYTHON) -m pytest -q -n $(JOBS) --dist worksteal $(PYTEST_OPTIONS)

# What `make gpu-check` builds and selects, on the emulator. The caches of the steps above have the
# objects and most of the kernels.
test-without-llvm: GPU_PYTHON := $(PYTHON)
test-without-llvm: .venv/frameworks.stamp gpu-build
	$(GPU_RUN) $(PYTHON) -m pytest -q -n $(JOBS) --dist worksteal --target=cuda $(PYTEST_OPTIONS)

lint: .venv/tools.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@echo clang-format --dry-run
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

# The bindings are checked as they are built, as one unit.
tidy: emulator
	@echo clang-tidy
	@printf '#include "$(CURDIR)/%s"  // NOLINT\n' $(filter cpp/bindings/%.cc,$(CPP_FILES)) > build/bindings.cc
	@find tests/emulator -name '*.cc' | xargs -P $(JOBS) -n 1 $(BIN)/clang-tidy --quiet -p build/emulator
	@printf '%s\n' build/bindings.cc $(filter-out cpp/bindings/% tests/emulator/% %.h,$(CPP_FILES)) | \
	    xargs -P $(JOBS) -I {} $(BIN)/clang-tidy --quiet {} -- -std=c++20 -Icpp \
	    -DCINN_VERSION='"0"' -isystem $$(llvm-config --includedir) -isystem $(CUDA_DIR)/include \
	    $$($(PYTHON) -m pybind11 --includes | sed 's/-I/-isystem /g')

include full.mk gpu.mk
