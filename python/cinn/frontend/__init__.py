"""Building tensor programs."""

from cinn._core import Dim, Placeholder, Variable
from cinn.frontend._computation import Computation
from cinn.frontend._instruction import Instruction
from cinn.frontend._net_builder import NetBuilder
from cinn.frontend._passes import (
    get_default_graph_pass,
    get_default_opfusion_pass,
    get_default_program_pass,
)
from cinn.frontend._program import Program

__all__ = [
    "Computation",
    "Dim",
    "Instruction",
    "NetBuilder",
    "Placeholder",
    "Program",
    "Variable",
    "get_default_graph_pass",
    "get_default_opfusion_pass",
    "get_default_program_pass",
]
