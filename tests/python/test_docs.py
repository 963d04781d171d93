"""The Python examples in the README and the docs run, each page's in order."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run_examples(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec("\n".join(examples), {})


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_examples_run(page, capsys):
    run_examples(page)
    assert "1 kernel" in capsys.readouterr().out


def test_the_examples_for_the_gpu_run(cuda, capsys):
    run_examples("docs/gpu.md")
    assert "__global__" in capsys.readouterr().out
