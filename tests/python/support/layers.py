"""Softmax and the norms, each in several of the ways that users spell them."""

from support.model import dtype_of, shape_of

EPSILON = 1e-5


def _stretch(b, reduced, like, axis):
    """Broadcasts a value that has lost `axis` back to the shape of `like`."""
    shape = shape_of(like)
    return b.broadcast_to(
        reduced, shape, [d for d in range(len(shape)) if d != axis % len(shape)] or [0]
    )


def _mean(b, x, axis, keep_dim=True):
    total, length = b.reduce_sum(x, [axis], keep_dim), shape_of(x)[axis]
    if isinstance(length, int):
        return b.scale(total, 1 / length)
    return b.divide(total, b.reduce_sum(b.fill_constant([length], 1, dtype=dtype_of(x))))


def _number(b, value, like):
    return b.fill_constant([1], value, dtype=dtype_of(like))


def softmax_op(b, x, axis):
    return b.softmax(x, [axis])


def softmax_with_kept_axes(b, x, axis):
    exp = b.exp(b.subtract(x, b.reduce_max(x, [axis], True)))
    return b.divide(exp, b.reduce_sum(exp, [axis], True))


def softmax_with_broadcasts(b, x, axis):
    exp = b.exp(b.subtract(x, _stretch(b, b.reduce_max(x, [axis]), x, axis)))
    return b.multiply(exp, _stretch(b, b.reciprocal(b.reduce_sum(exp, [axis])), x, axis))


def softmax_with_repeated_work(b, x, axis):
    def exp():
        return b.exp(b.subtract(x, b.expand_dims(b.reduce_max(x, [axis]), [axis])))

    return b.divide(exp(), b.expand_dims(b.reduce_sum(exp(), [axis]), [axis]))


def softmax_through_logarithms(b, x, axis):
    shifted = b.subtract(x, b.reduce_max(x, [axis], True))
    return b.exp(b.subtract(shifted, b.log(b.reduce_sum(b.exp(shifted), [axis], True))))


def softmax_of_rows(b, x, axis):
    """Moves the axis last and flattens the others, as a library of 2-D kernels would."""
    rank = len(shape_of(x))
    order = [d for d in range(rank) if d != axis % rank] + [axis % rank]
    moved = b.transpose(x, order)
    rows = b.softmax(b.reshape(moved, [-1, shape_of(x)[axis]]), [1])
    return b.transpose(b.reshape(rows, shape_of(moved)), [order.index(d) for d in range(rank)])


def layer_norm(b, x, axis):
    centered = b.subtract(x, _mean(b, x, axis))
    variance = _mean(b, b.multiply(centered, centered), axis)
    return b.multiply(centered, b.rsqrt(b.scale(variance, 1.0, EPSILON)))


def layer_norm_with_broadcasts(b, x, axis):
    count = _number(b, shape_of(x)[axis], x)
    centered = b.subtract(x, _stretch(b, b.divide(b.reduce_sum(x, [axis]), count), x, axis))
    variance = b.divide(b.reduce_sum(b.pow(centered, _number(b, 2, x)), [axis]), count)
    return b.divide(centered, _stretch(b, b.sqrt(b.add(variance, _number(b, EPSILON, x))), x, axis))


def layer_norm_with_repeated_work(b, x, axis):
    def centered():
        return b.subtract(x, _mean(b, x, axis))

    variance = _mean(b, b.multiply(centered(), centered()), axis)
    return b.divide(centered(), b.sqrt(b.scale(variance, 1.0, EPSILON)))


def rms_norm(b, x, axis):
    return b.multiply(x, b.rsqrt(b.scale(_mean(b, b.multiply(x, x), axis), 1.0, EPSILON)))


def rms_norm_with_powers(b, x, axis):
    mean_square = b.add(_mean(b, b.pow(x, _number(b, 2, x)), axis, False), _number(b, EPSILON, x))
    return b.multiply(x, _stretch(b, b.pow(mean_square, _number(b, -0.5, x)), x, axis))


SPELLINGS = [
    softmax_op,
    softmax_with_kept_axes,
    softmax_with_broadcasts,
    softmax_with_repeated_work,
    softmax_through_logarithms,
    softmax_of_rows,
    layer_norm,
    layer_norm_with_broadcasts,
    layer_norm_with_repeated_work,
    rms_norm,
    rms_norm_with_powers,
]
