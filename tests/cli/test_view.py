"""`show` and `diff`: in the terminal, and their pages in a real browser."""

import os
import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

import numpy as np
import onnx
import pytest
from helpers import ROOT, parse, regraft
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PROGRAMS = ROOT / os.environ.get("REGRAFT_TOOLCHAIN", ".toolchain") / "testing" / "bin"
WITH_GRAPHVIZ = os.environ | {"PATH": str(PROGRAMS)}
MARKUP = '</script><b>"x"'
RULES = """
# Clipping twice is clipping once.
rule relu_twice { Relu(Relu(x)) => Relu(x) }
rule minus { Add(x, Neg(y)) => Sub(x, y) }
rule drop { Identity(x) => x }
rule clamp once { y = Tanh(x) => Min(Tanh(x), 1.0) }
"""


def layers(count):
    layer = (
        "[first{0}] a{0} = Relu(x{0}) [second{0}] b{0} = Relu(a{0}) n{0} = Neg(x{0}) [add{0}] x{1} = Add(b{0}, n{0})"
    )
    body = " ".join(layer.format(i, i + 1) for i in range(count))
    return parse(f"g (float[N,3] x0) => (float[N,3] y) {{ {body} y = Tanh(x{count}) }}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.rules").write_text(RULES)
    onnx.save(layers(3), "a.onnx")
    return tmp_path


def rows(text, heading):
    """The rows under a heading of the table, with single spaces."""
    return [" ".join(row.split()) for row in re.search(rf"^{heading}\n((  .*\n)*)", text, re.M)[1].splitlines()]


def changes(before, after):
    onnx.save(before, "before.onnx")
    onnx.save(after, "after.onnx")
    return rows(regraft("diff", "before.onnx", "after.onnx").stdout, "changes")


def test_show_lists_the_interface_operators_and_size(folder):
    text = regraft("show", "a.onnx").stdout
    assert rows(text, "versions") == ["IR 10", "opset 18"]
    assert rows(text, "inputs") == ["x0 float[N,3]"]
    assert rows(text, "operators") == ["Relu 6", "Add 3", "Neg 3", "Tanh 1"]
    assert rows(text, "size") == ["nodes 13", "initializers 0", "constants 0 B"]


def test_diff_names_changes_by_their_operators_or_rules(folder):
    regraft("apply", "a.onnx", "-r", "r.rules", "-o", "b.onnx")
    text = regraft("diff", "a.onnx", "b.onnx").stdout
    assert {"Relu 6 -> 3 (-3)", "Sub 0 -> 3 (+3)", "Tanh 1"} <= set(rows(text, "operators"))
    assert rows(text, "changes") == ["3 Neg, Add => Sub", "3 Relu => nothing", "1 Tanh => Tanh, Min"]
    by_rule = regraft("diff", "a.onnx", "b.onnx", "-r", "r.rules").stdout
    assert rows(by_rule, "changes") == ["3 minus", "3 relu_twice", "1 clamp"]
    assert regraft("show", "a.onnx", "-r", "r.rules").stdout == by_rule


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("<float k = {2}> { m = Mul(x, k) i = Identity(m) y = Elu<alpha=1.0>(i) }", "none among the operators"),
        ("<float c = {3}> { m = Mul(x, c) i = Identity(m) y = Elu<alpha=1.0>(i) }", "1 Mul => Mul"),
        ("<float c = {2}> { m = Mul(x, c) i = Identity(m) y = Elu<alpha=2.0>(i) }", "1 Elu => Elu"),
        ("<float c = {2}> { m = Mul(x, c) i = Identity(x) y = Elu<alpha=1.0>(i) }", "1 Identity => Identity"),
        ("<float[2] m = {2, 2}> { i = Identity(m) y = Elu<alpha=1.0>(i) }", "1 Mul => constants"),
        ("<float c = {2}> { m = Mul(x, c) y = Elu<alpha=1.0>(m) }", "1 Identity => nothing"),
        ("<float c = {2}> { m = Mul(x, c) n = Neg(m) i = Identity(n) y = Elu<alpha=1.0>(i) }", "1 nothing => Neg"),
    ],
)
def test_diff_finds_exactly_what_changed(folder, after, expected):
    head = "g (float[2] x) => (float[2] y) "
    before = "{ c = Constant<value=float{2}>() m = Mul(x, c) i = Identity(m) y = Elu<alpha=1.0>(i) }"
    assert changes(parse(head + before), parse(head + after)) == [expected]


def test_diff_looks_inside_nested_graphs(folder):
    text = """g (bool c, float[2] x) => (float[2] y) { y = If(c) <
        then_branch = t () => (float[2] z) { z = OP(x) }, else_branch = e () => (float[2] z) { z = Abs(x) }> }"""
    assert changes(parse(text.replace("OP", "Neg")), parse(text.replace("OP", "Exp"))) == ["1 Neg => Exp"]


