"""A program prints as text that parses back."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder, Program
from support.dtypes import DTYPES, edge_values


def reparsed(program):
    parsed = Program.parse(str(program))
    assert str(parsed) == str(program)
    return parsed


def test_the_text_has_one_line_for_each_input_and_instruction():
    cinn.reset_name_id()
    b = NetBuilder()
    b.concat([b.exp(b.create_input("float32", [8, "n"], "x"))] * 2, axis=1)
    assert str(b.build()).splitlines() == [
        "x = input() : float32[8, n]",
        "var_0 = exp(x) : float32[8, n]",
        "var_1 = concat(var_0, var_0) {axis=1} : float32[8, 2*n]",
    ]


def test_written_text_may_leave_out_types_and_hold_comments():
    program = Program.parse(
        """
        x = input() : int32[rows, 4]  # Any number of rows.
        left, right = split(x) {num_or_sections=[2], axis=1}
        y = reduce_max(right) {dim=[1]}
        """
    )
    x = np.int32([[9, 9, 1, 2], [9, 9, 4, 3]])
    left, y = cinn.compile(program, ["left", "y"])(x)
    assert (left.tolist(), y.tolist()) == ([[9, 9], [9, 9]], [2, 4])


def test_a_parsed_program_computes_the_same_bits(rng):
    b = NetBuilder()
    x = b.create_input("float32", ["n", 3, 4], "x")
    c = b.constant(rng.random(3, "float32"))
    normal = b.batchnorm(x, c, c, c, c, epsilon=0.1, momentum=1 / 3, is_test=False)
    picked = b.slice(normal[0], [2], [-1], [-9], strides=[-2])
    outputs = [
        b.softmax(b.scale(picked, 0.1, -1e-30, bias_after_scale=False), [1], "log"),
        b.isclose(x, b.cast(b.cast(x, "bfloat16"), "float32"), rtol=1e-3),
        b.argmin(b.reshape(b.transpose(x, [1, 0, 2]), [3, -1]), 1),
        b.arange(0.5, 3, 0.7, "float64"),
        *normal[1:],
    ]
    program, data = b.build(), rng.random((5, 3, 4), "float32")
    got = cinn.compile(reparsed(program), outputs)(data)
    for result, wanted in zip(got, cinn.compile(program, outputs)(data), strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_constants_keep_every_bit(dtype):
    values = edge_values(dtype)
    b = NetBuilder()
    b.constant(values, "c")
    (got,) = cinn.compile(reparsed(b.build()), ["c"])()
    assert got.tobytes() == values.tobytes()


@pytest.mark.parametrize("name", ['a*/"b', "two\nlines", "back\\slash", "input", "7", "名前", "#"])
def test_any_name_survives(name):
    b = NetBuilder()
    b.call_packed(name, [b.create_input("int8", [f"{name}?"], name)], [([2], "bool")])
    program = reparsed(b.build())
    (x,) = program.get_inputs()
    assert (x.id(), x.shape()) == (name, [f"{name}?"])
    assert program[0].get_attr_str("function") == name


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y = warp(x)", 'unknown op "warp"'),
        ("y = exp(z)", '"z" is not defined'),
        ("y = exp(x, x)", "expected 1 operands, got 2"),
        ("y = exp(x) {base=2}", '"base"'),
        ("y = exp(x) : float32[3]", r"gives float32\[2\], but the text says float32\[3\]"),
        ("x = exp(x)", '"x"'),
        ("y, z = exp(x)", "expected 1 names, got 2"),
        ("y = exp(x", "the end of the text"),
        ("y = exp(x) " + "é" * 99, "é"),
    ],
)
def test_bad_text_is_refused_with_its_line(line, message):
    with pytest.raises(ValueError, match=f"line 2 .*{message}") as caught:
        Program.parse(f"x = input() : float32[2]\n{line}")
    assert isinstance(caught.value, cinn.Error)


def test_text_that_is_cut_anywhere_parses_or_raises():
    text = 'x = input() : int8[2*n, 3]\n"y z" = slice(x) {axes=[1], starts=[-2], ends=[3]}'
    accepted = []
    for length in range(len(text) + 1):
        try:
            Program.parse(text[:length])
        except cinn.Error:
            continue
        accepted.append(text[:length].strip())
    assert set(accepted) == {"", text.split("\n")[0], text.split(" {")[0], text}
