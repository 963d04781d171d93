"""Prints python/cinn/_trace/functions/polynomials.py, the coefficients of the special functions.

Each polynomial is the Chebyshev approximation of the lowest degree that is within its tolerance.
"""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 60
CENTER = 4  # Of the map from the positive numbers to [-1, 1].
TOLERANCES = {"float32": 2.0**-29, "float64": 2.0**-55}


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = CENTER * (1 + t) / (1 - t)
    return ((1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1) * 2 / (1 + t)


def log_gamma(y: mp.mpf) -> mp.mpf:
    return mp.loggamma(2 + y) / y if abs(y) > 1e-30 else 1 - mp.euler


def stirling(z: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(z)
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


# The name, the meaning, the function and its interval.
FITS: list[tuple[str, str, Callable[[mp.mpf], mp.mpf], list[float]]] = [
    (
        "ERFC",
        "(1 + 2x) exp(x^2) erfc(x) = 1 + u P(2u - 1), where u = x / (x + CENTER) and 0 <= x <= 28.",
        scaled_erfc,
        [-1, (28 - CENTER) / (28 + CENTER)],
    ),
    ("LOG_GAMMA", "log(gamma(2 + y)) = y P(y), for |y| <= 1/2.", log_gamma, [-0.5, 0.5]),
    ("STIRLING", "Stirling's formula lacks P(1 / x^2) / x, for x >= 7.5.", stirling, [0, 7.5**-2]),
    (
        "SINE",
        "sin(pi y) / pi = y P(y^2), for |y| <= 1/2.",
        lambda z: mp.sincpi(mp.sqrt(z)),
        [0, 0.25],
    ),
]


def fitted(
    function: Callable[[mp.mpf], mp.mpf], ends: list[float], tolerance: float
) -> list[float]:
    terms = 2
    while (fit := mp.chebyfit(function, ends, terms, error=True))[1] > tolerance:
        terms += 1
    return list(map(float, fit[0]))


if __name__ == "__main__":
    print('"""Coefficients, from the highest power down. tools/fit_special.py writes this file."""')
    print(f"\nCENTER = {CENTER}\n\n# fmt: off")
    for name, meaning, function, ends in FITS:
        print(f"# {meaning}\n{name} = {{")
        for dtype, tolerance in TOLERANCES.items():
            numbers = [f"{c!r}," for c in fitted(function, ends, tolerance)]
            rows = (" ".join(numbers[i : i + 3]) for i in range(0, len(numbers), 3))
            print(f'    "{dtype}": (', *rows, sep="\n        ", end="\n    ),\n")
        print("}")
    print("# fmt: on")
