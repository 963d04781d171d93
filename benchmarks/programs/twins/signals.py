"""Numba twins of the filters and transforms. Numba has no FFT, so Python calls NumPy's."""

import math
from typing import Any

import numpy as np

from benchmarks.programs.plain import signals as plain
from benchmarks.programs.twins.support import (
    Array,
    allow,
    both_within,
    jit,
    prange,
    twin,
)

allow(plain.reverse_bits)


def fft_radix2(x: Array) -> Array:
    N = len(x)
    if N & (N - 1):
        raise ValueError("length must be a power of two")
    nbits = int(np.log2(N))
    X = np.empty(N, dtype=np.complex128)
    for k in prange(N):
        X[plain.reverse_bits(int(np.int64(k)), nbits)] = x[k]
    for stage in range(nbits):
        half = 1 << stage
        w_step = np.exp(-2j * np.pi / (2 * half))
        for block in prange(N // (2 * half)):
            w = 1 + 0j
            for k in range(2 * half * block, 2 * half * block + half):
                odd = w * X[k + half]
                X[k + half] = X[k] - odd
                X[k] = X[k] + odd
                w *= w_step
    return X


def windowed_segments(signal: Array, window: Array) -> Array:
    size, hop = len(window), len(window) // 2
    segments = np.empty(((len(signal) - size) // hop + 1, size))
    for k in prange(len(segments)):
        segment = signal[k * hop : k * hop + size]
        mean = segment.mean()
        for i in range(size):
            segments[k, i] = (segment[i] - mean) * window[i]
    return segments


@jit
def total_power(spectra: Array) -> Array:
    psd = np.zeros(spectra.shape[1])
    for spectrum in spectra:
        for i in range(len(psd)):
            psd[i] += spectrum[i].real ** 2 + spectrum[i].imag ** 2
    return psd


def welch_psd(signal: Array, fs: float, nperseg: int = 256) -> tuple[Array, Array]:
    window = np.hanning(nperseg)
    spectra = np.fft.rfft(windowed_segments(signal, window))
    psd = total_power(spectra) / (len(spectra) * fs * np.sum(window**2))
    psd[1:-1] *= 2
    return np.fft.rfftfreq(nperseg, 1 / fs), psd


def kick(psi: Array, potential: Array, dt: float) -> Array:
    out = np.empty_like(psi)
    for i in prange(len(psi)):
        phase = -dt * (potential[i] + (psi[i].real ** 2 + psi[i].imag ** 2))
        out[i] = psi[i] * complex(math.cos(phase), math.sin(phase))
    return out


def split_step(psi: Array, potential: Array, dx: float, dt: float, steps: int) -> Any:
    k = 2 * np.pi * np.fft.fftfreq(psi.size, d=dx)
    kinetic = np.exp(-0.5j * dt * k**2)
    for _ in range(steps):
        psi = np.fft.ifft(kinetic * np.fft.fft(kick(psi, potential, dt)))
    return psi.real**2 + psi.imag**2


TWINS = {
    "biquad_cascade": twin(plain.biquad_cascade),
    "fft_radix2": twin(plain.fft_radix2, fft_radix2),
    "welch_psd": both_within(welch_psd, windowed_segments=windowed_segments),
    "split_step": both_within(split_step, kick=kick),
}
