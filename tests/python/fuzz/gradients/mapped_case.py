"""The random NumPy functions under `cinn.vmap` and `cinn.grad`, in either order."""

import random

import numpy as np

import cinn
from fuzz.gradients.numpy_case import FLOATS, NumpyCase

EXAMPLE = 1  # The one that has the case's own inputs. The others have them in another order.


class MappedCase(NumpyCase):
    def compiled(self, target, *arrays):
        rng = random.Random(self.seed)
        function = self._scope(on_torch=False)["g" if self.is_second else "f"]
        is_inside = rng.random() < 0.5
        # The gradient of what the examples share would have the NaNs of the others.
        axes = [rng.choice([0, None]) if is_inside or i not in FLOATS else 0 for i in range(5)]
        axes[rng.choice([1, 2, 3])] = 0
        stacks = [
            x if axis is None else np.stack([np.roll(x, k - EXAMPLE) for k in range(3)])
            for x, axis in zip(arrays, axes, strict=True)
        ]
        if is_inside:
            values, gradients = cinn.vmap(cinn.value_and_grad(function, FLOATS), axes)(*stacks)
            value = values[EXAMPLE]
        else:
            mapped = cinn.vmap(function, axes)
            value, gradients = cinn.value_and_grad(lambda *xs: mapped(*xs)[EXAMPLE], FLOATS)(
                *stacks
            )
        return [np.asarray(value), *(x[EXAMPLE, ...] for x in gradients)]
