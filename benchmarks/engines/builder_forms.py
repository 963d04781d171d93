"""The workloads through NetBuilder, for the GPU's benchmark and for comparing kernels."""

import cinn
from benchmarks.workloads import (
    ADAM_EPSILON,
    BETA1,
    BETA2,
    EARTH_DIAMETER_KM,
    EPSILON,
    GELU_CUBIC,
    GELU_SCALE,
    MOMENTUM,
    STEP_SIZE,
    STRETCHED,
    find_workload,
)
from cinn.frontend import NetBuilder, Variable

Results = list[Variable]


class BuilderForms(NetBuilder):
    """A builder with a method for each workload."""

    def row_mean(self, x: Variable) -> Variable:
        count = self.fill_constant([1], int(x.shape()[-1]), dtype=x.type())
        return self.divide(self.reduce_sum(x, [-1], True), count)

    def fan_out(self, a: Variable, b: Variable, *others: Variable) -> Results:
        g = self.add(a, b)
        return [self.add(g, other) for other in others]

    fan_out_tiny = fan_out

    def cast_broadcast_max(self, x: Variable) -> Results:
        shape = [x.shape()[0], *STRETCHED]
        stretched = self.broadcast_to(self.cast(x, "float16"), shape, [0, 1, 2, 3])
        return [self.reduce_max(self.cast(stretched, "float32"), [3])]

    def sibling_sums(self, a: Variable, b: Variable) -> Results:
        return [self.reduce_sum(x, [1]) for x in (a, b, self.add(a, b))]

    def row_column_sums(self, a: Variable, b: Variable) -> Results:
        total = self.add(a, b)
        return [self.reduce_sum(total, [axis]) for axis in (1, 0)]

    def batch_norm_f16(
        self, x: Variable, weight: Variable, bias: Variable, mean: Variable, variance: Variable
    ) -> Results:
        y, _, _, mean, variance = self.batchnorm(
            x, weight, bias, mean, variance, EPSILON, MOMENTUM, is_test=False
        )
        return [y, mean, variance]

    def meshgrid_trig(self, *axes: Variable) -> Results:
        grids = self.meshgrid(list(axes))
        return [self.tanh(grids[0]), self.sin(grids[1]), self.cos(grids[2])]

    def masked_softmax(self, x: Variable, mask: Variable) -> Results:
        return [self.softmax(self.add(self.scale(x, 1 / 8), mask))]

    def residual_layer_norm(
        self, x: Variable, residual: Variable, weight: Variable, bias: Variable
    ) -> Results:
        total = self.add(x, residual)
        centered = self.subtract(total, self.row_mean(total))
        variance = self.row_mean(self.multiply(centered, centered))
        deviation = self.sqrt(self.scale(variance, 1.0, EPSILON))
        normalised = self.multiply(centered, self.reciprocal(deviation))
        return [self.add(self.multiply(normalised, weight), bias)]

    def layer_norm_grad(
        self, dy: Variable, normalised: Variable, weight: Variable, inverse_std: Variable
    ) -> Results:
        g = self.multiply(dy, weight)
        projection = self.row_mean(self.multiply(g, normalised))
        centered = self.subtract(
            self.subtract(g, self.row_mean(g)), self.multiply(normalised, projection)
        )
        sums = [self.reduce_sum(x, [0]) for x in (self.multiply(dy, normalised), dy)]
        return [self.multiply(centered, inverse_std), *sums]

    def bias_gelu(self, x: Variable, bias: Variable) -> Results:
        h = self.add(x, bias)
        cubic = self.multiply(self.multiply(self.scale(h, GELU_CUBIC), h), h)
        tanh = self.tanh(self.scale(self.add(h, cubic), GELU_SCALE))
        return [self.multiply(self.scale(h, 0.5), self.scale(tanh, 1.0, 1.0))]

    def log_sum_exp(self, x: Variable) -> Results:
        largest = self.reduce_max(x, [1])
        total = self.reduce_sum(self.exp(self.subtract(x, largest, axis=0)), [1])
        return [self.add(self.log(total), largest)]

    def rope(self, x: Variable, cos: Variable, sin: Variable) -> Results:
        first, second = self.split(x, [2], -1)
        turned = self.concat([self.negative(second), first], -1)
        return [self.add(self.multiply(x, cos), self.multiply(turned, sin))]

    def adam(self, parameter: Variable, gradient: Variable, m: Variable, v: Variable) -> Results:
        m = self.add(self.scale(m, BETA1), self.scale(gradient, 1 - BETA1))
        v = self.add(self.scale(v, BETA2), self.scale(self.multiply(gradient, gradient), 1 - BETA2))
        step = self.divide(self.scale(m, STEP_SIZE), self.scale(self.sqrt(v), 1.0, ADAM_EPSILON))
        return [self.subtract(parameter, step), m, v]

    def transpose_add(self, a: Variable, b: Variable) -> Results:
        return [self.add(a, self.transpose(b, [1, 0]))]

    def haversine_f64(
        self, lat1: Variable, lon1: Variable, lat2: Variable, lon2: Variable
    ) -> Results:
        def haversine(start: Variable, end: Variable) -> Variable:
            sine = self.sin(self.scale(self.subtract(end, start), 0.5))
            return self.multiply(sine, sine)

        east = self.multiply(self.multiply(self.cos(lat1), self.cos(lat2)), haversine(lon1, lon2))
        chord = self.sqrt(self.add(haversine(lat1, lat2), east))
        return [self.scale(self.asin(chord), EARTH_DIAMETER_KM)]


def compile_workload(
    workload: str, target: str | cinn.Target = "cpu", dtype: str = "float32", gpu_size: bool = False
) -> cinn.Executable:
    forms = BuilderForms(workload)
    inputs = [
        forms.create_input(x.dtype, x.shape, f"x{i}")
        for i, x in enumerate(find_workload(workload, dtype, gpu_size).inputs)
    ]
    results = getattr(forms, workload)(*inputs)
    return cinn.compile(forms.build(), results, target)
