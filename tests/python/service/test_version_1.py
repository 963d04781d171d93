"""Files of format version 1 load, and their ops keep their meaning.

The archive holds small programs that were saved with no pass run on them. Beside each are its
inputs and the results that the release gave, which NumPy or plain loops had confirmed.
"""

import io
import lzma
import struct
import tarfile

import numpy as np
import pytest

import cinn
from support import stored
from support.compare import assert_close

with tarfile.open(stored.FOLDER / "version_1_ops.tar.xz") as archive:
    FILES = {member.name: archive.extractfile(member).read() for member in archive}
PROGRAMS = [name.removesuffix(".cinn") for name in FILES if name.endswith(".cinn")]
OPS = {
    name: attributes
    for name, *attributes in map(
        str.split, (stored.FOLDER / "version_1_ops.txt").read_text().splitlines()
    )
}


def arrays_of(name, prefix):
    """NumPy's files hold bfloat16 as bytes of no dtype."""
    arrays = np.load(io.BytesIO(FILES[f"{name}.npz"]))
    chosen = (arrays[key] for key in arrays if key.startswith(prefix))
    return [x.view("bfloat16") if x.dtype.kind == "V" else x for x in chosen]


def test_a_file_that_passes_have_rewritten():
    stored.check(cinn.load(stored.FOLDER / "version_1.cinn"))


def test_a_file_whose_lengths_have_simpler_formulas_today(tmp_path):
    path = tmp_path / "f.cinn"
    path.write_bytes(lzma.decompress((stored.FOLDER / "version_1_rotation.cinn.xz").read_bytes()))
    executable = cinn.load(path)
    for n in (1, 2, 7):
        a = x = np.arange(4.0 * n).reshape(n, 4)
        for _ in range(3):
            a = np.concatenate([a[1:], a[:1] * 2])
        sums = np.pad(np.concatenate([a[::2], a[1::2]]), 1, "edge").cumsum(0)
        for pair in zip(executable(x), [a, a.ravel()[::2].sum(), sums], strict=True):
            assert_close(*pair)


@pytest.mark.parametrize("name", PROGRAMS)
def test_stored_ops_give_what_they_gave(name, tmp_path):
    cinn.register_packed_func("test_op_table.double", override=True)(lambda x: 2 * x)
    (tmp_path / "f.cinn").write_bytes(FILES[f"{name}.cinn"])
    results = cinn.load(tmp_path / "f.cinn")(*arrays_of(name, "x"))
    for got, want in zip(results, arrays_of(name, "y"), strict=True):
        assert got.dtype == want.dtype
        assert_close(got, want)


def test_the_archive_names_every_op_that_a_file_can_hold():
    """The release expanded the ops that come down to a routine before it saved a program."""
    content = b"".join(FILES[f"{name}.cinn"] for name in PROGRAMS)
    missing = {op for op in OPS if struct.pack("<q", len(op)) + op.encode() not in content}
    assert missing == {
        *(f"scatter_{mode}" for mode in ("assign", "add", "mul", "max", "min")),
        *(f"cum{mode}" for mode in ("sum", "prod", "max", "min")),
        *("top_k", "cholesky", "triangular_solve"),
    }


def test_the_ops_and_attributes_still_exist():
    known = {name: op for table in cinn._core.op_tables() for name, op in table.items()}
    for name in OPS.keys() - {"recurrence"}:  # The reader turns that one into a loop.
        assert set(known[name]["defaults"]) >= set(OPS[name])
