"""`Program`."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import SupportsIndex, cast

from cinn import _core, _dlpack
from cinn._core import Variable
from cinn._errors import CinnIndexError, CinnValueError, expect, unexpected
from cinn._typing import TargetLike
from cinn.framework import Scope, Tensor, _read_as
from cinn.frontend._instruction import Instruction, Notes


@dataclass(frozen=True)
class _Block:
    """A program's instructions, as Paddle's interface presents them."""

    ops: list[Instruction]


def _as_feed(variable: Variable, data: object) -> object:
    if _dlpack.is_on_gpu(data):
        return data
    array = _read_as(f'build_and_get_output: input "{variable}"', data, variable.type())
    # CINN's programs add and leave out axes of length 1 freely.
    shape = variable.shape()
    if [n for n in array.shape if n != 1] == [n for n in shape if n != 1]:
        return array.reshape(cast("list[int]", shape))
    return array


class Program:
    """Inputs, and instructions in an order in which they can run. `str` gives its text form."""

    def __init__(self) -> None:
        """An empty program. `NetBuilder.build` and `parse` give the others."""
        self._native = _core.Program()
        self._in_reverse = False
        self._notes: Notes = {}

    @classmethod
    def _wrap(cls, native: _core.Program, in_reverse: bool = False) -> "Program":
        program = cls()
        program._native = native
        program._in_reverse = in_reverse
        return program

    @classmethod
    def parse(cls, text: str) -> "Program":
        """The inverse of `str`."""
        return cls._wrap(_core.Program.parse(text))

    def size(self) -> int:
        """The number of instructions. Inputs do not count."""
        return self._native.size()

    def get_inputs(self) -> list[Variable]:
        return self._native.inputs()

    def global_block(self) -> _Block:
        return _Block(list(self))

    def __getitem__(self, position: SupportsIndex) -> Instruction:
        if not isinstance(position, SupportsIndex):
            raise unexpected("Program", "an integer position", position)
        index, size = operator.index(position), self.size()
        if not -size <= index < size:
            raise CinnIndexError.here(
                f"Program: expected a position in [{-size}, {size}), got {index}"
            )
        index = (-1 - index if self._in_reverse else index) % size
        return Instruction(self._native.at(index), self._notes)

    def __iter__(self) -> Iterator[Instruction]:
        return iter([self[i] for i in range(self.size())])

    def __repr__(self) -> str:
        return str(self._native)

    def apply_pass(
        self, fetch_ids: Iterable[str | Variable], target: TargetLike, passes: Sequence[str] = ()
    ) -> int:
        """Runs `passes`, or the default ones, and gives the number of fusion groups.

        Program passes rewrite this program. Without a fusion pass, each op is a group.
        """
        return _core.apply_passes(self._native, fetch_ids, target, passes)

    def build_and_get_output(
        self,
        target: TargetLike,
        feed_list: Sequence[Variable | str],
        feed_datas: Sequence[object],
        fetch_list: Sequence[Variable | str],
        passes: Sequence[str] = (),
        scope: Scope | None = None,
    ) -> list[Tensor]:
        """Runs `passes` as `apply_pass` does, compiles, and gives a tensor for each fetch.

        The arrays in `feed_datas` pair with `feed_list` by position. `scope` supplies the inputs
        that are not fed. If the call raises, the program is as it was.
        """
        subject = "build_and_get_output"
        feeds = _core.find_variables(f"{subject}: feed_list", self._native, feed_list)
        fetches = _core.find_variables(f"{subject}: fetch_list", self._native, fetch_list)
        if not isinstance(feed_datas, list | tuple):
            raise unexpected(f"{subject}: feed_datas", "a list of arrays", feed_datas)
        if len(feed_datas) != len(feeds):
            raise CinnValueError.here(
                f"{subject}: expected {len(feeds)} arrays for {[str(feed) for feed in feeds]}, "
                f"got {len(feed_datas)}"
            )
        arrays = [_as_feed(feed, data) for feed, data in zip(feeds, feed_datas, strict=True)]
        stored = {} if scope is None else expect(f"{subject}: scope", scope, Scope)._tensors
        held = [v for v in self.get_inputs() if v.id() in stored and v not in feeds]

        executable, rewritten = _core.compile_with_feeds(
            self._native, feeds + held, fetches, target, passes
        )
        results = executable(*arrays, *(stored[variable.id()] for variable in held))

        self._native = rewritten
        if scope is not None:
            for variable, array in zip(feeds + fetches, [*arrays, *results], strict=True):
                stored[variable.id()] = Tensor._wrap(_core.host_copy(array))
        return [x if isinstance(x, Tensor) else Tensor._wrap(x) for x in results]
