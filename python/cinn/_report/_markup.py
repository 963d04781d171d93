"""Builds HTML and SVG so that text stays text: whatever is not `Markup` is escaped."""

import html

_CONTROL_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}


class Markup(str):
    """HTML that needs no escaping."""


def _escaped(text: str) -> str:
    if not text.isprintable():  # A file's name may even hold surrogates.
        text = text.encode(errors="backslashreplace").decode().translate(_CONTROL_PICTURES)
    return html.escape(text)


def joined(*children: str) -> Markup:
    return Markup("".join(c if isinstance(c, Markup) else _escaped(c) for c in children))


def tag(name: str, *children: str, **attributes: str | float) -> Markup:
    """An element. The attribute `class_` is written as class, and `aria_label` as aria-label."""
    opening = name
    for key, value in attributes.items():
        text = _escaped(value) if isinstance(value, str) else f"{value:.1f}".removesuffix(".0")
        opening += f' {key.rstrip("_").replace("_", "-")}="{text}"'
    return Markup(f"<{opening}>{joined(*children)}</{name}>")
