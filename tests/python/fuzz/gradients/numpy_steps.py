"""Expressions and writes in NumPy, separated by semicolons and lines.

`s` and `t` stand for scalars, `x` and `y` for vectors of length `N`, `m` and `a` for square
matrices, and `i` and `j` for positions. `k` holds positions, some of them twice.
"""

import re


def _listed(text):
    return [step for step in map(str.strip, re.split("[;\n]", text)) if step]


# On whole numbers, these do not round.
EXACT = _listed("""
s * t; s - x[i]; m[i, j] * s; x[-1] + m[0, -1]; max(s, t + 0.5); min(s + 0.5, x[i]); abs(s)
x + y; x * y; x - s; -x; x * x; m * x; m - y[:, None]; m * a; s * m; x**2; m**3; np.square(m)
np.abs(x); np.sign(x) * y; np.floor(x) + y; np.fmod(x * y, 4); x % (y * y + 1); np.copysign(x, y)
np.maximum(x, y); np.minimum(m, x); np.maximum(m, 0); np.maximum(x, x); np.minimum(x, s)
np.where(x > y, x, s); np.where(m > 0, m, a * x); (x > 0) * y; np.nan_to_num(x)
x.sum(); m.sum(0); m.sum(axis=1, keepdims=True) * a; np.nansum(m, axis=1); np.trace(m)
x.max(); m.max(0); m.min(1); np.max(m); m - m.max(axis=1, keepdims=True); np.ptp(x)
x.prod(); np.prod(m, axis=0); m[:2].prod(); x[np.argmax(y)]; m[np.argmin(x)]
np.cumsum(x); m.cumsum(0); np.cumsum(m); np.cumprod(x); np.cumprod(m, axis=1)
np.maximum.accumulate(x); np.minimum.accumulate(m, axis=1)
np.sort(x); np.sort(m, axis=0); np.sort(m)[:, -2:]; y[np.argsort(x)]; np.median(x)
np.take_along_axis(m, np.argsort(a), 1); np.median(m, axis=0)
x @ y; m @ x; x @ m; m @ a; m.T @ m; np.outer(x, y); m[:2] @ a[:, 1:]; np.dot(m, a.T)
np.einsum("pq,q,p->", m, x, y); np.einsum("pp->p", m); np.einsum("pq,rq->pqr", m, a)
np.tensordot(m, a, 2); np.stack([m, a]) @ m; np.kron(x[:2], y); np.linalg.matrix_power(m, 2)
np.cross(x[[0, 1, 2]], y[[-1, 0, 1]]); np.convolve(x, y[[0, 1, 2]])
np.correlate(x, y[[1, 2]], "full")
m[i]; m[:, j]; m.T; x[1:]; x[::2]; x[:i]; x[i:] * y[i:]; m[1:, :-1]; m[:i, j:]; m[i, :j] @ x[:j]
x[k]; x[k - N]; m[k]; m[:, k]; m[k, np.flip(k)]; m[np.arange(N), k]; m[k[:, None], k]; m[i, k]
np.take(m, k[:2], axis=1); x[x > 0]; m[m > a]; m[y > 0]; (x[y > s] ** 2).sum(); x[np.nonzero(y)]
np.flip(x); np.flip(m, 1); np.roll(x, 1); np.roll(m, -2, 0); np.rot90(m); np.diff(x); np.diff(m, 2)
np.diag(m); np.diag(x); np.diagonal(m, 1); np.tril(m); np.triu(m, 1); m.reshape(-1); m.T.ravel()
np.concatenate([x, y[:2], x]); np.stack([x, y], 1); np.vstack([m, x]); np.array([s, t * s, x[0]])
np.tile(x, 2); np.repeat(m, 2, axis=0); np.broadcast_to(x, (N, N)); np.full(N, s); np.append(x, s)
np.pad(x, 2); np.pad(m, 1, "edge"); np.pad(x, 2, "reflect"); np.pad(m, 2, "wrap")
np.bincount(k, x, N); np.polyval(x[[0, 1, 2]], y); np.meshgrid(x, y)[0]; np.clip(x, -1.5, 1.5)
sliding_window_view(x, (2,)).max(1); sliding_window_view(m, (2, 2))[::2, ::2].max(axis=(2, 3))
np.einsum("pqrw,rw->pq", sliding_window_view(np.pad(m, 1), (3, 3)), a[:3, :3])
sum(x[n] * y[n - 1] for n in range(N)); np.array([m[n] @ x for n in range(N)])
""")

