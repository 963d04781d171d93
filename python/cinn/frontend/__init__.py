"""Building tensor programs."""

from cinn._core import Placeholder, Variable
from cinn.frontend._instruction import Instruction
from cinn.frontend._net_builder import NetBuilder
from cinn.frontend._program import Program

__all__ = ["Instruction", "NetBuilder", "Placeholder", "Program", "Variable"]
