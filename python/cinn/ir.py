"""Expressions, and functions that are called across languages."""

from cinn._core import Expr, IrNodeTy, Var
from cinn._packed_func import PackedFunc, Registry, get_global_func, register, register_packed_func

__all__ = [
    "Expr",
    "IrNodeTy",
    "PackedFunc",
    "Registry",
    "Var",
    "get_global_func",
    "register",
    "register_packed_func",
]
