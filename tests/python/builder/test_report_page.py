"""The report's page, in a real browser."""

import linecache
import re

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.processes import output_of
from support.programs import PIPELINES, compile_program, compiled
from support.random_steps import random_program

X = np.ones((16, 16), "float32")
MARKUP = "</script></style></pre></title></svg>\"'><img src=x onerror=\"document.title='ran'\">&lt;"

# Pairs of shapes in the graph that overlap, labels whose text overflows, and ops outside their box.
FAULTS = """
const rect = e => e.getBoundingClientRect();
const inside = (a, b) =>
  a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const all = selector => [...document.querySelectorAll(selector)];
const faults = [];
for (const selector of [".cinn-label rect", ".cinn-box, svg > .cinn-label rect"]) {
  const rects = all(selector).map(rect);
  rects.forEach((a, i) => rects.slice(0, i).some(b => overlap(a, b)) && faults.push(selector));
}
for (const label of all(".cinn-label")) {
  const around = label.closest("a")?.querySelector(".cinn-box") ?? label.closest("svg");
  const own = rect(label.querySelector("rect"));
  if (!inside(own, rect(around)) || !inside(rect(label.querySelector("text")), own))
    faults.push(label.textContent);
}
return faults;
"""
# For each wire between kernels, the names of the shapes at its two ends.
WIRE_ENDS = """
const shapes = [...document.querySelectorAll(".cinn-box, svg > .cinn-label rect")];
const at = (wire, length) => {
  const {x, y} = wire.getPointAtLength(length).matrixTransform(wire.getScreenCTM());
  const shape = shapes.find(shape => {
    const r = shape.getBoundingClientRect();
    return x > r.left - 2 && x < r.right + 2 && y > r.top - 2 && y < r.bottom + 2;
  });
  return (shape.closest("a") ?? shape.parentNode).querySelector("title").textContent.split(" ")[0];
};
return [...document.querySelectorAll(".cinn-wire")].map(w => [at(w, 0), at(w, w.getTotalLength())]);
"""


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("selenium")  # It is slow to import, and some machines go without it.
    from tools import browser

    if not browser.is_installed():
        pytest.skip("needs chromium and chromedriver")
    with browser.Browser() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report or some HTML. The test fails if the browser logs anything."""

    def opened(page, width=1200, scheme="light"):
        path = tmp_path / "page.html"
        if isinstance(page, str):
            path.write_text(f'<!DOCTYPE html><meta charset="utf-8">{page}', "utf-8")
        else:
            page.save(path)
        browser.set_screen(width, 800, scheme)
        browser.get(path.as_uri())

    yield opened
    assert browser.get_log("browser") == []


def find(parent, selector):
    return parent.find_elements("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)


def attention(b, q, k, v):
    scores = b.matmul(q, k)
    weights = b.softmax(scores)
    return b.matmul(weights, v)


@pytest.fixture(scope="module")
def profile():
    return compiled(attention, X, X, X).profile(X, X, X)


def test_the_page_shows_each_kernel(browser, show, profile):
    show(profile)
    cards = find(browser, "section")
    for kernel, card, box in zip(profile.kernels, cards, find(browser, "svg > a"), strict=True):
        lines = [linecache.getline(*place).strip() for place in kernel.lines]
        reasons = [b.reason for b in profile.boundaries if b.second == kernel.name]
        shown = card.text
        assert all(
            text in shown for text in [kernel.name, kernel.schedule, *lines, *reasons, "B/s"]
        )
        assert [op.text.split()[0] for op in find(box, ".cinn-op text")] == kernel.ops
    assert len(cards) == 3
    assert "matmul f32[16,16]" in texts(browser, ".cinn-op text")
    assert texts(browser, ".cinn-output text") == ["output 0 f32[16,16]"]
    assert not find(browser, "script, link, [src], [href]:not([href^='#'])")


def test_a_box_leads_to_its_card_whose_code_unfolds(browser, show, profile):
    show(profile)
    find(browser, "svg > a .cinn-caption")[2].click()
    (card,) = find(browser, ":target")
    assert card.text.startswith(profile.kernels[1].name)
    assert "define" not in card.text
    find(card, "summary")[0].click()
    assert find(card, "pre")[0].text == profile.kernels[1].source.strip()


@pytest.mark.parametrize(("scheme", "lightness"), [("light", 0), ("dark", 255)])
def test_the_page_fits_a_phone_in_either_scheme(browser, show, profile, scheme, lightness):
    show(profile, 360, scheme)
    browser.execute_script("document.querySelectorAll('details').forEach(e => e.open = true)")
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    colour = find(browser, ".cinn-op text")[0].value_of_css_property("fill")
    assert colour == f"rgb({lightness}, {lightness}, {lightness})"


@pytest.mark.sampled(4)
@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("seed", range(6000, 6020))
def test_any_graph_is_drawn_with_its_wires_and_without_overlaps(browser, show, seed, pipeline):
    generated = random_program(seed)
    outputs = [value.variable for value in generated.outputs()]
    report = compile_program(generated.builder.build(), outputs, PIPELINES[pipeline]).explain()
    show(report)
    assert browser.execute_script(FAULTS) == []
    writers = {value: kernel.name for kernel in report.kernels for value in kernel.writes}
    wanted = [(value, kernel.name) for kernel in report.kernels for value in kernel.reads]
    wanted += [(output.id(), output.id()) for output in outputs]
    for (start, end), (value, sink) in zip(browser.execute_script(WIRE_ENDS), wanted, strict=True):
        assert start in (value, writers.get(value))  # A far writer's value has a label of its own.
        assert end == sink


@pytest.mark.parametrize("embedded", [False, True])
def test_names_files_and_lines_stay_text(browser, show, monkeypatch, embedded):
    b = NetBuilder(MARKUP)
    x = b.create_input("float32", [MARKUP, 4], MARKUP + "\0日本語")
    file, line = MARKUP.replace("/", "") + "\udcff.py", f"b.sort(b.exp(x), 1)  # {MARKUP}"
    monkeypatch.setitem(linecache.cache, file, (len(line), None, [line], file))
    y = eval(compile(line, file, "eval"), {"b": b, "x": x})
    report = cinn.compile(b.build(), [y]).profile(X[:, :4])
    show(report._repr_html_() if embedded else report)
    assert not find(browser, "img, script")
    assert browser.title != "ran"
    assert texts(browser, ".cinn-lines code") == [line] * 2
    assert texts(browser, ".cinn-lines span")[0] == file[:-4] + "\\udcff.py:1"
    assert texts(browser, ".cinn-input title")[0].startswith(MARKUP + "␀日本語")
    assert browser.execute_script(FAULTS) == []


def test_reports_in_a_notebook_leave_it_and_each_other_alone(browser, show, profile):
    names = ["header", "nav", "section", "figure", "pre", "code", "details", "summary", "span"]
    notebook = "".join(f"<{name}>text</{name}>" for name in names)
    notebook = f'<main>{notebook}<a href="#">link</a><svg><text>text</text><path/></svg></main>'
    styles = """return [...document.querySelectorAll("main *")].map(e => {
      const style = getComputedStyle(e);
      return [...style].map(name => name + style.getPropertyValue(name)).join();
    })"""
    show(notebook)
    alone = browser.execute_script(styles)
    show(notebook + profile._repr_html_() + profile._repr_html_())
    assert browser.execute_script(styles) == alone
    ids = browser.execute_script("return [...document.querySelectorAll('[id]')].map(e => e.id)")
    assert len(set(ids)) == len(ids) == 12
    _, second = find(browser, ".cinn-report")
    find(second, "nav a")[0].click()
    assert len(find(second, ":target")) == 1


def test_a_large_model_stays_narrow_and_repeats_no_code(browser, show):
    def layers(b, x, shift):
        for _ in range(60):
            for _ in range(17):
                x = b.add(b.abs(x), shift)
            x = b.sort(x, 1)
        return x

    report = compiled(layers, X, X).explain()
    show(report)
    assert texts(browser, ".cinn-title") == ["2,100 ops in 120 kernels"]
    assert len(find(browser, ".cinn-box")) == 120
    assert texts(browser, ".cinn-op text")[0] == "abs x17 f32[16,16]"
    assert int(find(browser, "svg")[0].get_dom_attribute("viewBox").split()[2]) < 600
    assert len([text for text in texts(browser, "pre") if "define" in text]) == 1
    assert browser.execute_script(FAULTS) == []


def test_a_program_without_kernels_has_a_page(browser, show):
    show(compiled(lambda b, x, unused: x, X, X).profile(X, X))
    assert browser.execute_script(WIRE_ENDS) == [["x0", "x0"]]
    assert len(find(browser, ".cinn-input")) == 2


def test_the_page_for_a_gpu_has_its_code(cuda):
    b = NetBuilder()
    y = b.exp(b.create_input("float32", [4]))
    page = cinn.compile(b.build(), [y], "cuda").explain()._repr_html_()
    assert re.search("for the GPU.*lines of CUDA C.*__global__", page, re.DOTALL)


def test_saving_needs_a_path(profile, tmp_path):
    with pytest.raises(TypeError, match="save: expected a path, got int"):
        profile.save(1)
    with pytest.raises(FileNotFoundError):
        profile.save(str(tmp_path / "missing" / "page.html"))


def test_the_page_is_imported_only_when_it_is_used():
    script = "str(doubler('cpu').profile(X)); print('cinn._report' in sys.modules)"
    assert output_of(script) == "False\n"
