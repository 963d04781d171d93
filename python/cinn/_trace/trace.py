"""One run of a function on traced arrays, from its inputs to its program."""

from collections.abc import Sequence
from types import TracebackType

from cinn import _core
from cinn._errors import CinnTraceError
from cinn._trace.array import Dtype, Kind, Operand, TracedArray
from cinn._trace.dtypes import as_dtype
from cinn._trace.known import KnownValues, Probe
from cinn._trace.operands import as_traced
from cinn._trace.recording import Recording, thread
from cinn._trace.storage import Layout


class Trace:
    """While it is entered, NumPy's calls on its arrays are recorded and not run."""

    def __init__(self, name: str, probe: Probe | None = None, fixes_sizes: bool = False) -> None:
        self.recording = Recording(name)
        self._known = KnownValues(self.recording.builder, probe, fixes_sizes)
        self._outer: Recording | None = None
        self._names: set[str] = set()
        self.has_run_time_sizes = False  # Whether data decides a size. It is set on exit.

    def __enter__(self) -> "Trace":
        self.recording.known = self._known
        self._outer, thread.recording = thread.recording, self.recording
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        thread.recording = self._outer
        self.recording.constants.clear()
        self.has_run_time_sizes = self._known.has_run_time_sizes
        del self.recording.known, self._known  # It would keep the weights alive.
        # Whoever caught a refusal went a way that real arrays do not, so nothing after it counts.
        refusal = None if isinstance(error, CinnTraceError) else self.recording.refusal
        if refusal and isinstance(error, Exception | None):
            raise refusal from None

    def input(
        self,
        name: str,
        dtype: Dtype,
        shape: Sequence[int | str | _core.Dim],
        kind: Kind = Kind.ARRAY,
        contiguous: bool = True,
    ) -> TracedArray:
        """The program's next input. A string in `shape` is a symbol."""
        while name in self._names:
            name += "_"
        self._names.add(name)
        variable = self.recording.builder.create_input(as_dtype(dtype), shape, name)
        return TracedArray(variable, kind, Layout.CONTIGUOUS if contiguous else Layout.UNKNOWN)

    def output(self, value: Operand) -> tuple[_core.Variable, Kind]:
        """What a traced array or a plain one holds now."""
        if isinstance(value, TracedArray):
            return value.variable, value.kind
        return as_traced(value).variable, Kind.ARRAY

    def relies_on_layout(self, argument: TracedArray) -> bool:
        """Whether the program is right only if this input is contiguous."""
        return self.recording.layout_matters and argument.layout is Layout.CONTIGUOUS

    def set_origin(self, place: str, line: int = 0) -> None:
        """Where reports say that the next ops come from: a file's line, or a node's name."""
        self.recording.builder.set_origin(place, line)

    def so_far(self) -> _core.Program:
        return self.recording.builder.so_far()

    def build(self) -> _core.Program:
        return self.recording.builder.build()
