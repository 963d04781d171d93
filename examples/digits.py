"""Trains a small convolutional network on scikit-learn's 8x8 digits.

One compiled program is a whole step: the forward pass, the gradients and the update.
"""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits  # type: ignore

import cinn
from cinn.frontend import NetBuilder, Variable

Array = NDArray[Any]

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


def network(b: NetBuilder) -> tuple[Sequence[Variable], Variable]:
    """The weights, which are the first inputs, and the logits for the images that follow them."""
    weights = [b.create_input("float32", shape, name) for name, shape in SHAPES.items()]
    filters1, bias1, filters2, bias2, dense, bias3 = weights
    x: Variable = b.create_input("float32", ["batch", 1, 8, 8], "images")
    for filters, bias in (filters1, bias1), (filters2, bias2):
        x = b.relu(b.add(b.conv2d(x, filters, paddings=[1, 1]), bias, axis=1))
        x = b.pool2d(x, "max", [2, 2], stride=[2, 2])
    return weights, b.add(b.matmul(b.reshape(x, [0, -1]), dense, transpose_y=True), bias3)


def compile_step() -> cinn.Executable:
    """From the weights, images and labels to the summed cross-entropy and the new weights."""
    b = NetBuilder("step")
    weights, logits = network(b)
    labels = b.create_input("int64", ["batch"], "labels")
    truth = b.one_hot(labels, b.constant(1), b.constant(0), CLASSES)
    loss = b.negative(b.reduce_sum(b.multiply(truth, b.softmax(logits, mode="log"))))
    updated = [
        b.subtract(weight, b.scale(gradient, LEARNING_RATE / BATCH))
        for weight, gradient in zip(weights, b.gradients(loss, weights), strict=True)
    ]
    return cinn.compile(b.build(), [loss, *updated])


def compile_prediction() -> cinn.Executable:
    """From the weights and images to the likeliest digits."""
    b = NetBuilder("prediction")
    digits = b.argmax(network(b)[1], axis=1)
    return cinn.compile(b.build(), [digits])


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
