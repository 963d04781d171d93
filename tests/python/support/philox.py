"""The generator behind the random ops, on Python's integers."""

import math

import numpy as np

WORD = 2**32 - 1
SEED = 0x1234_5678_9ABC_DEF1


def philox(counter, key):
    """Philox4x32-10, on Python's integers or on arrays of them."""
    for _ in range(10):
        first, second = counter[0] * 0xD2511F53, counter[2] * 0xCD9E8D57
        counter = [
            second >> 32 ^ counter[1] ^ key[0],
            second & WORD,
            first >> 32 ^ counter[3] ^ key[1],
            first & WORD,
        ]
        key = [(key[0] + 0x9E3779B9) & WORD, (key[1] + 0xBB67AE85) & WORD]
    return counter


def words(shape, draw=0):
    positions = np.arange(math.prod(shape)).astype(object).reshape(shape)
    return philox([positions, 0, draw, 0], [SEED & WORD, SEED >> 32])


def integers(shape, low, high, draw=0):
    bits = sum(word << 32 * i for i, word in enumerate(words(shape, draw)))
    return low + (bits * (high - low) >> 128)
