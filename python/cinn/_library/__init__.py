"""Library steps: calls of NumPy's and SciPy's own code, from a compiled program.

A step's name says all about its call, so a saved program runs in a process that has only imported
cinn. The tracer's side is `_trace/library.py`.
"""

from cinn._library.running import run
from cinn._library.steps import FAMILY
from cinn._packed_func import register_packed_func

register_packed_func(FAMILY, override=True)(run)
