"""The README's and the tutorial's commands give the output shown, and the cookbook's recipes do what they say."""

import itertools
import re
import shlex
import subprocess

import onnx
import pytest
from helpers import REGRAFT, ROOT, assert_equivalent, load, operators, parse

COOKBOOK = (ROOT / "docs" / "cookbook.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]*)\n\n```rules\n(.*?)```", COOKBOOK, re.S | re.M))
NETWORK = load(ROOT / "tests" / "models" / "network.onnx")

# How each recipe changes the counts of operators, and the tolerance of its result.
EFFECTS = {
    "Replace an operator that a device lacks": ({"HardSwish": -1, "HardSigmoid": 1, "Mul": 1}, 1e-4),
    "Fuse a subgraph into a plugin operator": ({"Sigmoid": -1, "Mul": -1, "Silu": 1}, 1e-4),
    "Merge any number of sibling MatMuls": ({"MatMul": -3, "Split": 1}, 1e-4),
    "Strip Quantize/Dequantize pairs": ({"QuantizeLinear": -1, "DequantizeLinear": -1}, 2e-2),
    "Push Transposes through elementwise operators until they cancel": ({"Transpose": -2}, 1e-4),
    "Decompose LayerNormalization for opset 13": (
        {"LayerNormalization": -1, "ReduceMean": 2, "Sub": 1, "Mul": 2, "Add": 2, "Sqrt": 1, "Div": 1},
        1e-4,
    ),
    "Wrap Casts round the nodes of one named module": ({"Cast": 4}, 1e-2),
    "Turn MatMul into a 1x1 Conv": ({"MatMul": -4, "Conv": 4, "Transpose": 8, "Squeeze": 4, "Unsqueeze": 4}, 1e-4),
    "Split a large MaxPool into a cascade": ({"MaxPool": 3}, 1e-4),
}
RMS_NORM = RECIPES.pop("Fuse RMSNorm however it is spelled")


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(apply, title):
    result, _ = apply(NETWORK, RECIPES[title])
    change = operators(result)
    change.subtract(operators(NETWORK))
    expected, tolerance = EFFECTS[title]
    assert {name: count for name, count in change.items() if count} == expected
    assert_equivalent(NETWORK, result, tolerance=tolerance)


def test_the_decomposed_norm_runs_in_opset_13(apply):
    rules = RECIPES["Decompose LayerNormalization for opset 13"] + RECIPES["Replace an operator that a device lacks"]
    result, _ = apply(NETWORK, rules)
    result.opset_import[0].version = 13
    for node in result.graph.node:
        if node.op_type == "Reshape":
            del node.attribute[:]  # allowzero=0, which opset 13 implies.
    assert_equivalent(NETWORK, result)


def rms_norm(casts=False, swapped=False, axis=-1, keepdims="", opset=23):
    def pair(a, b):
        return f"({b}, {a})" if swapped else f"({a}, {b})"

    dtype, wide = ("float16", "w") if casts else ("float", "x")
    attributes = ", ".join(filter(None, [keepdims, f"axes=[{axis}]" if opset < 18 else ""]))
    return parse(
        f"""g ({dtype}[N,4,4] x, {dtype}[4] scale) => ({dtype}[N,4,4] y)
        <float two = {{2}}, float eps = {{0.01}}, int64[1] axes = {{{axis}}}> {{
          {"w = Cast<to=1>(x)" * casts}  s = Pow({wide}, two)
          m = ReduceMean{f"<{attributes}>" * bool(attributes)}(s{", axes" * (opset >= 18)})
          e = Add{pair("m", "eps")}  r = Sqrt(e)  i = Reciprocal(r)  u = Mul{pair(wide, "i")}
          {"h = Cast<to=10>(u)" * casts}  y = Mul{pair("h" if casts else "u", "scale")} }}""",
        opset,
    )


@pytest.mark.parametrize(
    "spelling", itertools.product([False, True], [False, True], [-1, 2], ["", "keepdims=1"], [17, 23])
)
def test_one_rule_fuses_every_spelling_of_rms_norm(apply, spelling):
    assert len(RMS_NORM.splitlines()) <= 15
    model = rms_norm(*spelling)
    rules = RMS_NORM
    if model.opset_import[0].version < 23:
        rules = rules.replace("rule rms_norm", 'domain t = "t" version 1\nrule rms_norm outline').replace(
            "=> ", "=> t."
        )
    result, _ = apply(model, rules)
    assert operators(result) == {"RMSNormalization": 1}
    assert_equivalent(model, result)


@pytest.mark.parametrize("near_miss", [{"axis": 1}, {"keepdims": "keepdims=0"}])
def test_rms_norm_over_another_axis_is_left(apply, near_miss):
    assert apply(rms_norm(**near_miss), RMS_NORM)[1] == {}


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands_print_what_is_shown(tmp_path, page):
    text = (ROOT / page).read_text()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for name, contents in re.findall(r"Save this as\s+`([^`]+)`:\s+```[\w-]+\n(.*?)```", text, re.S):
        (tmp_path / name).write_text(contents)
    commands = re.findall(r"^\$ (?:regraft|\./dev run) (.*)\n((?:[^$`].*\n)*)", text, re.M)
    assert len(commands) >= 2
    for command, shown in commands:
        arguments = [REGRAFT, *shlex.split(command)]
        printed = subprocess.run(arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), "(?:.*\n)*"), printed.stdout), printed.stdout
    for written in tmp_path.glob("*.onnx"):
        onnx.checker.check_model(written, full_check=True)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    assert [link for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose) if not (page.parent / link).exists()] == []
