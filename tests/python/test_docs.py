"""The examples run, those of each page in order, and the generated pages are current."""

import linecache
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run_examples(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    text, name = "\n".join(examples), f"<{page}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), {})


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/jit.md", "docs/jit-arrays.md", "docs/gradients.md"]
)
def test_examples_run(page, capsys):
    run_examples(page)
    assert re.search(r"\d kernels? for the CPU", capsys.readouterr().out)


def test_the_listings_of_the_stages_are_real(cpu, tmp_path, monkeypatch):
    def without_numbers(text):
        return re.sub(r"(var_|%v)\d+", r"\1", text)

    monkeypatch.setenv("CINN_DUMP", str(tmp_path))
    run_examples("docs/architecture.md")
    dumps = without_numbers("".join(path.read_text() for path in tmp_path.iterdir()))
    listings = re.findall(r"```text\n(.*?)\n```", (ROOT / "docs/architecture.md").read_text(), re.S)
    assert listings
    if "lanes 8" not in dumps:
        listings = [text for text in listings if not re.search("lanes 8|8 x float", text)]
    assert [text for text in listings if without_numbers(text) not in dumps] == []


def test_the_example_of_saving_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples("docs/service.md")
    assert (tmp_path / "softplus.cinn").exists()


def test_the_examples_for_the_gpu_run(cuda, capsys):
    run_examples("docs/gpu.md")
    assert "__global__" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("tool", "name"),
    [("op_reference", "ops"), ("numpy_reference", "numpy"), ("model_reference", "model-ops")],
)
def test_a_generated_page_is_current(tool, name):
    if name == "model-ops":
        pytest.importorskip("torch")
    page = runpy.run_path(f"{ROOT}/tools/{tool}.py")["page"]()
    assert (ROOT / f"docs/{name}.md").read_text() == page, f"run tools/{tool}.py > docs/{name}.md"


def test_the_network_learns_the_digits(capsys):
    pytest.importorskip("sklearn")
    runpy.run_path(ROOT / "examples/digits.py", run_name="__main__")
    assert float(re.search(r"test accuracy: (.*)%", capsys.readouterr().out)[1]) >= 95
