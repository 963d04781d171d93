"""`cinn.compile` and `cinn.load`."""

import os
from collections.abc import Sequence

from cinn import _core
from cinn._errors import expect
from cinn._typing import TargetLike
from cinn.frontend import Program, Variable


def compile(
    program: Program,
    outputs: Sequence[Variable | str],
    target: TargetLike = "cpu",
    passes: Sequence[str] | None = None,
) -> _core.Executable:
    """Compiles `program`, which is left as it is.

    Args:
        program: What `NetBuilder.build` or `Program.parse` gave.
        outputs: The variables, or their ids, that a call returns.
        target: "cpu", "cuda" or a `Target`. Compiling for a GPU needs NVRTC but no GPU, and a
            target's feature such as "sm_80" chooses the architecture.
        passes: The names of the passes to run. None or an empty list means the default ones.
    """
    native = expect("compile", program, Program)._native
    return _core.compile(native, outputs, target, () if passes is None else passes)


def load(path: str | os.PathLike[str]) -> _core.Executable:
    """The executable that `Executable.save` or `cinn compile` wrote.

    Where its machine code does not suit this machine or this build of cinn, the program is compiled
    again. That code is run, so load only a file that you would trust as a library.
    """
    return _core.load(path)
