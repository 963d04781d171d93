# The checks that need a GPU. They install nothing, and need no network, LLVM or GoogleTest.
#
#   make gpu-check     all of the four below, each of which also runs alone
#   make gpu-build     the library without its CPU back end
#   make gpu-test      the tests, on the device
#   make gpu-sanitize  a sample of them under compute-sanitizer, where that is installed
#   make gpu-bench     the benchmark; GPU_DTYPES=float32 or GPU_DTYPES=bfloat16 runs half of it
#
# GPU_PYTHON must have pybind11, pytest, pytest-xdist, mpmath, ml_dtypes, cuda-pathfinder, NVRTC 13
# and cuBLAS 13, and for the benchmark the CUDA builds of PyTorch and JAX. CMake and ninja must be on
# the PATH.

GPU_PYTHON ?= python3
GPU_DTYPES ?= float32 bfloat16
GPU_OUTPUT ?= build/benchmarks
GPU_BUILD := build/gpu
# A copy of the package gets this extension, so that python/ keeps its own. XLA would otherwise
# take most of the device's memory in each process.
GPU_RUN := env PYTHONPATH=$(CURDIR)/$(GPU_BUILD)/python XLA_PYTHON_CLIENT_PREALLOCATE=false
GPU_PYTEST := $(GPU_PYTHON) -m pytest -q -n $(JOBS) --dist worksteal --gpu
SANITIZED_TESTS := $(addprefix tests/python/,gpu/test_cuda_schedules.py gpu/test_cuda_bounds.py \
                       gpu/test_cuda_products.py kernels/test_random_programs.py)

.PHONY: gpu-check gpu-build gpu-test gpu-sanitize gpu-bench

gpu-check: gpu-build gpu-test gpu-sanitize gpu-bench

gpu-build:
	cmake -S . -B $(GPU_BUILD) -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	    -DCINN_WITH_LLVM=OFF -DCINN_BUILD_PYTHON=ON \
	    -DPython_EXECUTABLE=$$($(GPU_PYTHON) -c 'import sys; print(sys.executable)') \
	    -Dpybind11_DIR=$$($(GPU_PYTHON) -m pybind11 --cmakedir)
	cmake --build $(GPU_BUILD) -j $(JOBS) --target _core
	rm -rf $(GPU_BUILD)/python
	cp -rp python $(GPU_BUILD)/
	install $(GPU_BUILD)/_core*.so $(GPU_BUILD)/python/cinn/
	$(GPU_PYTHON) tools/develop.py $(GPU_BUILD)/python

gpu-test: gpu-build
	$(GPU_RUN) $(GPU_PYTEST)

gpu-sanitize: gpu-build
	if ! command -v compute-sanitizer; then echo "skipped: no compute-sanitizer"; exit; fi; \
	for tool in memcheck racecheck; do \
	  $(GPU_RUN) compute-sanitizer --tool $$tool --error-exitcode 1 --target-processes all \
	      $(GPU_PYTEST) --few $(SANITIZED_TESTS); \
	done

gpu-bench: gpu-build
	$(GPU_RUN) $(GPU_PYTHON) -m benchmarks.gpu --dtypes $(GPU_DTYPES) --output $(GPU_OUTPUT)
