"""The C++ library's folders depend on each other one way, and so do the Python modules."""

import ast
import graphlib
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


PACKAGE = LIBRARY.parents[1] / "python"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(node):
    """Imports within functions count, and those that only the type checker makes do not."""
    if isinstance(node, ast.Import):
        return {alias.name for alias in node.names}
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
        return {name if name in [*MODULES, "cinn._core"] else node.module for name in names}
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return set()
    return set().union(*map(imported_by, ast.iter_child_nodes(node)))


@pytest.mark.parametrize("depth", [2, None], ids=["packages", "modules"])
def test_python_has_no_cycle_of_imports(depth):
    needs = {}
    for module, path in MODULES.items():
        own, *others = (
            ".".join(name.split(".")[:depth])
            for name in [module, *imported_by(ast.parse(path.read_text())) & MODULES.keys()]
        )
        needs.setdefault(own, set()).update(set(others) - {own})
    assert "cinn._trace" in needs
    graphlib.TopologicalSorter(needs).prepare()  # It raises at a cycle, and names it.
