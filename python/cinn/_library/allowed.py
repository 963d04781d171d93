"""The functions that a library step may call. A saved file can name no others.

Each is pure, and the shapes of its results follow from its arguments' shapes and its options.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

_TRANSFORMS = (
    "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn "
    "fftshift ifftshift "
)
_BY_NAME = {
    "numpy": "i0 lexsort packbits polyadd polyder polyfit polyint polysub sort unpackbits",
    "numpy.fft": _TRANSFORMS,
    "numpy.linalg": (
        "cholesky cond det eig eigh eigvals eigvalsh inv lstsq matrix_rank pinv qr slogdet solve "
        "svd svdvals"
    ),
    "numpy.polynomial.chebyshev": "chebder chebfit chebint chebval chebvander",
    "numpy.polynomial.legendre": "legder legfit legint legval legvander",
    "numpy.polynomial.polynomial": "polyder polyfit polyint polyval polyvander",
    "scipy.fft": _TRANSFORMS
    + "dct idct dst idst dctn idctn dstn idstn fht ifht hfft2 ihfft2 hfftn ihfftn",
    "scipy.integrate": "cumulative_simpson cumulative_trapezoid romb simpson trapezoid",
    "scipy.linalg": (
        "block_diag cho_factor cho_solve cho_solve_banded cholesky cholesky_banded circulant "
        "companion convolution_matrix coshm cosm det diagsvd eig eig_banded eigh eigh_tridiagonal "
        "eigvals eigvals_banded eigvalsh eigvalsh_tridiagonal expm expm_cond expm_frechet fiedler "
        "fractional_matrix_power hankel hessenberg inv ishermitian issymmetric khatri_rao ldl "
        "leslie logm lstsq lu lu_factor lu_solve matmul_toeplitz matrix_balance norm "
        "orthogonal_procrustes pinv pinvh polar qr qr_delete qr_insert qr_multiply qr_update qz rq "
        "rsf2csf schur signm sinhm sinm solve solve_banded solve_circulant solve_continuous_are "
        "solve_continuous_lyapunov solve_discrete_are solve_discrete_lyapunov solve_sylvester "
        "solve_toeplitz solve_triangular solveh_banded sqrtm svd svdvals tanhm tanm toeplitz"
    ),
    "scipy.linalg.blas": "",
    "scipy.linalg.lapack": "",
    "scipy.ndimage": (
        "affine_transform binary_closing binary_dilation binary_erosion binary_fill_holes "
        "binary_hit_or_miss binary_opening binary_propagation black_tophat center_of_mass convolve "
        "convolve1d correlate correlate1d distance_transform_bf distance_transform_cdt "
        "distance_transform_edt extrema fourier_ellipsoid fourier_gaussian fourier_shift "
        "fourier_uniform gaussian_filter gaussian_filter1d gaussian_gradient_magnitude "
        "gaussian_laplace grey_closing grey_dilation grey_erosion grey_opening label laplace "
        "map_coordinates maximum maximum_filter maximum_filter1d maximum_position mean median "
        "median_filter minimum minimum_filter minimum_filter1d minimum_position "
        "morphological_gradient morphological_laplace percentile_filter prewitt rank_filter rotate "
        "shift sobel spline_filter spline_filter1d standard_deviation sum sum_labels "
        "uniform_filter uniform_filter1d variance watershed_ift white_tophat zoom"
    ),
    "scipy.signal": (
        "bessel bilinear butter cheby1 cheby2 chirp coherence convolve convolve2d correlate "
        "correlate2d csd cspline1d cspline2d czt decimate deconvolve detrend ellip envelope "
        "fftconvolve filtfilt firwin firwin2 freqs freqz freqz_sos gausspulse group_delay hilbert "
        "hilbert2 iirfilter iirnotch iirpeak istft lfilter lfilter_zi lfiltic lombscargle medfilt "
        "medfilt2d oaconvolve order_filter periodogram resample resample_poly savgol_filter "
        "sawtooth sepfir2d sosfilt sosfilt_zi sosfiltfilt sosfreqz spectrogram square stft upfirdn "
        "welch wiener zoom_fft"
    ),
    "scipy.spatial.distance": (
        "braycurtis canberra cdist chebyshev cityblock correlation cosine dice euclidean hamming "
        "jaccard jensenshannon mahalanobis minkowski pdist seuclidean sqeuclidean squareform"
    ),
    "scipy.special": (
        "comb diric factorial factorial2 h1vp h2vp ivp jvp kvp lambertw log_softmax logsumexp "
        "multigammaln perm polygamma softmax softplus sph_harm_y spherical_in spherical_jn "
        "spherical_kn spherical_yn yvp zeta"
    ),
}
NAMES = {module: names.split() for module, names in _BY_NAME.items()}


def is_fortran(function: object) -> bool:
    """Whether it is a bare wrapper of a routine of LAPACK's or BLAS's."""
    return type(function).__name__ == "fortran"


def _is_allowed(module: str, name: str, function: object) -> bool:
    if name.startswith("_"):
        return False
    if module in ("scipy.linalg.blas", "scipy.linalg.lapack"):
        return is_fortran(function)
    is_elementwise = isinstance(function, np.ufunc) and function.signature is None
    return name in NAMES[module] or (is_elementwise and module in ("numpy", "scipy.special"))


def path_of(function: object) -> str | None:
    """Such as "scipy.linalg.solve", for a function that is allowed. It imports nothing."""
    name = str(getattr(function, "__name__", "")).rpartition(" ")[2]  # As in "function dgesv".
    for module in NAMES:
        members = vars(sys.modules[module]) if module in sys.modules else {}
        if members.get(name) is function and _is_allowed(module, name, function):
            return f"{module}.{name}"
    return None


def function_at(path: str) -> Callable[..., Any]:
    module, _, name = path.rpartition(".")
    function = vars(importlib.import_module(module)).get(name) if module in NAMES else None
    if not (callable(function) and _is_allowed(module, name, function)):
        raise ValueError(f"expected a function that a library step may call, got {path!r}")
    return function  # type: ignore[no-any-return]
