"""One more input for a model with random ops: the keys that a run draws from."""

import itertools

import numpy as np

from cinn import _core
from cinn._trace import Trace
from cinn._typing import Array
from cinn.onnx._graph import NodeArg
from cinn.onnx._ops.draws import fresh_key
from cinn.onnx._package import TensorProto

KEYS = NodeArg("<random keys>", "tensor(int64)", TensorProto.INT64, [2])


class Keys:
    """A session's. All its versions share it, so none repeats the numbers of another."""

    def __init__(self, target: str) -> None:
        self._runs = itertools.count()
        with Trace("key") as trace:
            key = fresh_key().variable
            self._fresh = _core.compile(trace.build(), [key], target, ())

    def for_next_run(self) -> Array:
        return np.array([next(self._runs), _core.host_copy(self._fresh()[0])], np.int64)
