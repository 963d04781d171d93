"""The tracer: NumPy's promotion, broadcasting, indexing and views, over the builder's ops.

NumPy hands each call that has a `TracedArray` among its arguments to that array, which looks the
function up in one table. The modules of `functions` fill the table, a family each.
"""

from cinn._trace import functions as functions
from cinn._trace.array import Kind, TracedArray
from cinn._trace.recording import is_tracing
from cinn._trace.trace import Trace

__all__ = ["Kind", "Trace", "TracedArray", "is_tracing"]
