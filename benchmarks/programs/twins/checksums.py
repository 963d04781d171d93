"""Numba twins of the checksums."""

import numpy as np

from benchmarks.programs.plain import checksums as plain
from benchmarks.programs.twins.support import Array, allow, both, prange, twin

allow(plain.crc16)


def check_frames(frames: Array) -> Array:
    ok = np.zeros(len(frames), dtype=np.bool_)
    for k in prange(len(frames)):
        frame = frames[k]
        ok[k] = plain.crc16(frame[:-2]) == np.int64(frame[-2]) << 8 | np.int64(frame[-1])
    return ok


def luhn_valid(numbers: Array, ndigits: int = 16) -> Array:
    valid = np.empty(len(numbers), dtype=np.bool_)
    for i in prange(len(numbers)):
        rest, total = numbers[i], 0
        for position in range(ndigits):
            digit = rest % 10
            rest //= 10
            if position % 2 == 1:
                digit = 2 * digit - 9 if digit > 4 else 2 * digit
            total += digit
        valid[i] = total % 10 == 0
    return valid


TWINS = {
    "crc32": twin(plain.crc32),
    "check_frames": both(check_frames),
    "luhn_valid": twin(plain.luhn_valid, luhn_valid),
}
