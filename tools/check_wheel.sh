#!/usr/bin/env bash
# Checks that a wheel is small, and that it runs the demo in a new environment outside the checkout
# with no compiler or LLVM in reach. Usage: check_wheel.sh PYTHON WHEEL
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

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"$python" -m venv env
env/bin/python -m pip install --quiet --disable-pip-version-check "$wheel"

libraries=$(ldd env/lib/python*/site-packages/cinn/_core*.so)
[[ $libraries != *LLVM* ]] || fail "the extension needs LLVM's shared library"
cp "$demo" .
env -i PATH="$folder/env/bin" python -I demo.py
