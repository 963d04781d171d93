"""Expressions and boxed values."""

import operator

import numpy as np
import pytest

import cinn
from cinn import CINNValue, make_const
from cinn.ir import Expr, IrNodeTy, Var

OPERATORS = [
    (operator.add, "+", IrNodeTy.Add),
    (operator.sub, "-", IrNodeTy.Sub),
    (operator.mul, "*", IrNodeTy.Mul),
    (operator.truediv, "/", IrNodeTy.Div),
    (operator.mod, "%", IrNodeTy.Mod),
]
COMPARISONS = [
    (operator.lt, "<", IrNodeTy.LT),
    (operator.le, "<=", IrNodeTy.LE),
    (operator.gt, ">", IrNodeTy.GT),
    (operator.ge, ">=", IrNodeTy.GE),
]


@pytest.mark.parametrize(
    ("value", "dtype", "kind"),
    [
        (-3, "int32", IrNodeTy.IntImm),
        (2**40, "int64", IrNodeTy.IntImm),
        (0.5, "float32", IrNodeTy.FloatImm),
        ("text", "string", IrNodeTy.StringImm),
        (Var("i"), "int32", IrNodeTy._Var_),
    ],
)
def test_an_expression_takes_its_type_from_the_value(value, dtype, kind):
    expr = Expr(value)
    assert (str(expr.type()), expr.node_type()) == (dtype, kind)
    assert expr.is_var() == isinstance(value, Var)
    assert expr.is_constant() == isinstance(value, int | float)


def test_constants_read_back():
    assert Expr(-7).as_int32() == -7
    assert Expr(2**40).as_int64() == 2**40
    assert Expr(0.1).as_float() == float(np.float32(0.1))
    assert make_const(cinn.Float(64), 0.1).as_double() == 0.1
    assert str(make_const(cinn.Float(32), 1.23)) == "1.23000002f"
    with pytest.raises(ValueError, match="as_int32"):
        Expr(2**40).as_int32()
    with pytest.raises(TypeError, match="as_float: expected a float constant, got i"):
        Var("i").as_float()


@pytest.mark.parametrize(("apply", "sign", "kind"), OPERATORS)
def test_arithmetic_builds_what_is_written(apply, sign, kind):
    i = Var("i")
    assert apply(Expr(6), Expr(3)).node_type() == kind
    assert str(apply(i, 1)) == f"(i {sign} 1)"
    assert str(apply(0, i)) == f"(0 {sign} i)"
    assert apply(np.int64(0), i) == apply(0, i)
    assert type(apply(i, i)) is Expr


@pytest.mark.parametrize(("apply", "sign", "kind"), COMPARISONS)
def test_comparisons_are_bool_expressions(apply, sign, kind):
    compared = apply(Var("i"), 4)
    assert (str(compared), compared.node_type()) == (f"(i {sign} 4)", kind)
    assert compared.type().is_bool()
    assert apply(4, Var("i")).type().is_bool()


def test_a_number_takes_the_type_of_the_expression_beside_it():
    x = Var("x", cinn.Float(64))
    assert x * 2 == x * make_const("float64", 2)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Expr(1) + Expr(1.0),
        lambda: Expr(1) + 0.5,
        lambda: Expr(1) + 2**40,
        lambda: Expr(1) + "1",
        lambda: Expr("a") + Expr("b"),
        lambda: Expr(1.0) & Expr(1.0),
        lambda: Expr(None),
        lambda: Var(),
        lambda: Var(1.5, "k"),
        lambda: Var("k", colour="red"),
        lambda: make_const(cinn.Void(), 1),
    ],
)
def test_what_has_no_type_is_refused(build):
    with pytest.raises(TypeError) as caught:
        build()
    assert isinstance(caught.value, cinn.Error)


def test_expressions_are_equal_by_structure_and_floats_by_bits():
    assert len({Var("i") + 1, Var("i") + 1, 1 + Var("i"), Var("j") + 1}) == 3
    assert Expr(0.0) != Expr(-0.0)
    assert Expr(float("nan")) == Expr(float("nan"))
    assert Expr(1) != 1


def test_reduce_axes_differ_by_their_bounds():
    assert Var(8, "k") == Var(0, 8, "k") == Var(name="k", extent=Expr(8))
    assert len({Var("k"), Var(8, "k"), Var(1, 8, "k")}) == 3
    assert str(Var(8, "k").expr()) == "k"
    assert type(Var("k").to_expr_mutable()) is Expr


def test_a_deep_expression_prints_and_is_freed():
    depth = 200_000
    expr = Var("i").expr()
    for _ in range(depth):
        expr = expr + 1
    assert str(expr).count("+") == depth


def test_a_box_gives_back_its_content():
    assert not CINNValue().defined()
    assert CINNValue(0).defined()
    assert CINNValue(-5).to_int32() == -5
    assert CINNValue(2**62).to_int64() == 2**62
    assert CINNValue(0.1).to_double() == 0.1
    assert CINNValue(0.1).to_float() == float(np.float32(0.1))
    assert CINNValue("naïve").to_str() == "naïve"
    assert CINNValue(Var("i")).to_var() == Var("i")
    assert CINNValue(Expr(1) + 2).to_expr() == Expr(1) + 2
    assert CINNValue(CINNValue(3)) == 3


@pytest.mark.parametrize(
    "apply",
    [operator.add, operator.sub, operator.mul, operator.and_, operator.or_]
    + [apply for apply, _, _ in COMPARISONS],
)
def test_boxes_compute_with_boxes_and_plain_values_and_do_not_change(apply):
    a, b = CINNValue(12), CINNValue(10)
    for result in (apply(a, b), apply(a, 10), apply(12, b), apply(np.int32(12), b)):
        assert isinstance(result, CINNValue)
        assert result == apply(12, 10)
        assert bool(result) == bool(apply(12, 10))
    assert (a.to_int32(), b.to_int32()) == (12, 10)


def test_boxed_integers_divide_toward_zero():
    assert [CINNValue(a) / b for a, b in [(7, 2), (-7, 2), (7, -2), (-7, -2)]] == [3, -3, -3, 3]
    assert 7.0 / CINNValue(2) == 3.5


def test_a_box_computes_with_an_expression():
    i = Var("i")
    assert (CINNValue(i) + 1).to_expr() == i + 1
    assert (i - CINNValue(1)).to_expr() == i - 1


@pytest.mark.parametrize(
    ("compute", "builtin"),
    [
        (lambda: CINNValue(1) / 0, ZeroDivisionError),
        (lambda: CINNValue(1) + "a", TypeError),
        (lambda: CINNValue(2**62) * 4, ValueError),
        (lambda: CINNValue(2**40).to_int32(), ValueError),
        (lambda: CINNValue(1.5).to_int64(), TypeError),
        (lambda: CINNValue(1).to_str(), TypeError),
        (lambda: CINNValue(Expr(1)).to_var(), TypeError),
        (lambda: CINNValue({}), TypeError),
    ],
)
def test_a_box_refuses_what_it_cannot_hold_or_give(compute, builtin):
    with pytest.raises(builtin) as caught:
        compute()
    assert isinstance(caught.value, cinn.Error)
