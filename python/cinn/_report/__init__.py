"""A `Report` as HTML. It has no script, and is imported only when a report is shown or saved."""

import os
import uuid
from pathlib import Path

from cinn._core import Report
from cinn._errors import CinnFileError, unexpected
from cinn._report._markup import Markup, tag
from cinn._report._page import Page

_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta name="color-scheme" content="light dark">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def embedded(report: Report) -> str:
    """For a notebook, where each showing needs ids of its own."""
    return str(Page(report, id_prefix=f"cinn-{uuid.uuid4().hex[:12]}-").markup())


def save(report: Report, path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise unexpected("save", "a path", path)
    head = tag("head", _HEAD, tag("title", "cinn report"))
    body = tag("body", Page(report, id_prefix="").markup(), style="margin: 0")
    try:
        Path(path).write_text(f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n", "utf-8")
    except OSError as error:
        raise CinnFileError.like(error) from None
