"""Trains a small convolutional network on scikit-learn's 8x8 digits.

One compiled program is a whole step: the forward pass, the gradients and the update.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits  # type: ignore

import cinn
from cinn.frontend import NetBuilder, Variable

Array = NDArray[Any]
# From the gradient for a layer's result to that for its input.
Backward = Callable[[Variable], Variable]

CLASSES, HELD_OUT = 10, 360
EPOCHS, BATCH, LEARNING_RATE = 12, 32, 0.2
SHAPES = {
    "filters1": [16, 1, 3, 3],
    "bias1": [16],
    "filters2": [32, 16, 3, 3],
    "bias2": [32],
    "dense": [CLASSES, 32 * 2 * 2],
    "bias3": [CLASSES],
}


class Network:
    """Each layer builds its forward ops at once, and leaves a function that builds its gradient."""

    def __init__(self) -> None:
        self.b = b = NetBuilder("digits")
        self.weights = {name: b.create_input("float32", SHAPES[name], name) for name in SHAPES}
        self.gradients: dict[str, Variable] = {}
        self.tape: list[Backward] = []

        x: Variable = b.create_input("float32", ["batch", 1, 8, 8], "images")
        x = self.max_pool(self.relu(self.bias(self.convolve(x, "filters1"), "bias1")))
        x = self.max_pool(self.relu(self.bias(self.convolve(x, "filters2"), "bias2")))
        self.logits = self.bias(self.dense(x, "dense"), "bias3")

    def convolve(self, x: Variable, name: str) -> Variable:
        b, w = self.b, self.weights[name]

        def backward(dy: Variable) -> Variable:
            self.gradients[name] = b.conv(
                x, dy, paddings=[1, 1], conv_type="backward_filter", output_shape=w.shape()
            )
            return b.conv(w, dy, paddings=[1, 1], conv_type="backward_data", output_shape=x.shape())

        self.tape.append(backward)
        return b.conv2d(x, w, paddings=[1, 1])

    def dense(self, x: Variable, name: str) -> Variable:
        b, w = self.b, self.weights[name]
        rows = b.reshape(x, [0, -1])

        def backward(dy: Variable) -> Variable:
            self.gradients[name] = b.matmul(dy, rows, transpose_x=True)
            return b.reshape(b.matmul(dy, w), x.shape())

        self.tape.append(backward)
        return b.matmul(rows, w, transpose_y=True)

    def bias(self, x: Variable, name: str) -> Variable:
        def backward(dy: Variable) -> Variable:
            dx, self.gradients[name] = self.b.elementwise_add_grad(dy, x, self.weights[name], 1)
            return dx

        self.tape.append(backward)
        return self.b.add(x, self.weights[name], axis=1)

    def relu(self, x: Variable) -> Variable:
        y = self.b.relu(x)
        self.tape.append(lambda dy: self.b.relu_grad(dy, y))
        return y

    def max_pool(self, x: Variable) -> Variable:
        y = self.b.pool2d(x, "max", [2, 2], stride=[2, 2])
        self.tape.append(lambda dy: self.b.pool2d_grad(x, y, dy, "max", [2, 2], stride=[2, 2]))
        return y


def compile_step() -> cinn.Executable:
    """From the weights, images and labels to the summed cross-entropy and the new weights."""
    net = Network()
    b = net.b
    labels = b.create_input("int64", ["batch"], "labels")
    truth = b.one_hot(labels, b.constant(1), b.constant(0), CLASSES)
    log_chances = b.softmax(net.logits, mode="log")
    loss = b.negative(b.reduce_sum(b.multiply(truth, log_chances)))

    gradient = b.subtract(b.exp(log_chances), truth)
    for backward in reversed(net.tape):
        gradient = backward(gradient)
    updated = [
        b.subtract(weight, b.scale(net.gradients[name], LEARNING_RATE / BATCH))
        for name, weight in net.weights.items()
    ]
    return cinn.compile(b.build(), [loss, *updated])


def compile_prediction() -> cinn.Executable:
    """From the weights and images to the likeliest digits."""
    net = Network()
    digits = net.b.argmax(net.logits, axis=1)
    return cinn.compile(net.b.build(), [digits])


def initial_weights(rng: np.random.Generator) -> list[Array]:
    """Biases are zero, and the rest have He's deviation."""
    return [
        rng.normal(0, np.sqrt(2 / np.prod(shape[1:])) if shape[1:] else 0, shape).astype("float32")
        for shape in SHAPES.values()
    ]


def main() -> None:
    rng = np.random.default_rng(0)
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels.reshape(-1, 1, 8, 8) / 16).astype("float32")
    test, train = np.split(rng.permutation(len(images)), [HELD_OUT])

    start = time.perf_counter()
    step, weights = compile_step(), initial_weights(rng)
    print(f"a step is {len(step.kernels)} kernels, compiled in {time.perf_counter() - start:.1f} s")
    for epoch in range(1, EPOCHS + 1):
        total = 0.0
        for batch in np.array_split(rng.permutation(train), len(train) // BATCH):
            loss, *weights = step(*weights, images[batch], labels[batch])
            total += loss[0]
        print(f"epoch {epoch:2}: loss {total / len(train):.4f}")

    (digits,) = compile_prediction()(*weights, images[test])
    print(f"test accuracy: {np.mean(digits == labels[test]):.1%}")


if __name__ == "__main__":
    main()
