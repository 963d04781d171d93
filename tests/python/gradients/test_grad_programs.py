"""`cinn.grad` of NumPy programs, against differences of the plain function."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.special
import scipy.stats

import cinn
from support.differences import assert_near, differences

RNG = np.random.default_rng(0)
V, W = RNG.normal(size=(2, 6))
LONG = RNG.normal(size=80)
A = RNG.normal(size=(10, 10))
SPARSE = scipy.sparse.random(9, 6, 0.5, format="csr", random_state=0)
ORDER = RNG.integers(0, 80, 50)


def definite(a):
    return a @ a.T + len(a) * np.eye(len(a))


def recurrence(x):
    s = 0.5
    for value in x:
        s = math.tanh(s * value + 1)
    return s


def filter_in_place(x):
    for i in range(1, len(x)):
        x[i] = np.sin(x[i] * x[i - 1]) + x[i]
    return (x * x).sum()


def read_before_and_after_a_write(x):
    total = 0.0
    for i in range(2, len(x)):
        old = x[i]
        x[i] = old * x[i - 2] + 0.5
        total += old * np.sin(x[i]) * x[i - 1]
    return total


def positions_from_data(x):
    for i in range(len(ORDER)):
        j = ORDER[i]
        x[j] = np.cos(x[j] * x[(j + 7) % 80])
    return x @ x


def factor_by_rows(a):
    a, factor = definite(a), np.zeros_like(a)
    for j in range(len(a)):
        factor[j, j] = np.sqrt(a[j, j] - factor[j, :j] @ factor[j, :j])
        for i in range(j + 1, len(a)):
            factor[i, j] = (a[i, j] - factor[i, :j] @ factor[j, :j]) / factor[j, j]
    return np.sin(factor).sum()


def soft_alignment(a):
    cost = np.zeros((11, 11))
    for i in range(10):
        for j in range(10):
            cost[i + 1][j + 1] = a[i, j] ** 2 - np.logaddexp(-cost[i, j + 1], -cost[i + 1][j])
    return cost[-1, -1]


def diffusion(a):
    u = a.copy()
    for _ in range(12):
        inner = u[1:-1, 1:-1]
        u[1:-1, 1:-1] += (
            0.1 * np.cos(inner) * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] - 3 * inner)
        )
        u[0] = u[1]
    return (u * u).sum()


def waves(x):
    before, now = x, x
    for _ in range(15):
        padded = np.pad(now, 1, mode="wrap")
        before, now = now, 2 * now - before + 0.1 * np.sin(padded[2:] + np.roll(now, 1) - 2 * now)
    return now.var()


def newton(x):
    target = x * x + 1
    root = target
    while np.abs(root * root - target).max() > 1e-13:
        root = (root + target / root) / 2
    return root @ W


def loops_of_differing_counts(x):
    total = 0.0
    for value in x:
        y = value * value + 0.1
        while y < 20:
            y = y * 2.5 + np.sin(y)
        total += y
    return total


def branches_in_a_loop(x):
    total = 1.0
    for i in range(len(x)):
        if x[i] > 0.5:
            x[i] = np.sqrt(x[i]) * x[i - 1]
        elif x[i] < -1:
            continue
        else:
            total = total * 0.9 + np.log(1 - x[i]) * x[i - 1]
        if total > 1e6:
            break
    return total + x.sum()


def one_branch(x):
    if x.sum() < 100:
        return np.linalg.norm(x[x > 0]) * x[0]
    return np.log(x).sum()


def trajectory(x):
    states = [x]
    for _ in range(40):
        states.append(states[-1] + 0.1 * np.sin(states[-1][::-1]))
    return (np.array(states) ** 2).sum()


def rows_of_a_history(x):
    history = np.zeros((30, 6))
    history[0] = x
    for t in range(29):
        history[t + 1] = np.tanh(A[:6, :6] @ history[t] / 3 + x)
    return history.std()


def shrinking(x):
    while len(x) > 3:
        x = np.sin(x[1:] * x[:-1] + x[1:])[::2]
    return x.sum()


def prefixes(x):
    total = 0.0
    for i in range(1, 20):
        total += np.cumsum(np.sort(x[:i]) ** 2).max()
    return total


def scatters_in_a_loop(x):
    for i in range(12):
        np.add.at(x, ORDER[i : i + 3], np.sin(x[ORDER[i + 5 : i + 8]]))
    return x @ x


def masks(x):
    y = x.copy()
    y[x > 0] = np.log(x[x > 0])
    return np.sqrt(x[x > 0]).sum() + y @ y + np.where(x > 0, np.sqrt(abs(x) * (x > 0)), 0).sum()


def pairs(a):
    distances = np.linalg.norm(a[:, None, :3] - a[None, :, :3], axis=-1)
    return (1 / distances[np.triu_indices(10, 1)]).sum()


def order(a):
    return np.median(a) + np.percentile(a, 30, axis=0) @ np.sort(a)[2] + np.partition(a[0], 3)[3]


def long_order(x):
    smallest = np.partition(x, 9)[:9]
    between = np.interp(x, np.linspace(-3, 3, 80) + x / 99, x)
    return np.median(x) + np.percentile(x, 30) + np.sin(smallest).sum() + between.var()


def scans(a):
    return np.cumprod(a, 0).sum() + np.maximum.accumulate(a, 1).var() + a[:2].prod()


def windows(a):
    patches = np.lib.stride_tricks.sliding_window_view(a, (3, 3))
    image = np.einsum("ijkl,kl->ij", patches, a[:3, :3])
    return image.reshape(4, 2, 4, 2).max((1, 3)).sum() + np.convolve(a[0], a[1, :4]).var()


def diagonals(a):
    return np.einsum("ii,ij->j", a, a) @ np.diag(a) + np.trace(a @ np.diag(a[0]))


def small_systems(a):
    b = a[:3, :3]
    return (
        np.linalg.solve(b, a[4, :3]).sum()
        + np.linalg.det(b)
        + np.linalg.cholesky(definite(b)).sum()
    )


def large_systems(a):
    b = a + 5 * np.eye(10)
    solved = np.linalg.solve(b, a[0]).sum() + np.linalg.solve(b, a[:, :2]).var()
    return solved + np.linalg.inv(b)[0].sum() + np.linalg.slogdet(b)[1] + np.linalg.det(b / 5)


def large_factor(x):
    t = np.linspace(0, 9, 260)
    return np.linalg.cholesky(np.exp(-abs(t[:, None] - t) * x[0] ** 2) + np.eye(260))[:, :9].sum()


def systems_in_a_loop(a):
    x = a[0]
    for _ in range(6):
        x = np.sin(np.linalg.solve(a + 5 * np.eye(10), x) + 1)
    return x.sum()


def scipys_systems(a):
    k = definite(a)
    factor = scipy.linalg.cho_factor(k)
    lower = scipy.linalg.cholesky(k, lower=True)
    half = scipy.linalg.solve_triangular(lower, a[1], lower=True)
    return (
        a[0] @ scipy.linalg.cho_solve(factor, a[0]) + np.log(np.diag(factor[0])).sum() + half.sum()
    )


def spectra(a):
    values, vectors = np.linalg.eigh(a + a.T)
    return (
        (vectors[0] ** 2) @ values**3 / 9
        + np.linalg.eigvalsh(a @ a.T)[-1]
        + np.linalg.norm(a, "nuc")
    )


def transforms(a):
    smooth = np.fft.irfft(np.fft.rfft(a[0], 13) * np.fft.rfft(a[1], 13), 13)
    image = np.fft.ifft2(np.fft.fft2(a) * a).real + np.fft.irfft2(
        np.fft.rfft2(a, norm="ortho") ** 2
    )
    return abs(np.fft.fft(a[2], 7)).sum() + smooth.var() + image.var()


def complex_numbers(x):
    z = x[:3] + 1j * x[3:]
    return abs(np.exp(z) / (z + 2) * z.conj()).sum() + np.angle(z @ z)


def special_functions(x):
    s, y = scipy.special, x * x + 0.1
    hosted = s.psi(y) + s.betaln(y, 2 * y) + s.log_ndtr(x) + s.logit(s.expit(x) / 2)
    return (s.gammaln(y) + hosted + scipy.stats.norm.logpdf(1.0, x, y)).sum() + s.logsumexp(x)


def shifts_that_cancel_or_not(a):
    top = a.max(1, keepdims=True)
    powers = np.exp((a - top) / 2)
    along_rows, along_columns = powers / powers.sum(1)[:, None], np.exp(a - a.max(1))
    partly = np.log(np.exp(a - a.max(0)).sum(0) / 3) + 2 * a.max(0)
    wrong_axis = along_columns / along_columns.sum(1, keepdims=True)
    return along_rows[2] @ wrong_axis[3] + partly @ scipy.special.logsumexp(a, 1)


def sparse_product(x):
    return np.tanh(SPARSE @ x).sum()


def gradient_steps(x):
    def energy(y):
        return np.cos(y * x).sum()

    y = W
    for _ in range(8):
        y = y - 0.1 * cinn.grad(energy)(y)
    return y @ y


PROGRAMS = [
    *((f, LONG) for f in (recurrence, filter_in_place, read_before_and_after_a_write)),
    *((f, LONG) for f in (positions_from_data, branches_in_a_loop, shrinking, prefixes)),
    *((f, LONG) for f in (scatters_in_a_loop, masks, long_order)),
    *((f, A) for f in (factor_by_rows, soft_alignment, diffusion, pairs, order, scans, windows)),
    *((f, A) for f in (diagonals, small_systems, large_systems, systems_in_a_loop)),
    *((f, A) for f in (scipys_systems, spectra, transforms, shifts_that_cancel_or_not)),
    *((f, V) for f in (waves, newton, loops_of_differing_counts, one_branch, trajectory)),
    *((f, V) for f in (rows_of_a_history, complex_numbers, special_functions, sparse_product)),
    (large_factor, V[:1]),
]
LOOPS = (
    filter_in_place,
    factor_by_rows,
    diffusion,
    loops_of_differing_counts,
    branches_in_a_loop,
    trajectory,
    shrinking,
    systems_in_a_loop,
)


def cases(programs):
    return pytest.mark.parametrize(("f", "x"), programs, ids=[f.__name__ for f, _ in programs])


@cases(PROGRAMS)
def test_gradient(f, x):
    given = x.copy()
    value, gradient = cinn.value_and_grad(f)(given)
    assert (given == x).all()
    assert_near(value, f(x.copy()))
    assert_near(gradient, differences(f, [x], 0))


@pytest.mark.sampled(2)
@cases([case for case in PROGRAMS if case[0] in LOOPS])
def test_second_derivative(f, x):
    gradient, direction = cinn.grad(f), np.cos(np.arange(x.size)).reshape(x.shape)
    product = cinn.grad(lambda y: (gradient(y) * direction).sum())(x)
    assert_near(product, (gradient(x + 1e-6 * direction) - gradient(x - 1e-6 * direction)) / 2e-6)


@pytest.mark.sampled(2)
@cases([(f, LONG) for f in (filter_in_place, branches_in_a_loop, waves, masks, shrinking)])
def test_one_compile_serves_every_length(f, x):
    gradient = cinn.jit(cinn.grad(f), dynamic={"x": {0: "n"}})
    for n in 1, 5, 23:
        assert_near(gradient(x[:n]), differences(f, [x[:n]], 0))


@pytest.mark.sampled(2)
@pytest.mark.parametrize("f", [diffusion, factor_by_rows, windows, order, small_systems])
def test_on_each_target(f, target):
    assert_near(np.asarray(cinn.jit(cinn.grad(f), target=target)(A)), differences(f, [A], 0))


def test_a_gradient_through_steps_along_a_gradient():
    def plain(x):
        y = W
        for _ in range(8):
            y = y + 0.1 * np.sin(y * x) * x
        return y @ y

    assert_near(cinn.grad(gradient_steps)(V), differences(plain, [V], 0))
