"""Checksums and check digits."""

# mypy: disable-error-code="no-any-return"

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CRC32_POLY = 0xEDB88320
CCITT_POLY = 0x1021


def make_crc_table() -> Array:
    table = np.zeros(256, dtype=np.uint32)
    for n in range(256):
        c = n
        for _ in range(8):
            c = (c >> 1) ^ CRC32_POLY if c & 1 else c >> 1
        table[n] = c
    return table


CRC_TABLE = make_crc_table()


def crc32(data: Array) -> int:
    """Computes the checksum of zip and PNG over an array of bytes."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = int(CRC_TABLE[(crc ^ int(byte)) & 0xFF]) ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


def crc16(payload: Array) -> int:
    crc = 0xFFFF
    for i in range(len(payload)):
        crc ^= int(payload[i]) << 8
        for _ in range(8):
            carry = crc & 0x8000
            crc = (crc << 1) & 0xFFFF
            if carry:
                crc ^= CCITT_POLY
    return crc


def check_frames(frames: Array) -> Array:
    """Marks the intact telemetry frames. Each ends with its CRC, high byte first."""
    ok = np.zeros(len(frames), dtype=bool)
    for k, frame in enumerate(frames):
        sent = int(frame[-2]) << 8 | int(frame[-1])
        ok[k] = crc16(frame[:-2]) == sent
    return ok


def luhn_valid(numbers: Array, ndigits: int = 16) -> Array:
    """Tests the check digit of a whole column of account numbers at once."""
    rest = numbers.copy()
    total = np.zeros_like(numbers)
    for position in range(ndigits):
        digit = rest % 10
        rest //= 10
        if position % 2 == 1:
            digit *= 2
            digit[digit > 9] -= 9
        total += digit
    return total % 10 == 0
