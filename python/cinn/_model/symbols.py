"""Symbols for the free lengths of a model's inputs."""

import re


class Symbols:
    """A dimension's name may be any text, even a formula that does not hold."""

    def __init__(self) -> None:
        self._symbols: dict[object, str] = {}

    def named(self, name: str, variant: object = None) -> str:
        if (name, variant) not in self._symbols:
            symbol = re.sub(r"\W+|^(?=\d)", "_", name, flags=re.ASCII)
            while symbol in self._symbols.values():
                symbol += "_"
            self._symbols[name, variant] = symbol
        return self._symbols[name, variant]
