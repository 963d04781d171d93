"""The builder's loops, branches and a few of its ops, run at once on NumPy's arrays."""

import numpy as np


def _listed(values):
    return list(values) if isinstance(values, list | tuple) else [values]


def key_of(axes, starts, ends, strides):
    key = [slice(None)] * (max(axes) + 1)
    for axis, *bounds in zip(axes, starts, ends, strides or [1] * len(axes), strict=True):
        key[axis] = slice(*map(int, bounds))
    return tuple(key)


class EagerBuilder:
    """No method changes its operands."""

    add, subtract, multiply, mod = np.add, np.subtract, np.multiply, np.mod
    max, min, less_than, abs = np.maximum, np.minimum, np.less, np.abs
    logical_and, logical_or, logical_not = np.logical_and, np.logical_or, np.logical_not

    def _append(self, op_type, inputs, message):
        assert op_type == "assert_true"
        if not inputs[0]:
            raise ValueError(f"assert_true: {message}")

    def select(self, condition, x, y):
        return np.where(condition, x, y)

    def cast(self, x, dtype):
        return np.asarray(x).astype(dtype)

    def fill_constant(self, shape, value, dtype):
        return np.full(shape, value, dtype)

    def value_of(self, size, dtype="int64"):
        return np.array(size).astype(dtype)

    def size_of(self, x):
        assert x >= 0
        return int(x)

    def integer_of(self, x):
        return int(x)

    def reduce_sum(self, x, axis):
        return np.sum(x, tuple(axis), x.dtype)

    def reshape(self, x, shape):
        return np.reshape(x, shape)

    def transpose(self, x, axis):
        return np.transpose(x, axis)

    def matmul(self, x, y):
        return x @ y

    def concat(self, pieces, axis=0):
        return np.concatenate(pieces, axis)

    def cumsum(self, x):
        return np.cumsum(x, dtype=x.dtype)

    def nonzero(self, x):
        return np.array(np.nonzero(x))

    def gather(self, x, index):
        return x[index]

    def pick(self, x, index):
        return x[tuple(index)]

    def slice(self, x, axes, starts, ends, strides=()):
        return x[key_of(axes, starts, ends, strides)]

    def slice_assign(self, x, values, axes, starts, ends, strides=()):
        x = x.copy()
        x[key_of(axes, starts, ends, strides)] = values
        return x

    def scatter_add(self, x, updates, index):
        x = x.copy()
        np.add.at(x, index, updates)
        return x

    def update(self, x, starts, values):
        shape = (1,) * (x.ndim - np.ndim(values)) + np.shape(values)
        firsts = [s + n if s < 0 else s for s, n in zip([*starts, 0, 0], x.shape, strict=False)]
        x = x.copy()
        place = x[tuple(slice(s, s + n) for s, n in zip(firsts, shape, strict=True))]
        assert place.shape == shape
        place[...] = values
        return x

    def for_loop(self, start, stop, body, initial, step=1):
        carried = _listed(initial)
        for i in range(int(start), int(stop), int(step)):
            carried = _listed(body(i, *carried))
        return carried if isinstance(initial, list | tuple) else carried[0]

    def while_loop(self, test, body, initial):
        carried = _listed(initial)
        while test(*carried):
            carried = _listed(body(*carried))
        return carried if isinstance(initial, list | tuple) else carried[0]

    def cond(self, predicate, if_true, if_false):
        return if_true() if predicate else if_false()

    def map(self, count, body):
        rows = [body(i) for i in range(count)]
        if isinstance(rows[0], list):
            return [np.stack(results) for results in zip(*rows, strict=True)]
        return np.stack(rows)
