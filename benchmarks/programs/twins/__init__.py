"""The Numba twin of each program, in the module of the same name as the program's own."""

import importlib
from collections.abc import Callable
from typing import Any

from benchmarks.programs.cases import Case


def forms(case: Case) -> dict[str, Callable[..., Any]]:
    """The "serial" twin, and the "parallel" one if there is one. Only this call imports Numba."""
    topic = case.function.__module__.rpartition(".")[2]
    return dict(importlib.import_module(f"{__name__}.{topic}").TWINS[case.name])