def test_a_large_region_comes_in_parts(folder):
    chain = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(200))
    head = "g (float[2] v0) => (float[2] y) "
    found = changes(parse(head + f"{{ {chain} y = Abs(v200) }}"), parse(head + "{ y = Abs(v0) }"))
    assert found == ["4 Neg x48 => nothing", "1 Neg x8 => nothing"]


def test_names_cannot_drive_the_terminal(folder):
    model = layers(1)
    model.graph.output[0].name = model.graph.node[-1].output[0] = "y\x1b[2J"
    onnx.save(model, "a.onnx")
    assert rows(regraft("show", "a.onnx").stdout, "outputs") == ['"y\\x1b[2J" float[N,3]']


def test_show_prints_a_rule(folder):
    assert regraft("show", "r.rules", "--rule", "relu_twice").stdout.splitlines() == RULES.splitlines()[1:3]


def test_mistakes_are_named_and_write_nothing(folder):
    assert "apt install graphviz" in regraft("show", "a.onnx", "-o", "a.html", code=1, env={"PATH": "."}).stderr
    assert "must end in .html" in regraft("diff", "a.onnx", "a.onnx", "-o", "a.onnx", code=2).stderr
    assert "relu_twice" in regraft("show", "r.rules", "--rule", "relu_twise", "-o", "a.html", code=1).stderr
    assert sorted(os.listdir()) == ["a.onnx", "r.rules"]


@pytest.fixture
def browser(folder):
    options = webdriver.FirefoxOptions()
    options.binary_location = str(PROGRAMS / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(folder))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    libraries = os.environ | {"LD_LIBRARY_PATH": str(PROGRAMS.parent / "lib")}
    with webdriver.Firefox(options, webdriver.FirefoxService(str(PROGRAMS / "geckodriver"), env=libraries)) as driver:
        driver.implicitly_wait(20)
        yield driver


def open_page(browser, folder, *arguments):
    regraft(*arguments, "-o", "page.html", env=WITH_GRAPHVIZ)
    browser.get((folder / "page.html").as_uri())


def texts(browser, selector):
    browser.find_element(By.CSS_SELECTOR, selector)  # Waits until it is drawn.
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def test_the_pages_in_a_browser(browser, folder):
    """One test, so that parallel runs start one browser."""
    model = layers(1500)
    model.graph.node[1].name = MARKUP
    onnx.save(model, "big.onnx")
    open_page(browser, folder, "show", "big.onnx", "-r", "r.rules")
    assert texts(browser, "nav a span") == ["relu_twice", "\xd71500", "minus", "\xd71500", "clamp", "\xd71"]
    assert len(texts(browser, "figure")) == 3
    assert texts(browser, "#group-0 .before .operator .name") == ["first0", MARKUP]
    assert texts(browser, "#group-0 .after .operator .title") == ["Relu"]
    assert texts(browser, "#group-0 .after .value .detail") == ["float[N,3]"] * 2
    assert texts(browser, "#group-1 .after .label") == ["A", "B"]
    assert browser.execute_script("return document.querySelectorAll('b').length") == 0
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    browser.find_element(By.CSS_SELECTOR, "#group-0 button").click()
    saved = WebDriverWait(browser, 20, ignored_exceptions=[OSError, ExpatError]).until(
        lambda _: minidom.parse("rewrite.svg")
    )
    assert MARKUP in [text.firstChild.data for text in saved.getElementsByTagName("text")]

    browser.find_element(By.ID, "search").send_keys("FIRST1234")
    assert texts(browser, "#count") == ["1 rewrite found"]
    WebDriverWait(browser, 20).until(lambda _: texts(browser, "#group-0 .found .name") == ["first1234"])
    assert not browser.find_element(By.ID, "group-1").is_displayed()

    regraft("apply", "a.onnx", "-r", "r.rules", "-o", "b.onnx")
    open_page(browser, folder, "diff", "a.onnx", "b.onnx")
    assert texts(browser, "#group-0 .before .operator .title") == ["Neg", "Add"]
    assert texts(browser, "#group-0 option") == ["add0", "add1", "add2"]
    browser.find_elements(By.CSS_SELECTOR, "#group-0 option")[2].click()
    assert texts(browser, "#group-0 .after .value .title") == ["b2", "x2", "x3"]

    open_page(browser, folder, "show", "r.rules", "--rule", "clamp")
    assert texts(browser, ".before .title") == ["x", "Tanh", "y"]
    assert texts(browser, ".after .title") == ["x", "Tanh", "1.0", "Min", "y"]

    model = parse("g (float[2,4] x) => (float[2,9] y) { y = Gemm<transB=1>(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((9, 4), np.float32), "w"))
    onnx.save(model, "gemm.onnx")
    open_page(browser, folder, "show", "gemm.onnx")
    assert texts(browser, ".operator .detail") == ["B = float[9,4]", "transB = 1"]
