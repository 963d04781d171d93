# The parts of `make test-full` beyond `make test`. Each also runs alone.

FUZZ_PROGRAMS ?= 20000
FUZZ_GRADIENTS ?= 5000
FUZZ_MUTATIONS ?= 20000
SANITIZERS := address,undefined
NEWEST_LLVM := 22
ARM_PACKAGES := g++-aarch64-linux-gnu qemu-user
WRAPPERS := fastembed optimum-onnx
ON_CPU := $(PYTHON) -m pytest -q -n $(JOBS) --dist worksteal --target=cpu

.PHONY: sanitized test-sanitized test-threads test-guarded test-sse4.2 test-arm test-math \
        test-newest-llvm test-pythons test-wheel test-installed test-wrappers

sanitized: .venv/tools.stamp
	$(call build,build/sanitized,$(WITH_LLVM) -DCINN_SANITIZE=$(SANITIZERS),cinn_tests cinn_gpu_tests)

test-sanitized: sanitized emulator
	build/sanitized/cinn_tests --gtest_brief=1
	$(ON_EMULATOR) build/sanitized/cinn_gpu_tests --gtest_brief=1

# This sanitizer does not support starting a thread in the child of a threaded process.
test-threads: .venv/tools.stamp
	$(call build,build/threads,$(WITH_LLVM) -DCINN_SANITIZE=thread,cinn_tests)
	TSAN_OPTIONS="halt_on_error=1 allocator_may_return_null=1" \
	    setarch --addr-no-randomize build/threads/cinn_tests --gtest_brief=1 --gtest_filter='-Fork.*'

fuzz: export PYTHONPATH := $(PYTHONPATH):$(CURDIR)/tests/python
fuzz: extension sanitized .venv/frameworks.stamp
	$(PYTHON) -m fuzz --count $(FUZZ_PROGRAMS)
	$(PYTHON) -m fuzz --count $(FUZZ_PROGRAMS) --regions
	$(PYTHON) -m fuzz --count $(FUZZ_PROGRAMS) --jit
	$(PYTHON) -m fuzz --count $(FUZZ_GRADIENTS) --gradients
	rm -rf build/corpus
	$(PYTHON) -m fuzz --count 200 --corpus build/corpus
	CINN_CORPUS=build/corpus CINN_MUTATIONS=$(FUZZ_MUTATIONS) \
	    build/sanitized/cinn_tests --gtest_filter='Mutations.*'

test-guarded: extension .venv/frameworks.stamp
	$(ON_CPU) --guard=after

test-sse4.2: extension .venv/frameworks.stamp
	$(ON_CPU) --cpu-features=sse4.2

test-arm: .venv/tools.stamp
	$(call apt-install,$(ARM_PACKAGES))
	tools/test_on_arm.sh $(PYTHON)

test-math: .venv/tools.stamp
	$(call build,$(BUILD),$(WITH_PYTHON) $(WITH_LLVM),cinn_math_sweep)
	$(BUILD)/cinn_math_sweep

# A copy of the package gets this extension, so that python/ keeps its own.
test-newest-llvm: override LLVM_DIR := /usr/lib/llvm-$(NEWEST_LLVM)/lib/cmake/llvm
test-newest-llvm: .venv/frameworks.stamp
	$(call apt-install,llvm-$(NEWEST_LLVM)-dev)
	$(call build,build/newest-llvm,$(WITH_PYTHON) $(WITH_LLVM),_core cinn_tests)
	build/newest-llvm/cinn_tests --gtest_brief=1
	rm -rf build/newest-llvm/python
	cp -r python build/newest-llvm/
	install build/newest-llvm/_core*.so build/newest-llvm/python/cinn/
	PYTHONPATH=$(CURDIR)/build/newest-llvm/python $(PYTHON) -m pytest -q -n $(JOBS) --target=cpu

# The rewriter of cinn.jit depends on Python's syntax tree and bytecode. This needs micromamba.
test-pythons: test-python-3.10 test-python-3.13

test-python-3.%: PYTHON = $(CURDIR)/build/python3.$*/env/bin/python
test-python-3.%: | packages
	test -x $(PYTHON) || micromamba create -q -y -p build/python3.$*/env -c conda-forge python=3.$* pip
	$(PYTHON) -m pip install --quiet pybind11 numpy ml_dtypes scipy mpmath pytest pytest-xdist cloudpickle
	cmake -S . -B build/python3.$* -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	    $(WITH_PYTHON) $(WITH_LLVM)
	cmake --build build/python3.$* -j $(JOBS) --target _core
	rm -rf build/python3.$*/python
	cp -r python build/python3.$*/
	install build/python3.$*/_core*.so build/python3.$*/python/cinn/
	PYTHONPATH=$(CURDIR)/build/python3.$*/python $(PYTHON) -m pytest -q -n $(JOBS) --target=cpu \
	    tests/python/jit tests/python/tracer/test_numpy_{functions,refusals}.py

# Optimum needs an older transformers than the benchmarks do. So these libraries get an environment
# of their own, which takes all else from .venv. The plugins of pytest that are there may not fit it.
SITE := -c 'import site; print(site.getsitepackages()[0])'
test-wrappers: WRAPPED := build/wrappers/bin/python
test-wrappers: extension .venv/frameworks.stamp
	test -x $(WRAPPED) || $(PYTHON) -m venv build/wrappers
	$(PYTHON) $(SITE) > $$($(WRAPPED) $(SITE))/outer.pth
	$(WRAPPED) -m pip install --quiet --disable-pip-version-check --no-warn-conflicts $(WRAPPERS)
	$(WRAPPED) -m pytest -q --disable-plugin-autoload tests/wrappers

test-wheel: wheel
	tools/check_wheel.sh $(PYTHON) dist/*.whl
	for arch in x86_64 aarch64; do \
	  [[ $$($(BIN)/cibuildwheel --platform linux --archs $$arch --print-build-identifiers | wc -l) == 4 ]]; \
	done

# The library is built as for the tests, so that ccache has it all.
test-installed: | packages
	cmake -S . -B build/library -G Ninja --log-level=WARNING $(WITH_LLVM)
	cmake --build build/library -j $(JOBS)
	rm -rf build/installed
	cmake --install build/library --prefix build/installed > /dev/null
	cmake -S examples/cpp -B build/installed/example -G Ninja --log-level=WARNING \
	    -DCMAKE_PREFIX_PATH=$(CURDIR)/build/installed
	cmake --build build/installed/example
	cd build/installed/example && ./softmax
