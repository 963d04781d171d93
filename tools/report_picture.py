"""Writes the README's picture of a report. Run it as `python -m tools.report_picture`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import cinn
from tools.browser import Browser


@cinn.jit
def attention(q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.T / 8
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights @ v


def main() -> None:
    q, k, v = np.random.default_rng(0).standard_normal((3, 1024, 64), np.float32)
    report = attention.compile(q, k, v).profile(q, k, v, runs=100)
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        page = Path(folder, "report.html")
        report.save(page)
        browser.set_screen(1040, 1000, scale=1.5)
        browser.get(page.as_uri())
        picture = browser.find_element("css selector", ".cinn-report").screenshot_as_png
    (Path(__file__).parents[1] / "docs/report.png").write_bytes(picture)


if __name__ == "__main__":
    main()
