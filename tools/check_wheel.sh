#!/usr/bin/env bash
# Checks that a wheel is small, and that it runs the demo in a new environment outside the checkout
# with no compiler or LLVM in reach. It must compile for a GPU with the extra `cuda`, and name that
# extra without it, so the machine must have no CUDA toolkit. Usage: check_wheel.sh PYTHON WHEEL
set -euo pipefail
python=$1
wheel=$(realpath "$2")
demo=$(realpath "$(dirname "$0")/../examples/demo.py")

fail() {
  echo "check_wheel: $1" >&2
  exit 1
}

bytes=$(stat --format=%s "$wheel")
echo "$(basename "$wheel"): $bytes bytes"
((bytes <= 25000000)) || fail "the wheel is over 25 MB"
[[ $wheel == *manylinux* ]] || fail "the wheel has no manylinux tag"
contents=$("$python" -m zipfile --list "$wheel")
[[ ${contents,,} != *emulat* && $contents != *libcuda* ]] || fail "the wheel holds the emulator"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"$python" -m venv env
env/bin/python -m pip install --quiet --disable-pip-version-check "$wheel"

libraries=$(ldd env/lib/python*/site-packages/cinn/_core*.so)
[[ $libraries != *LLVM* ]] || fail "the extension needs LLVM's shared library"
cp "$demo" "$(dirname "$demo")/race.py" .
isolated() { env -i PATH="$folder/env/bin" python -Es "$@"; }
isolated demo.py
[[ $(env/bin/cinn info) == *threads:* ]] || fail "the command cinn does not run"
grep --quiet '^cinn = cinn._torch:backend' env/lib/python*/site-packages/cinn-*/entry_points.txt ||
  fail "torch.compile would not find the back end"

cat > for_gpu.py << 'END'
import sys

import cinn

assert "cuda" not in sys.modules, "importing cinn imports an extra"
b = cinn.frontend.NetBuilder()
y = b.softmax(b.create_input("float32", [8, 128], "x"))
(kernel,) = cinn.compile(b.build(), [y], "cuda").kernels
assert "__global__" in kernel.source
print(kernel.schedule)
END
refusal=$(isolated for_gpu.py 2>&1) && fail "it compiles for a GPU without the extra"
[[ $refusal == *"cinn[cuda]"* ]] || fail "the error does not name the extra: $refusal"
env/bin/python -m pip install --quiet --disable-pip-version-check "${wheel}[cuda]"
isolated for_gpu.py
