"""Filters and Fourier transforms."""

# mypy: disable-error-code="no-any-return"

import cmath
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def biquad_cascade(sos: Array, x: Array) -> Array:
    """Filters x through second-order sections, in transposed direct form II."""
    y = x.copy()
    for b0, b1, b2, _, a1, a2 in sos:
        z1 = z2 = 0.0
        for n in range(len(y)):
            sample = y[n]
            out = b0 * sample + z1
            z1 = b1 * sample - a1 * out + z2
            z2 = b2 * sample - a2 * out
            y[n] = out
    return y


def reverse_bits(k: int, nbits: int) -> int:
    result = 0
    for _ in range(nbits):
        result = (result << 1) | (k & 1)
        k >>= 1
    return result


def fft_radix2(x: Array) -> Array:
    """Transforms x by iterative Cooley-Tukey butterflies."""
    N = len(x)
    if N & (N - 1):
        raise ValueError(f"length must be a power of two, not {N}")
    nbits = int(np.log2(N))
    X = np.zeros(N, dtype=np.complex128)
    for k in range(N):
        X[reverse_bits(k, nbits)] = x[k]

    size = 2
    while size <= N:
        half = size // 2
        w_step = cmath.exp(-2j * cmath.pi / size)
        for start in range(0, N, size):
            w = 1 + 0j
            for k in range(start, start + half):
                odd = w * X[k + half]
                X[k + half] = X[k] - odd
                X[k] = X[k] + odd
                w *= w_step
        size *= 2
    return X


def welch_psd(signal: Array, fs: float, nperseg: int = 256) -> tuple[Array, Array]:
    """Estimates the one-sided power spectral density from half-overlapping segments."""
    window = np.hanning(nperseg)
    hop = nperseg // 2
    nseg = (len(signal) - nperseg) // hop + 1
    psd = np.zeros(nperseg // 2 + 1)
    for k in range(nseg):
        segment = signal[k * hop : k * hop + nperseg]
        spectrum = np.fft.rfft((segment - segment.mean()) * window)
        psd += np.abs(spectrum) ** 2
    psd /= nseg * fs * np.sum(window**2)
    psd[1:-1] *= 2
    return np.fft.rfftfreq(nperseg, 1 / fs), psd


def split_step(psi: Array, potential: Array, dx: float, dt: float, steps: int) -> Array:
    """Evolves a condensate under the Gross-Pitaevskii equation, and returns its density."""
    k = 2 * np.pi * np.fft.fftfreq(psi.size, d=dx)
    kinetic = np.exp(-0.5j * dt * k**2)
    for _ in range(steps):
        psi = psi * np.exp(-1j * dt * (potential + np.abs(psi) ** 2))
        psi = np.fft.ifft(kinetic * np.fft.fft(psi))
    return psi.real**2 + psi.imag**2
