#!/usr/bin/env bash
# Cross-compiles cinn for 64-bit Arm and runs the tests under qemu-user, so that kernels are NEON
# code. PYTHON must have pip and pybind11. Usage: test_on_arm.sh PYTHON [OPTIONS OF PYTEST]
set -euo pipefail
cd "$(dirname "$0")/.."
host_python=$1
folder=$PWD/build/arm
root=$folder/root
python=$folder/python
# qemu allocates through GLib, whose slices have a lock that a forked child may find taken.
export G_SLICE=always-malloc

[[ -d $root ]] || tools/arm_sysroot.sh "$root"
# With this script as its name, Python starts further processes under qemu too.
cat > "$python" << END
#!/bin/sh
PYTHONHOME="$root/usr" exec qemu-aarch64 -L "$root" -0 "$python" "$root/usr/bin/python3" "\$@"
END
chmod +x "$python"
version=$("$python" -c 'import sys; print(*sys.version_info[:2], sep=".")')
[[ -d $folder/packages ]] || "$host_python" -m pip install --quiet --disable-pip-version-check \
  --target "$folder/packages" --only-binary :all: --python-version "$version" \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  numpy ml_dtypes pytest pytest-xdist mpmath scipy

cmake -S . -B "$folder/build" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$root" \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCINN_LLVM_CONFIG=OFF -DLLVM_DIR="$(echo "$root"/usr/lib/llvm-*/lib/cmake/llvm)" -DCINN_BUILD_TESTS=ON \
  -DCINN_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python" -DPYBIND11_USE_CROSSCOMPILING=OFF \
  -Dpybind11_DIR="$("$host_python" -m pybind11 --cmakedir)"
cmake --build "$folder/build" -j "$(nproc)" --target _core cinn_tests
# qemu aborts when the child of a threaded process starts a thread.
qemu-aarch64 -L "$root" "$folder/build/cinn_tests" --gtest_brief=1 --gtest_filter='-Fork.*'

rm -rf "$folder/packages/cinn"
cp -r python/cinn "$folder/packages/"
rm -f "$folder"/packages/cinn/_core*.so
install "$folder"/build/_core*.so "$folder/packages/cinn/"
PYTHONPATH=$folder/packages "$python" -m pytest -q -n "$(nproc)" --dist worksteal --target=cpu \
  --qemu --ignore-glob='*/test_cuda_*' "${@:2}"
