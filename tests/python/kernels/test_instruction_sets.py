"""LLVM's verifier accepts the code for the widest instruction set, which need not run here."""

import os
import re
import subprocess

import pytest

import cinn
from fuzz.case import Case

MACHINE = os.uname().machine
# The features, and what shows in the assembly that their vectors are used.
WIDEST = {
    "x86_64": ("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c", r"%zmm"),
    "aarch64": ("neon", r"\bv\d+\.(4s|2d|8h|16b)"),
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("first", range(0, 200, 8))
def test_code_is_valid_and_uses_the_vectors(first, monkeypatch, tmp_path):
    features, vectors = WIDEST[MACHINE]
    monkeypatch.setenv("CINN_CPU_FEATURES", features)
    llc = ["llc", f"-mtriple={MACHINE}-linux-gnu", "-mattr=+" + features.replace(",", ",+"), "-O1"]
    monkeypatch.setenv("CINN_DUMP", str(tmp_path))
    for seed in range(first, first + 8):
        cinn.compile(*Case.drawn(seed).program())
    # llc verifies what it reads.
    assembly = "".join(
        subprocess.check_output([*llc, "-o", "-", path], text=True)
        for path in tmp_path.glob("*.ll")
    )
    assert re.search(vectors, assembly)
