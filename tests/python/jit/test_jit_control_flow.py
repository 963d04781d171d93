"""Loops and branches on run-time values."""

import contextlib

import numpy as np

import cinn
from support.plain_python import A, K, X, Y, agrees


@agrees(X, X.astype("float32"), K, K.astype("uint8"), X[:0])
def test_a_carried_total_takes_numpys_dtype(x):
    total = 0.0
    for v in x:
        total += v
    return total


@agrees((X, 0, 40, 1), (X, 39, -1, -2), (X, 5, 5, 1), (X, 1, 38, 3), (X, 30, 2, 1))
def test_ranges_have_any_bounds_and_step(x, start, stop, step):
    i = -1
    for i in range(start, stop, step):
        x[i] += x[i - 1]
    return i


@agrees((X, Y), (Y, X[:25]))
def test_zip_enumerate_and_reversed_combine(x, y):
    out = np.zeros(41)
    for i, (a, b) in enumerate(zip(x, reversed(y), strict=False), start=1):
        out[i] = out[i - 1] / 2 + a * b
    return out


@agrees(A, A.T)
def test_the_rows_of_a_loop_are_views(a):
    for row in a:
        row /= np.abs(row).max()
    return row


@agrees(X, Y)
def test_a_loop_sees_writes_to_the_array_that_it_walks(x):
    for i, v in enumerate(x[:-1]):
        x[i + 1] += v / 2


@agrees(27, 1, 97)
def test_while_runs_as_often_as_the_data_say(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@agrees(X, Y, -Y)
def test_break_continue_and_else_work_in_nested_loops(x):
    found = 0
    for i in range(40):
        if x[i] < 0:
            continue
        for j in range(i):
            if x[j] > x[i] + 1:
                break
        else:
            found += i
        if found > 300:
            break
    else:
        found = -found
    return found, i


def find_pair(x, total):
    for i in range(len(x)):
        for j in range(i):
            if x[i] + x[j] > total:
                return i, j
    return -1, -1


@agrees((X, 5.9), (X, 100.0), (Y, 1.0))
def test_a_helper_returns_early_from_nested_loops(x, total):
    i, j = find_pair(x, total)
    x[i] = j
    return i


@agrees(X, Y, -Y)
def test_and_or_and_not_skip_what_python_skips(x):
    i = 0
    while i < len(x) and not (x[i] < -2.9 or 2.95 < x[i] < 3):
        i += 1
    return i, i < 40 and bool(x[i] > 0), (x[0] > 0 and x[1]) * 1.0 or x[2]


@agrees(X, Y, np.where(K == 0, np.nan, X), np.where(K == 3, np.nan, X))
def test_min_and_max_treat_nan_as_python_does(x):
    low = high = x[0]
    for v in x:
        low, high = min(low, v), max(v, high)
    return low, high, max(x), min(x[1], x[2], x[3], key=abs)


@agrees(A, A.T + 1)
def test_slices_follow_loop_indices(a):
    for i in range(20):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[:j, j]) / a[j, j]
        a[i, i:] -= a[i, :i] @ a[:i, i:]


@agrees((X, np.sort(K * 4)), (Y, K * 5 - 8))
def test_slices_follow_data(v, p):
    return np.array([v[p[i] : p[i + 1]].sum() for i in range(len(p) - 1)])


@agrees((X, Y, 20), (X, Y, 21), (Y, X, 0))
def test_swapped_arrays_are_written_in_turn(old, new, steps):
    for _ in range(steps):
        new[1:-1] = (old[2:] + old[:-2]) / 2
        old, new = new, old
    return old


@agrees((X, 20), (X, 21))
def test_swapped_arrays_keep_their_identity(x, steps):
    source, spare = x, np.zeros(40)
    for _ in range(steps):
        spare[:] = source + 1
        source, spare = spare, source
    if source is not x:
        x[:] = source
    return source is x


@agrees(X, Y)
def test_two_names_for_one_array_stay_one_in_a_loop(x):
    y = x * 2
    same, tail = y, y[1:]
    for i in range(30):
        same[i] += 1
        tail[i] += y[i]
    return y


@agrees(X, Y)
def test_a_rebound_name_leaves_its_first_array_alone(x):
    y = x
    for _ in range(20):
        y += 1
        y = y * 0.5
    return y


@agrees((X, Y), (Y, X))
def test_a_write_reaches_the_array_that_a_branch_chose(x, y):
    chosen = x if x.sum() > y.sum() else y
    chosen[0] = 99


@agrees(X, Y, -Y)
def test_a_value_may_be_none(x):
    best = None
    for v in x:
        if v > 0 and (best is None or v < best):
            best = v
    return best


@agrees(X, Y)
def test_branches_may_return_different_kinds_of_value(x):
    if x.min() < 0:
        return "negative", None
    return "fine", np.sqrt(x)


@agrees(X, Y, -Y)
def test_a_list_grows_by_data(x):
    kept = []
    for v in x:
        if v > 1:
            kept.append(v * 2)
    return len(kept), kept, np.array(kept)


@agrees(X, Y)
def test_a_list_of_arrays_is_read_as_it_grows(x):
    path = [x]
    for _ in range(30):
        path.append(path[-1] * 0.9 + 1)
    return np.stack(path)


@agrees(X, Y)
def test_comprehensions_take_run_time_tests(x):
    signs = {name: x[i] > 0 for i, name in enumerate("abc")}
    large = [v for v in x if v > 1]
    return signs, large, sum(v * v for v in x if v > 0), any(v < 0 for v in x), all(x > 0)


@agrees(X, Y)
def test_try_finally_and_with_run_in_loops(x):
    count = 0
    for i in range(40):
        try:
            with contextlib.nullcontext(2) as gain:
                if x[i] < 0:
                    continue
                x[i] *= gain
        finally:
            count += 1
    return count


@agrees(X, Y)
def test_an_error_that_every_call_raises_is_caught_inside(x):
    try:
        return x * {}["gain"]
    except KeyError:
        return x * 2


@agrees(X, Y)
def test_a_value_may_change_its_rank_in_the_first_step(x):
    total = 0
    for k in range(1, 30):
        total = total + np.sin(k * x) / k
    return total


@agrees(X, Y)
def test_a_walrus_and_a_local_function_work_in_a_loop(x):
    calls = 0

    def halved(v):
        nonlocal calls
        calls += 1
        return v / 2

    while (peak := np.abs(x).max()) > 1e-8:
        x = halved(x)
    return peak, calls


@agrees(200, 3000)
def test_a_slices_step_follows_a_loop_index(n):
    is_prime = np.ones(n, bool)
    for i in range(2, int(n**0.5) + 1):
        if is_prime[i]:
            is_prime[i * i :: i] = False
    return np.flatnonzero(is_prime)


@agrees(X, Y)
def test_a_list_that_grew_in_a_while_loop_is_stacked(x):
    path = [x]
    while x.max() > 1e-6:
        x = x / 2
        path.append(x)
    return np.vstack(path)


@agrees(X, Y)
def test_a_list_of_numbers_is_indexed_by_data(x):
    nearest = [float("inf")] * 11
    nearest[0] = 0
    for k, v in zip(K, x, strict=True):
        nearest[k] = min(nearest[k], v)
    return np.array(nearest)


def test_a_list_that_a_branch_gives_a_second_name_is_never_copied():
    def f(x):
        items, best = [0.0] * 20, [0.0] * 20
        for i in range(20):
            items[i] = float(x[i])
            if x[i] > 1:
                best = items
        return best

    x = np.linspace(3, 0.5, 20)
    assert cinn.jit(f)(x) == f(x)
