"""`Instruction`."""

from typing import Any, TypeVar

import numpy as np

from cinn import _core
from cinn._core import Variable
from cinn._errors import CinnValueError, expect

_T = TypeVar("_T")

# The attributes that the user has set and that their ops do not declare. A program keeps them.
Notes = dict[tuple[_core.Operation, str], object]


class Instruction:
    """One use of an op, as a `Program` gives it."""

    def __init__(self, native: _core.Operation, notes: Notes | None = None) -> None:
        self._native = expect("Instruction", native, _core.Operation)
        self._notes = {} if notes is None else notes

    def get_op_type(self) -> str:
        return self._native.op_type()

    def get_inputs(self) -> list[Variable]:
        return self._native.inputs()

    def get_outputs(self) -> list[Variable]:
        return self._native.outputs()

    # Paddle's names for the same.
    name = get_op_type
    operands = get_inputs
    results = get_outputs

    def set_attr(self, key: str, v: object) -> None:
        """Changes an attribute. The results must keep their shapes and dtypes.

        One that the op does not have is kept for the getters, and has no effect.
        """
        if self._declares(expect("set_attr", key, str)):
            self._native.set_attr(key, v)
        else:
            self._notes[self._native, key] = list(v) if isinstance(v, list | tuple) else v

    def get_attr_int32(self, key: str) -> int:
        return self._one(key, self._get(key), int)

    def get_attr_fp32(self, key: str) -> float:
        return self._real(key, self._get(key))

    def get_attr_str(self, key: str) -> str:
        value = self._get(key)
        return str(value) if isinstance(value, _core.Type) else self._one(key, value, str)

    def get_attr_int32s(self, key: str) -> list[int]:
        return [self._one(key, item, int) for item in self._list(key)]

    def get_attr_fp32s(self, key: str) -> list[float]:
        return [self._real(key, item) for item in self._list(key)]

    def get_attr_strs(self, key: str) -> list[str]:
        items = (str(item) if isinstance(item, _core.Dim) else item for item in self._list(key))
        return [self._one(key, item, str) for item in items]

    def __eq__(self, other: object) -> bool:
        return self._native is other._native if isinstance(other, Instruction) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._native)

    def __repr__(self) -> str:
        return str(self._native)

    def _declares(self, key: str) -> bool:
        try:
            self._native.get_attr(key)
        except CinnValueError:
            return False
        return True

    def _get(self, key: str) -> object:
        if isinstance(key, str) and (self._native, key) in self._notes:
            return self._notes[self._native, key]
        return self._native.get_attr(key)

    def _one(self, key: str, value: object, wanted: type[_T]) -> _T:
        return expect(f"{self.get_op_type()}: {key}", value, wanted)

    def _real(self, key: str, value: object) -> float:
        return float(value) if isinstance(value, int) else self._one(key, value, float)

    def _list(self, key: str) -> list[Any]:
        value = self._get(key)
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        return self._one(key, items, list)
