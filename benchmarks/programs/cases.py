"""Every program, with the maker of its arguments and the error that it may show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.programs.inputs import data, numerics, physics
from benchmarks.programs.plain import (
    checksums,
    clustering,
    dynamic,
    em,
    fluids,
    fractals,
    grouped,
    images,
    linalg,
    monte_carlo,
    particles,
    signals,
    solvers,
    sparse,
    stateful,
    stencils,
    sweeps,
)

EXACT = 0.0  # The results are integers or truth values.
TIGHT = 1e-10
LOOSE = 1e-8  # Cancellation or a long recurrence magnifies the last bits.
SINGLE = 1e-5  # The program works in float32.


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable[..., Any]  # A method is unbound, and its instance is the first argument.
    make: Callable[[np.random.Generator, bool], tuple[Any, ...]]  # True asks for the large size.
    tolerance: float  # It is relative to the largest magnitude in each array.


CASES = [
    Case("lu_factor", linalg.lu_factor, numerics.lu_factor, LOOSE),
    Case("cholesky", linalg.cholesky, numerics.cholesky, TIGHT),
    Case("solve_load_cases", linalg.solve_load_cases, numerics.solve_load_cases, TIGHT),
    Case("gram_schmidt", linalg.gram_schmidt, numerics.gram_schmidt, TIGHT),
    Case("update_covariance", linalg.update_covariance, numerics.update_covariance, TIGHT),
    Case("floyd_warshall", linalg.floyd_warshall, numerics.floyd_warshall, TIGHT),
    Case("heat_3d", stencils.heat_3d, physics.heat_3d, TIGHT),
    Case("plucked_string", stencils.plucked_string, physics.plucked_string, TIGHT),
    Case("fdtd_2d", stencils.fdtd_2d, physics.fdtd_2d, TIGHT),
    Case("gray_scott", stencils.gray_scott, physics.gray_scott, TIGHT),
    Case("soil_temperature", sweeps.soil_temperature, physics.soil_temperature, TIGHT),
    Case("adi_diffusion", sweeps.adi_diffusion, physics.adi_diffusion, TIGHT),
    Case("sor_poisson", sweeps.sor_poisson, physics.sor_poisson, TIGHT),
    Case("cavity_flow", fluids.cavity_flow, physics.cavity_flow, TIGHT),
    Case("lattice_boltzmann", fluids.lattice_boltzmann, physics.lattice_boltzmann, TIGHT),
    Case("shallow_water", fluids.shallow_water, physics.shallow_water, TIGHT),
    Case("shock_tube", fluids.shock_tube, physics.shock_tube, TIGHT),
    Case("star_cluster", particles.star_cluster, physics.star_cluster, TIGHT),
    Case("lennard_jones", particles.lennard_jones, physics.lennard_jones, TIGHT),
    Case("two_stream", particles.two_stream, physics.two_stream, LOOSE),
    Case("boris_orbit", particles.boris_orbit, physics.boris_orbit, LOOSE),
    Case("mandelbrot", fractals.mandelbrot, numerics.mandelbrot, EXACT),
    Case("julia", fractals.julia, numerics.julia, EXACT),
    Case("newton_basins", fractals.newton_basins, numerics.newton_basins, EXACT),
    Case("burning_ship", fractals.burning_ship, numerics.burning_ship, TIGHT),
    Case("smith_waterman", dynamic.smith_waterman, numerics.smith_waterman, EXACT),
    Case("knapsack", dynamic.knapsack, numerics.knapsack, EXACT),
    Case("viterbi", dynamic.viterbi, numerics.viterbi, TIGHT),
    Case("dtw_distance", dynamic.dtw_distance, numerics.dtw_distance, TIGHT),
    Case("conjugate_gradient", sparse.conjugate_gradient, numerics.conjugate_gradient, LOOSE),
    Case("pagerank", sparse.pagerank, numerics.pagerank, TIGHT),
    Case("hop_counts", sparse.hop_counts, numerics.hop_counts, EXACT),
    Case("crc32", checksums.crc32, numerics.crc32, EXACT),
    Case("check_frames", checksums.check_frames, numerics.check_frames, EXACT),
    Case("luhn_valid", checksums.luhn_valid, numerics.luhn_valid, EXACT),
    Case("biquad_cascade", signals.biquad_cascade, numerics.biquad_cascade, TIGHT),
    Case("fft_radix2", signals.fft_radix2, numerics.fft_radix2, TIGHT),
    Case("welch_psd", signals.welch_psd, numerics.welch_psd, TIGHT),
    Case("split_step", signals.split_step, numerics.split_step, TIGHT),
    Case("epidemic", solvers.epidemic, numerics.epidemic, TIGHT),
    Case("van_der_pol", solvers.van_der_pol, numerics.van_der_pol, LOOSE),
    Case("kepler_positions", solvers.kepler_positions, numerics.kepler_positions, TIGHT),
    Case("bratu_branch", solvers.bratu_branch, numerics.bratu_branch, LOOSE),
    Case("asian_call", monte_carlo.asian_call, physics.asian_call, TIGHT),
    Case("ising", monte_carlo.ising, physics.ising, TIGHT),
    Case(
        "bootstrap_correlation",
        monte_carlo.bootstrap_correlation,
        data.bootstrap_correlation,
        TIGHT,
    ),
    Case("neutron_slab", monte_carlo.neutron_slab, physics.neutron_slab, TIGHT),
    Case("gaussian_mixture", em.gaussian_mixture, data.gaussian_mixture, LOOSE),
    Case("zero_inflated_poisson", em.zero_inflated_poisson, data.zero_inflated_poisson, TIGHT),
    Case("baum_welch", em.baum_welch, data.baum_welch, TIGHT),
    Case("kmeans", clustering.kmeans, data.kmeans, TIGHT),
    Case("dbscan", clustering.dbscan, data.dbscan, EXACT),
    Case("mean_shift", clustering.mean_shift, data.mean_shift, TIGHT),
    Case("sobel_edges", images.sobel_edges, data.sobel_edges, SINGLE),
    Case("remove_hot_pixels", images.remove_hot_pixels, data.remove_hot_pixels, TIGHT),
    Case("floyd_steinberg", images.floyd_steinberg, data.floyd_steinberg, EXACT),
    Case("rotate_bilinear", images.rotate_bilinear, data.rotate_bilinear, TIGHT),
    Case("station_anomalies", grouped.station_anomalies, data.station_anomalies, TIGHT),
    Case("radial_distribution", grouped.radial_distribution, data.radial_distribution, TIGHT),
    Case("yield_by_variety", grouped.yield_by_variety, data.yield_by_variety, TIGHT),
    Case("burgers", stateful.Burgers.run, physics.burgers, TIGHT),
    Case("kalman_tracker", stateful.KalmanTracker.track, physics.kalman_tracker, LOOSE),
    Case("logistic_regression", stateful.LogisticRegression.fit, data.logistic_regression, TIGHT),
    Case("oven", stateful.Oven.follow, physics.oven, LOOSE),
]
