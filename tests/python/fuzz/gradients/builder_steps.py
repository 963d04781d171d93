"""Steps for `NetBuilder`, each beside the same step in PyTorch.

`x` and `y` are matrices of `N` rows and `M` columns, `u` is a column, `v` a row and `s` a scalar.
`k` holds `N` positions below `N`. Values are from 0 to 11, and `d` is `x - 5`. `g` and `h` are `x`
and `y` as images of two channels, `w` is a bank of filters, and `p` is positive definite.
"""


def _paired(text):
    """A line that starts with a bar goes on with the line before it."""
    lines = text.strip().replace("\n|", " |").splitlines()
    return dict(map(str.strip, line.split("|")) for line in lines)


# On whole numbers, these do not round.
EXACT = _paired("""
b.relu(d) | d.relu()
b.relu6(d) | F.relu6(d)
b.abs(d) | d.abs()
b.negative(b.identity(x)) | -x
b.multiply(b.sign(d), b.round(y)) | d.sign() * y.round()
b.scale(x, 2.0, 1.0, False) | 2 * (x + 1)
b.sum([x, y, x]) | x + y + x
b.add(x, u, axis=0) | x + u[:, None]
b.elementwise_mul(x, v) | x * v
b.mod(x, b.add(y, number(1))) | x % (y + 1)
b.select(b.greater_than(x, y), x, b.multiply(y, y)) | torch.where(x > y, x, y * y)
b.reduce_max(x, [0]) | x.amax(0)
b.reduce_min(x, [1], True) | x.amin(1)
b.reduce_max(x) | x.amax()
b.reduce_prod(b.min(b.max(d, number(-2)), number(2)), [1])
| d.maximum(number(-2)).minimum(number(2)).prod(1)
b.sort(x, 1) | x.sort(dim=1, stable=True).values
b.sort(x, 0, False) | x.sort(dim=0, descending=True, stable=True).values
b.top_k(x, 1, 1, True)[0] | x.sort(dim=1, descending=True, stable=True).values[:, 0]
b.cumsum(x, 0, exclusive=True) | x.cumsum(0) - x
b.cumsum(x, 1, reverse=True) | x.flip(1).cumsum(1).flip(1)
b.matmul(x, y, transpose_y=True, alpha=2.0) | 2 * x @ y.T
b.matmul(x, y, transpose_x=True) | x.T @ y
b.matmul(g, h, transpose_y=True) | g @ h.mT
b.matmul(g, v) | g @ v
b.matmul(u, u) | u @ u
b.mul(x, y, is_infer=True) | x @ y.T
b.reverse(x, [0, 1]) | x.flip(0, 1)
b.transpose(g, [3, 1, 0, 2]) | g.permute(3, 1, 0, 2)
b.broadcast_to(u, [N, M], [0]) | u[:, None].expand(N, M)
b.repeat(x, 2, 1) | x.repeat_interleave(2, 1)
b.tile(x, [2, 3]) | x.tile(2, 3)
b.concat([x, y, x], 1) | torch.cat([x, y, x], 1)
b.split(g, [2], 1)[1] | g[:, 1]
b.meshgrid([u, v])[1] | v.expand(N, M)
b.pad(x, [(1, 0), (2, 1)], 3) | F.pad(x, [2, 1, 1, 0], value=3)
b.pad(x, [(0, 2), (2, 1)], mode="edge") | F.pad(x[None], [2, 1, 0, 2], "replicate")
b.pad(x, [(1, 1), (0, 1)], mode="reflect") | F.pad(x[None], [0, 1, 1, 1], "reflect")
b.pad(x, [(1, 2), (2, 0)], mode="wrap") | F.pad(x[None], [2, 0, 1, 2], "circular")
b.pad(x, [(-1, 1), (0, -1)]) | F.pad(x, [0, -1, -1, 1])
b.gather(x, k) | x[k]
b.gather(x, b.broadcast_to(k, [N, M], [0]), 0) | x[k]
b.gather_nd(x, b.reshape(k, [N, 1])) | x[k]
b.lookup_table(x, b.reshape(k, [N, 1]), 1) | x[k] * (k != 1)[:, None]
b.scatter_add(x, y, k) | x.index_add(0, k, y)
b.scatter_assign(x, y, k) | assigned(x, k, y)
b.conv2d(g, w, paddings=[1, 1]) | F.conv2d(g, w, padding=1)
b.conv2d(g, w, [2, 1], [2, 1], [2, 1]) | F.conv2d(g, w, None, (2, 1), (2, 1), (2, 1))
b.conv2d(g, b.reshape(w, [4, 1, 2, 2]), [2, 2], [1, 1], groups=2)
| F.conv2d(g, w.reshape(4, 1, 2, 2), None, 2, 1, groups=2)
b.conv2d(b.transpose(g, [0, 2, 3, 1]), b.transpose(w, [0, 2, 3, 1]), data_format="NHWC")
| F.conv2d(g, w).permute(0, 2, 3, 1)
b.conv2d(g, h) | F.conv2d(g, h)
b.depthwise_conv2d(g, b.reshape(w, [2, 1, 2, 4]), paddings=[0, 1])
| F.conv2d(g, w.reshape(2, 1, 2, 4), padding=(0, 1), groups=2)
b.conv2d_transpose(g, w, [2, 2], [1, 0]) | F.conv_transpose2d(g, w, None, 2, (1, 0))
b.pool2d(g, "max", [2, 2], [2, 2]) | F.max_pool2d(g, 2)
b.pool2d(g, "max", [3, 3], [2, 1], [1, 1]) | F.max_pool2d(g, 3, (2, 1), 1)
b.pool2d(g, "max", [2, 2], [2, 2], ceil_mode=True) | F.max_pool2d(g, 2, ceil_mode=True)
b.pool2d(g, "max", [2, 2], adaptive=True) | F.adaptive_max_pool2d(g, 2)
b.relu_grad(y, d) | y * (d > 0)
""")

