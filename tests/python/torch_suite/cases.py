"""The entries of `op_db` and `module_db`, as functions of tensors."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import ModuleErrorEnum, module_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

SEED = 42  # The one that op_db's random operators set themselves.


class Case(NamedTuple):
    label: str
    function: Callable  # From the tensors to a list of results.
    tensors: list


def case_of(label, function, *arguments):
    leaves, structure = tree_flatten(arguments)
    places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def of_tensors(*tensors):
        given = dict(zip(places, tensors, strict=True))
        filled = [given.get(i, leaf) for i, leaf in enumerate(leaves)]
        return tree_leaves(function(*tree_unflatten(filled, structure)))

    return Case(label, of_tensors, [leaves[i] for i in places])


class Operator:
    kind = "operators"

    def __init__(self, info):
        self.info, self.name = info, info.full_name
        self.has_values = not info.has_nondeterministic_output

    def takes(self, dtype, backward):
        dtypes = self.info.supported_backward_dtypes if backward else self.info.supported_dtypes
        return dtype in dtypes("cpu")

    def _case(self, number, sample):
        def call(x, args, kwargs):
            return self.info.op(x, *args, **kwargs)

        return case_of(f"sample {number}", call, sample.input, sample.args, sample.kwargs)

    def samples(self, dtype, backward):
        samples = self.info.sample_inputs("cpu", dtype, requires_grad=backward, set_seed=False)
        return [self._case(*pair) for pair in enumerate(samples)]

    def errors(self):
        errors = (
            self.info.error_inputs("cpu", set_seed=False) if self.info.error_inputs_func else []
        )
        return [self._case(number, error.sample_input) for number, error in enumerate(errors)]


class Module:
    kind, has_values = "modules", True

    def __init__(self, info, training):
        self.info, self.training = info, training
        self.name = info.name + (".train" if training else "")

    def takes(self, dtype, backward):
        """A lazy module has no parameters to pass until it has run, and then it is a plain one."""
        return dtype.is_floating_point and not self.info.is_lazy

    def _case(self, number, sample, dtype, backward):
        made, given = sample.constructor_input, sample.forward_input
        module = self.info.module_cls(*made.args, **made.kwargs).train(self.training)
        module.to(dtype).requires_grad_(backward)
        state = dict(module.named_parameters()) | dict(module.named_buffers())

        def call(state, args, kwargs):
            return torch.func.functional_call(module, state, args, kwargs)

        return case_of(f"sample {number}", call, state, given.args, given.kwargs)

    def _inputs(self, maker, dtype, backward):
        options = {"requires_grad": backward, "training": self.training}
        return enumerate(maker(self.info, device="cpu", dtype=dtype, **options) if maker else [])

    def samples(self, dtype, backward):
        samples = self._inputs(self.info.module_inputs_func, dtype, backward)
        return [self._case(i, x, dtype, backward) for i, x in samples if x.forward_input]

    def errors(self):
        errors = self._inputs(self.info.module_error_inputs_func, torch.float32, False)
        return [
            self._case(number, error.module_error_input, torch.float32, False)
            for number, error in errors
            if error.error_on is ModuleErrorEnum.FORWARD_ERROR
        ]


def entries():
    modes = {True: (False, True), False: (False,)}
    modules = [Module(m, mode) for m in module_db for mode in modes[m.train_and_eval_differ]]
    return [*map(Operator, op_db), *modules]
