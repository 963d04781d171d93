"""Writes the README's picture of a report. Run it as `python -m tools.report_picture`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import cinn
from tools.browser import Browser


@cinn.jit
def block(x: Any, up: Any, down: Any) -> Any:
    normed = x / np.sqrt((x * x).mean(-1, keepdims=True))
    hidden = np.maximum(normed @ up, 0)
    return x + hidden @ down


def main() -> None:
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(s, np.float32) for s in [(512, 256), (256, 1024), (1024, 256)]]
    report = block.compile(*arrays).profile(*arrays, runs=100)
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        page = Path(folder, "report.html")
        report.save(page)
        browser.set_screen(1040, 1000, scale=1.5)
        browser.get(page.as_uri())
        picture = browser.find_element("css selector", ".cinn-report").screenshot_as_png
    (Path(__file__).parents[1] / "docs/report.png").write_bytes(picture)


if __name__ == "__main__":
    main()