ROUNDING = _paired("""
b.gelu(d) | F.gelu(d)
b.sigmoid(d) | d.sigmoid()
b.rsqrt(b.add(x, number(1))) | (x + 1).rsqrt()
b.tanh(b.divide(d, b.add(v, number(1)))) | (d / (v + 1)).tanh()
b.pow(b.add(x, number(1)), b.sin(y)) | (x + 1) ** y.sin()
b.pow(x, number(2)) | x**2
b.atan2(d, b.add(y, number(1))) | d.atan2(y + 1)
b.softmax(x, [0]) | x.softmax(0)
b.softmax(x, mode="log") | x.log_softmax(1)
b.softmax(g, [2, 3]) | g.flatten(2).softmax(2)
b.layer_norm(x, v, b.sin(v), 0.1) | F.layer_norm(x, [M], v, v.sin(), 0.1)
b.layer_norm(g, epsilon=0.1, begin_norm_axis=2) | F.layer_norm(g, [N, M], eps=0.1)
b.rms_norm(d, v, 0.1) | F.rms_norm(d, [M], v, 0.1)
b.batchnorm(x, v, b.sin(v), v, v, 0.1, is_test=False)[0]
| F.batch_norm(x, None, None, v, v.sin(), True, eps=0.1)
b.batchnorm(x, v, b.sin(v), b.cos(v), v, 0.1)[0] | (x - v.cos()) / (v + 0.1).sqrt() * v + v.sin()
b.pool2d(g, "avg", [2, 2]) | F.avg_pool2d(g, 2, 1)
b.pool2d(g, "avg", [3, 3], [2, 2], [1, 1]) | F.avg_pool2d(g, 3, 2, 1, count_include_pad=False)
b.pool2d(g, "avg", [3, 2], [1, 2], [1, 1], exclusive=False) | F.avg_pool2d(g, (3, 2), (1, 2), 1)
b.pool2d(g, "avg", [2, 3], adaptive=True) | F.adaptive_avg_pool2d(g, (2, 3))
b.pool2d(g, "avg", [1, 1], global_pooling=True) | g.mean((2, 3))
b.resize(g, [3, 7], "nearest") | F.interpolate(g, (3, 7))
b.resize(g, [5, 3]) | F.interpolate(g, (5, 3), mode="bilinear")
b.resize(g, [4, 3], "bicubic") | F.interpolate(g, (4, 3), mode="bicubic")
b.dropout_infer(x, 0.25) | x * 0.75
b.cholesky(p) | torch.linalg.cholesky(p)
b.cholesky(p, True) | torch.linalg.cholesky(p, upper=True)
b.triangular_solve(p, y) | solve(p, y, upper=False)
b.triangular_solve(p, y, upper=True, transpose_a=True) | solve(p.T, y, upper=False)
b.triangular_solve(p, b.transpose(y, [1, 0]), False, True) | solve(p, y.T, upper=True, left=False)
b.triangular_solve(b.sin(p), g, unit_diagonal=True)
| solve(p.sin(), g, upper=False, unitriangular=True)
""")

# These are built for a step that names them.
DERIVED = {
    "d": ("b.subtract(x, number(5))", "x - 5"),
    "k": ("b.mod(whole(u), b.value_of(N))", "u.long() % N"),
    "g": ("b.reshape(b.concat([x, y]), [1, 2, N, M])", "torch.stack([x, y])[None]"),
    "h": ("b.reshape(b.concat([y, x]), [1, 2, N, M])", "torch.stack([y, x])[None]"),
    "w": (
        "b.reshape(b.slice(b.tile(b.reshape(y, [-1]), [4]), [0], [0], [16]), [2, 2, 2, 2])",
        "y.reshape(-1).tile(4)[:16].reshape(2, 2, 2, 2)",
    ),
    "p": (
        "b.add(b.matmul(x, x, transpose_y=True), b.scale(identity(N), 50.0))",
        "x @ x.T + 50 * torch.eye(N)",
    ),
}
