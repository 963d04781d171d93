"""Comparisons of arrays: by bits, by units in the last place, and within a bound."""

import ml_dtypes
import numpy as np

from support.dtypes import epsilon, extended, is_float, spacing, widen


def _require(good, got, want, inputs=(), note=""):
    if np.all(good):
        return
    wrong = np.argwhere(~np.asarray(good))
    lines = [f"{len(wrong)} of {got.size} elements differ{note}"]
    for at in map(tuple, wrong[:6].tolist()):
        given = ", ".join(repr(x[at]) for x in inputs if x.shape == got.shape)
        lines.append(
            f"  at {at}: got {got[at]!r}, expected {want[at]!r}  {given and 'for ' + given}"
        )
    raise AssertionError("\n".join(lines))


def assert_same(got, want, inputs=(), signed_zeros=True):
    """The same dtype, shape and bits, NaN payloads aside."""
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    with np.errstate(invalid="ignore"):
        a, b = widen(got), widen(want)
        good = a == b
        if is_float(got.dtype):
            if signed_zeros:
                good &= np.signbit(a) == np.signbit(b)
            good |= np.isnan(a) & np.isnan(b)
    _require(good, got, want, inputs)


def assert_within(got, want, bound):
    """No further apart than `bound`, with infinities and NaN in the same places."""
    want = np.asarray(want)
    assert got.shape == want.shape
    with np.errstate(invalid="ignore"):
        a, b = got.astype("float64"), want.astype("float64")
        good = np.where(
            np.isfinite(b), np.abs(a - b) <= bound, (a == b) | np.isnan(a) & np.isnan(b)
        )
    _require(good, got, want, note=f" by more than {np.max(bound, initial=0):.3g}")


def assert_close(got, want):
    """For results of sums: a few roundings of the largest value, and one of each value itself."""
    if not is_float(got.dtype):
        return assert_same(got, want)
    size = np.nan_to_num(np.abs(np.asarray(want).astype("float64")), posinf=0)
    inside = 16 * epsilon(widen(got).dtype) * size.max(initial=0)
    last = epsilon(got.dtype) * size + float(ml_dtypes.finfo(got.dtype).smallest_subnormal)
    return assert_within(got, want, inside + last)


def ulp_errors(got, exact):
    """Infinite where a NaN, an exact infinity or zero, or the sign of a zero is wrong."""
    # An overflow counts as the power of two after the largest float.
    overflow = np.ldexp(np.longdouble(1), ml_dtypes.finfo(got.dtype).maxexp)
    with np.errstate(all="ignore"):
        actual, exact = extended(got), extended(exact)
        wanted = np.clip(exact, -overflow, overflow)
        errors = np.abs(np.clip(actual, -overflow, overflow) - wanted) / spacing(wanted, got.dtype)
        special = np.isinf(exact) | (exact == 0)
        wrong = (special & (actual != exact)) | (np.signbit(actual) != np.signbit(exact))
    errors = np.where(wrong | np.isnan(actual), np.inf, errors)
    return np.where(np.isnan(exact), np.where(np.isnan(actual), 0, np.inf), errors).astype(
        "float64"
    )


def assert_ulps(got, exact, limit, inputs=()):
    assert got.shape == exact.shape
    errors = ulp_errors(got, exact)
    _require(
        errors <= limit, got, exact, inputs, f" by over {limit} ULP, at most {errors.max():.2f}"
    )
