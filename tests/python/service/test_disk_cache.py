"""Compiled code outlives its process, and a stale, damaged or unusable cache does no harm."""

import os
import re
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cinn
from support.processes import output_of
from support.programs import check, compiled, run

X = np.arange(100, dtype=np.float32)
CHECK_MULTIPLES = """
    for factor in range(2, 10):
        b = cinn.frontend.NetBuilder()
        y = b.scale(b.create_input("float32", [2], "x"), factor)
        assert cinn.compile(b.build(), [y])(X)[0].tolist() == [factor, 2 * factor]
"""


def square_plus(b, x):
    return b.add(b.multiply(x, x), x)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CINN_CACHE_DIR", str(tmp_path / "made" / "cache"))
    return tmp_path / "made" / "cache"


def entries(folder):
    """A compile replaces an entry with a new file, so the same inode means a hit."""
    return {path: path.stat().st_ino for path in folder.glob("*.code")}


def test_code_is_read_back_once_it_has_been_unloaded(folder, target):
    schedule = check(square_plus, X).kernels[0].schedule
    written = entries(folder)
    assert len(written) == 1
    assert check(square_plus, X).kernels[0].schedule == schedule
    assert entries(folder) == written


def test_four_processes_write_at_once_and_a_fifth_compiles_nothing(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(output_of, [CHECK_MULTIPLES] * 4))
    written = entries(folder)
    assert len(written) == 8
    assert set(folder.iterdir()) == {*written, folder / "cinn-tally"}
    output_of(CHECK_MULTIPLES)
    assert entries(folder) == written


def test_repeated_layers_are_one_entry(folder):
    def layers(b, x, *weights):
        for weight in weights:
            x = b.relu(b.matmul(x, weight))
        return x

    executable = check(layers, *[np.eye(8, dtype=np.float32) * n for n in range(1, 8)])
    assert len(executable.kernels) == 6
    assert len(entries(folder)) == 1


def test_large_constants_that_differ_in_one_element_give_two_results(folder, target):
    x = np.ones(100_000, np.float32)
    first = np.arange(100_000, dtype=np.float32)
    second = np.where(first == 54_321, np.float32(-1), first)
    for values in first, second:
        (got,) = run(lambda b, x, values=values: b.add(x, b.constant(values)), x)
        np.testing.assert_array_equal(got, x + values)


@pytest.mark.native
def test_each_set_of_cpu_features_has_its_own_entry(folder, monkeypatch):
    sources = set()
    for features in (
        ["sse4.2", "sse4.2,popcnt"] if os.uname().machine == "x86_64" else ["neon", "crc"]
    ):
        monkeypatch.setenv("CINN_CPU_FEATURES", features)
        sources.add(compiled(square_plus, X).kernels[0].source)
    assert (len(sources), len(entries(folder))) == (1, 2)


def test_each_gpu_architecture_has_its_own_entry(folder, cuda):
    for name in "sm_86", "sm_89":
        b = cinn.frontend.NetBuilder()
        y = square_plus(b, b.create_input("float32", [100], "x"))
        target = cinn.DefaultNVGPUTarget()
        target.features = [name]
        cinn.compile(b.build(), [y], target)
    assert len(entries(folder)) == 2


def test_another_build_of_cinn_shares_no_entry(folder, tmp_path, monkeypatch):
    output_of(CHECK_MULTIPLES)
    copy = shutil.copytree(Path(cinn.__file__).parent, tmp_path / "other" / "cinn")
    (extension,) = copy.glob("_core*.so")
    notes = subprocess.check_output(["readelf", "--notes", extension], text=True)
    build = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    extension.write_bytes(extension.read_bytes().replace(build, build[::-1], 1))
    monkeypatch.syspath_prepend(copy.parent)
    output_of(CHECK_MULTIPLES)
    assert len(entries(folder)) == 16


DAMAGES = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:-100],
    "zeroed": lambda data: data[:-600] + bytes(500) + data[-100:],
    "another format": lambda data: data.replace(b"cinn code 1", b"cinn code 2"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_compiled_again(folder, target, damage):
    check(square_plus, X)
    (path,) = entries(folder)
    damaged = DAMAGES[damage](path.read_bytes())
    path.write_bytes(damaged)
    check(square_plus, X)
    assert path.read_bytes() != damaged


def test_a_folder_that_is_deleted_is_made_again_for_the_user_alone(folder):
    check(square_plus, X)
    shutil.rmtree(folder.parent)
    check(square_plus, X)
    modes = [
        stat.S_IMODE(path.stat().st_mode) for path in (folder.parent, folder, *entries(folder))
    ]
    assert modes == [0o700, 0o700, 0o600]


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.parent.write_text("a plain file")
    check(square_plus, X)
    assert folder.parent.read_text() == "a plain file"


def test_a_read_only_folder_still_serves(folder):
    check(square_plus, X)
    written = entries(folder)
    folder.chmod(0o500)
    check(square_plus, X)
    check(square_plus, X[:50])
    folder.chmod(0o700)
    assert written.items() <= entries(folder).items()


def test_a_full_disk_leaves_no_draft(folder):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    output_of(limit, CHECK_MULTIPLES)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["home/.cache/cinn"]),
        ({"XDG_CACHE_HOME": "{root}/xdg"}, ["xdg/cinn"]),
        ({"XDG_CACHE_HOME": "relative"}, ["home/.cache/cinn"]),
        ({"XDG_CACHE_HOME": "{root}/xdg", "CINN_CACHE_DIR": "own"}, ["own"]),
        ({"CINN_CACHE_DIR": ""}, []),
        ({"HOME": ""}, []),
    ],
)
def test_where_the_folder_is(tmp_path, monkeypatch, settings, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CINN_CACHE_DIR")
    for name, value in {"HOME": "{root}/home", "XDG_CACHE_HOME": "", **settings}.items():
        monkeypatch.setenv(name, value.format(root=tmp_path))
    check(square_plus, X)
    assert [str(path.parent.relative_to(tmp_path)) for path in tmp_path.rglob("*.code")] == expected