ROUNDING = _listed("""
np.sin(s) * t; s / (1 + t * t); np.exp(-s * s); np.tanh(m); np.cos(x); np.tan(x / 9); np.exp(x / 4)
np.exp2(x / 4); np.expm1(x / 4); np.log(1 + x * x); np.log2(1 + m * m); np.log10(2 + np.sin(x))
np.log1p(np.abs(x)); np.sqrt(1 + x * x); np.cbrt(1 + x * x); np.reciprocal(1 + x * x)
np.sinh(x / 4); np.cosh(x / 4); np.arctan(x); np.arcsinh(m); np.arccosh(2 + x * x); np.sinc(x / 8)
np.arcsin(np.sin(x) / 2); np.arccos(np.sin(x) / 2); np.arctanh(np.sin(x) / 2); np.deg2rad(x)
x / (1 + y * y); m / (2 + np.sin(x)); np.arctan2(x, 1 + y * y); np.hypot(x, 1 + y * y)
(1 + x * x) ** np.sin(y); 2.0 ** np.sin(x); np.abs(x) ** 2.5; (1 + m * m) ** -2; (2 + x * x) ** 0.5
np.logaddexp(x, y); np.logaddexp(0, m); np.logaddexp2(x, s); np.clip(x, -1, 1); np.clip(m, x, x + 2)
np.fmax(x, y); np.fmin(m, 0); np.interp(x, np.arange(N) - 1.25, y); np.trapezoid(x, y)
special.erf(x); special.erfc(x); special.expit(m); special.ndtr(x); special.gammaln(1 + x * x)
special.xlogy(x, 1 + y * y); special.logsumexp(m, 0); special.softmax(m, 1)
special.log_softmax(x, 0); special.softmax(m @ a.T / 8, 1) @ a
x.mean(); m.mean(1); m.var(0); np.var(x, ddof=1); np.sqrt(1 + m.var()); np.std(x); np.cov(x, y)
np.average(x, weights=1 + y * y); np.quantile(x, 0.3); np.gradient(x); np.linspace(s, t, 4)
np.linalg.norm(x); np.linalg.norm(m, axis=1); np.linalg.norm(x, 1); np.linalg.norm(m)
np.linalg.norm(x, np.inf); (m - m.mean(0)) / np.sqrt(m.var(0) + 0.1)
np.linalg.solve(np.sin(m) + (N + 1) * np.eye(N), x); np.linalg.solve(m @ m.T + np.eye(N), a)
np.linalg.solve(np.roll(np.eye(N), 1, 0) * (N + 1) + np.sin(m), a[:, :2])
np.linalg.cholesky(m @ m.T + np.eye(N)); np.linalg.inv(np.sin(m) + (N + 1) * np.eye(N))
np.linalg.cholesky(np.stack([m @ m.T, a.T @ a]) + np.eye(N))
np.linalg.det(np.sin(m) / N + np.eye(N)); np.linalg.slogdet(m @ m.T + np.eye(N))[1]
""")

# In these, `X` and `M` are the arrays that change, and `B` keeps a value small.
WRITES = _listed("""
X[i] = s; X[i] = B(X[i] * s); X[i] += t; X[i] = B(X[i - 1] * y[i]); X[0] = 0; X[i] *= -1
X[1:] = B(X[:-1] * y[1:]); X[:-1] += B(X[1:]); X[::2] = s; X[i:] = B(y[i:] * s); X[:i] -= 1
X[:] = np.flip(X).copy(); X[1:-1] = B(X[:-2] * X[2:]); X += B(y * s); X *= np.sign(y)
X[X > 0] = s; X[y > s] += t; X[y > 0] = B(y[y > 0] * t); X[np.argsort(y)] = B(x * s)
X[k[:1]] = s; X[k] = 1; np.add.at(X, k, B(y * s)); np.add(B(y), 1, out=X); X.fill(s)
M[i, j] = s; M[i, j] = B(M[j, i] * M[i, j]); M[i] = B(x * s); M[:, j] += B(x); M[i][j] -= s
M[i] = B(M[i - 1] * M[i]); M[i, :j] = B(x[:j] * s); M[1:] -= B(np.outer(x[1:], M[0]))
M[1:-1, 1:-1] = B(M[:-2, 1:-1] * M[1:-1, 2:]); M.T[i] = B(x); M[M > a] = t; M[:] = M.T.copy()
M[np.arange(N), k] += B(x); np.fill_diagonal(M, B(x)); M.reshape(N, N)[i, ::2] = s
""")
