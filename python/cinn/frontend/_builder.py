"""The part of `NetBuilder` that knows no op."""

from collections.abc import Sequence

from cinn import _core
from cinn._core import Placeholder, Variable
from cinn._errors import expect
from cinn._typing import DtypeLike, ShapeLike
from cinn.frontend._instruction import Instruction
from cinn.frontend._program import Program


class Builder:
    """Appends instructions to a program, checking each. A call that raises changes nothing."""

    def __init__(self, name: str = "") -> None:
        self._native = _core.Builder(name)
        self._native.checks_divisors = True

    def name(self) -> str:
        return self._native.name()

    def create_input(
        self,
        type: DtypeLike | Variable | None = None,
        shape: ShapeLike | None = None,
        id_hint: str = "",
        *,
        variable: Variable | None = None,
    ) -> Placeholder:
        """An input with the id `id_hint`, or a generated one. A string in `shape` is a symbol.

        Given a variable alone, the input takes its dtype, shape and id.
        """
        if type is None:
            type = expect("create_input", variable, Variable)
        if isinstance(type, Variable) and shape is None:
            return self._native.create_input(type.type(), type.shape(), id_hint or type.id())
        return self._native.create_input(type, shape, id_hint)

    def append_instruction(self, instr: Instruction) -> None:
        """Appends an instruction of another program. Its operands must be in this one."""
        self._native.append_instruction(expect("append_instruction", instr, Instruction)._native)

    def build(self, in_reverse: bool = False) -> Program:
        """Gives the program and empties the builder.

        With `in_reverse`, indexing the program gives its instructions last to first. It computes
        the same.
        """
        return Program._wrap(self._native.build(), in_reverse)

    def _append(
        self, op_type: str, inputs: Sequence[Variable], name: str = "", **attributes: object
    ) -> list[Variable]:
        """Any op of the table, which gives the attributes their types. `name` is the first id."""
        return self._native.append(op_type, inputs, attributes, name)

    def _op(
        self, op_type: str, *inputs: Variable, name: str = "", **attributes: object
    ) -> Variable:
        """The same, for an op with one result."""
        return self._native.append(op_type, inputs, attributes, name)[0]
