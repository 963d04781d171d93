"""The C++ library's folders depend on each other one way, and not on Python."""

import re
from pathlib import Path

import pytest

LIBRARY = Path(__file__).parents[2] / "cpp" / "cinn"
LAYERS = [
    "common",
    "ir",
    "runtime",
    "graph",
    "pass",
    "kernel",
    "fusion",
    "backend",
    "frontend",
    "compiler",
]


def includes(folder):
    """Pairs of a file and a header that it includes."""
    return [
        (str(path.relative_to(LIBRARY)), header)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        for header in re.findall(r'^\s*#\s*include\s*([<"].*[>"])', path.read_text(), re.MULTILINE)
    ]


def test_every_folder_is_a_layer():
    assert sorted(path.name for path in LIBRARY.iterdir() if path.is_dir()) == sorted(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_itself_and_those_before_it(layer):
    allowed = tuple(f'"cinn/{name}/' for name in LAYERS[: LAYERS.index(layer) + 1])
    ours = [pair for pair in includes(LIBRARY / layer) if pair[1].startswith(('"', "<cinn/"))]
    assert ours
    assert [pair for pair in ours if not pair[1].startswith(allowed) or ".." in pair[1]] == []


def test_the_library_needs_no_python():
    assert [pair for pair in includes(LIBRARY) if re.search("Python|pybind|numpy", pair[1])] == []


def test_only_the_cpu_back_end_sees_llvm():
    users = {file for file, header in includes(LIBRARY) if header.startswith("<llvm")}
    assert {Path(file).parent.as_posix() for file in users} == {"backend/cpu/llvm"}
