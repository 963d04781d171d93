"""Says how a run differs from that of eager mode."""

import torch

from torch_suite.running import is_alias, is_plain

# Relative to an element, and a tenth of it relative to the tensor's largest.
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float64: 1e-7}
TOLERANCE = 5e-5


def strides_that_matter(x):
    return [s for s, n in zip(x.stride(), x.shape, strict=True) if n > 1 and x.numel()]


def _wide(x):
    x = x.detach() if is_plain(x) else x.detach().to_dense()
    return torch.view_as_real(x.cdouble().resolve_conj()) if x.is_complex() else x.double()


def _value_difference(got, want, exact):
    """`exact` gives the float64 result. An element may be as far from that as eager mode's are."""
    if not (want.is_floating_point() or want.is_complex()):
        wrong = got != want if is_plain(want) else _wide(got) != _wide(want)
    else:
        tolerance = TOLERANCES.get(want.dtype, TOLERANCE)
        got, want = _wide(got), _wide(want)

        def largest(x):
            return x.nan_to_num(0, 0, 0).abs().max().item() if x.numel() else 0

        slack = tolerance * max(largest(want), 1) / 10
        wrong = ~torch.isclose(got, want, tolerance, slack, equal_nan=True)
        if wrong.any() and (truth := exact()) is not None and _wide(truth).shape == want.shape:
            truth = _wide(truth)
            slack += 2 * largest(want - truth)
            wrong &= ~torch.isclose(got, truth, tolerance, slack, equal_nan=True)
    if not wrong.any():
        return None
    first = f"{got[wrong][0].item()} for {want[wrong][0].item()}"
    return f"{wrong.sum()} of {wrong.numel()} values, such as {first}"


def _difference(got, want, exact, has_values, has_strides):
    if not (isinstance(got, torch.Tensor) and isinstance(want, torch.Tensor)):
        return None if type(got) is type(want) and got == want else f"{got} for {want}"
    for name in ("dtype", "shape", "layout", "requires_grad"):
        if getattr(got, name) != getattr(want, name):
            return f"the {name} {getattr(got, name)} for {getattr(want, name)}"
    if has_strides and is_plain(want) and strides_that_matter(got) != strides_that_matter(want):
        return f"the strides {got.stride()} for {want.stride()}"
    return _value_difference(got, want, exact) if has_values and not want.is_meta else None


def differences(got, want, exact, has_values):
    """From each aspect that differs to how it does. `exact` gives the run in float64."""
    if want.error or got.error:
        is_caught = isinstance(got.error, type(want.error))
        return {} if is_caught else {"error": f"{got.error!r:.300} for {want.error!r:.300}"}
    found = {}
    for field in ("results", "inputs", "gradients"):
        ours, theirs = getattr(got, field), getattr(want, field)
        if len(ours) != len(theirs):
            return {field: f"{len(ours)} for {len(theirs)}"}
        for i, pair in enumerate(zip(ours, theirs, strict=True)):

            def truth(field=field, i=i):
                return next(iter(getattr(exact(), field)[i:]), None)

            # Autograd gives a leaf's gradient the leaf's strides, whatever the graph returns.
            found[f"{field}[{i}]"] = _difference(*pair, truth, has_values, field != "gradients")
    for i, (ours, theirs) in enumerate(zip(got.results, want.results, strict=True)):
        if is_alias(ours, got.inputs) != is_alias(theirs, want.inputs):
            found[f"aliases[{i}]"] = "only one of them is a view of an input"
    return {aspect: text for aspect, text in found.items() if text}
