"""check, compile, apply, match and explain, as a user sees them."""

import contextlib
import json
import os
import pty
import re
import shutil
import subprocess

import onnx
import pytest
from helpers import REGRAFT, ROOT, assert_equivalent, load, operators, parse, regraft

MODEL = ROOT / "examples" / "conv_norm.onnxtxt"
RULES = ROOT / "examples" / "fold_batchnorm.rules"


def test_a_plugin_gives_the_same_bytes_as_its_rules(tmp_path):
    regraft("compile", RULES, "-o", tmp_path / "fold.rgp")
    table = regraft("apply", MODEL, "-r", tmp_path / "fold.rgp", "-o", tmp_path / "a.onnx", "--report", tmp_path / "r")
    regraft("apply", MODEL, "-r", RULES, "-o", tmp_path / "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    assert table.stdout.split() == ["fold_batchnorm", "1", "1", "rewrite,", "3", "->", "2", "nodes"]
    report = json.loads((tmp_path / "r").read_text())
    assert list(report.pop("seconds")) == ["load", "rewrite", "save"]
    assert report == {"rewrites": 1, "rules": {"fold_batchnorm": 1}, "nodes_before": 3, "nodes_after": 2}
    assert_equivalent(load(MODEL), load(tmp_path / "a.onnx"))


def test_rule_files_and_plugins_combine(tmp_path):
    regraft("compile", RULES, "-o", tmp_path / "fold.rgp")
    (tmp_path / "more.rules").write_text("rule clip { Relu(x) => Max(x, 0) }")
    regraft("apply", "-r", tmp_path / "fold.rgp", "-r", tmp_path / "more.rules", MODEL, "-o", tmp_path / "out.onnxtxt")
    assert operators(load(tmp_path / "out.onnxtxt")) == {"Conv": 1, "Max": 1}


def test_match_lists_nodes_and_variables():
    assert (
        regraft("match", MODEL, "-r", RULES).stdout
        == "fold_batchnorm: Conv 'conv', BatchNormalization 'norm'\n1 match\n"
    )
    (match,) = json.loads(regraft("match", MODEL, "-r", RULES, "--json").stdout)
    assert [node["name"] for node in match["nodes"]] == ["conv", "norm"]
    assert {"x": "image", "w": "weight", "b": "none", "eps": "1e-05"}.items() <= match["bindings"].items()


FAULTS = {
    "syntax": ("rule r { Relu(x => x }", "bad.rules:1:"),
    "operator": ("rule r { Reul(x) => x }", "did you mean 'Relu'?"),
    "attribute": ("rule r { Conv(x, w, stride=[1]) => Conv(x, w) }", "Conv has no attribute 'stride'"),
    "variable": ("rule r { Relu(x) => Abs(z) }", "'z'"),
    "loop": ("rule up { Relu(x) => Abs(x) }\nrule down { Abs(x) => Relu(x) }", "never settle"),
    "regex": ('rule r { y = Relu(x) where matches(name(y), "(") => x }', "regular expression"),
}


def assert_refused(tmp_path, model, rules, message, *options):
    output = tmp_path / "out" / "model.onnx"
    output.parent.mkdir()
    output.write_text("earlier")
    result = regraft("apply", model, "-r", rules, "-o", output, *options, code=1)
    assert message in result.stderr.replace(str(tmp_path), "")
    assert result.stdout == ""
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_rules_leave_the_output_alone(tmp_path, fault):
    text, message = FAULTS[fault]
    (tmp_path / "bad.rules").write_text(text)
    assert_refused(tmp_path, MODEL, tmp_path / "bad.rules", message)


@pytest.mark.parametrize("which", ["model.onnx", "rules.rgp"])
@pytest.mark.parametrize("message", ["No such file", "truncated"])
def test_missing_and_truncated_files_leave_the_output_alone(tmp_path, which, message):
    regraft("compile", RULES, "-o", tmp_path / "rules.rgp")
    regraft("apply", MODEL, "-r", RULES, "-o", tmp_path / "model.onnx")
    path = tmp_path / which
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]) if message == "truncated" else path.unlink()
    assert_refused(tmp_path, tmp_path / "model.onnx", tmp_path / "rules.rgp", message)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-D", "limit=4"], "no param named 'limit'"), (["--report", "/no/such/folder/r.json"], "cannot write")],
)
def test_bad_options_leave_the_output_alone(tmp_path, options, message):
    assert_refused(tmp_path, MODEL, RULES, message, *options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with a file of each kind that a command reads."""
    monkeypatch.chdir(tmp_path)
    model = load(MODEL)
    for tensor in model.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    shutil.copy(RULES, "fold.rules")
    (tmp_path / "all.rules").write_text('import "fold.rules"\ntarget npu { Conv(_, _); BatchNormalization(*_) }')
    (tmp_path / "link.onnx").symlink_to("fold.rules")
    regraft("compile", "all.rules", "-o", "all.rgp")
    shutil.copy("m.onnx", "npu_0.onnx")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "apply m.onnx -r all.rules -o all.rules",
        "apply m.onnx -r all.rules -o fold.rules",
        "apply m.onnx -r all.rules -o link.onnx",
        "apply m.onnx -r all.rgp -o all.rgp",
        "apply m.onnx -r all.rules -o out.onnx --report all.rules",
        "optimize m.onnx -o m.onnx.data",
        "optimize m.onnx -o out.onnx --report m.onnx.data",
        "extract m.onnx --outputs mixed -o m.onnx.data",
        "partition m.onnx -r all.rules --target npu -o all.rules",
        "partition npu_0.onnx -r all.rules --target npu --split .",
        "compile all.rules -o all.rules",
        "compile all.rules -o m.onnx",
        "compile -o all.rules fold.rules",
    ],
)
def test_no_output_overwrites_a_file_of_another_kind(project, command):
    before = {path: path.read_bytes() for path in project.iterdir()}
    assert "would overwrite" in regraft(*command.split(), code=1).stderr
    assert {path: path.read_bytes() for path in project.iterdir()} == before


def test_an_output_of_any_name_replaces_an_empty_file_or_its_like(project):
    for name in ("plugin", "model", "report"):
        (project / name).touch()
    for _ in range(2):
        regraft("compile", "all.rules", "-o", "plugin")
        regraft("apply", MODEL, "-r", "plugin", "-o", "model", "--report", "report")
    assert json.loads((project / "report").read_text())["rewrites"] == 1
    assert "would overwrite" in regraft("optimize", MODEL, "-o", "same", "--report", "same", code=2).stderr


COMMANDS = [
    "optimize",
    "check",
    "compile",
    "apply",
    "match",
    "explain",
    "test",
    "verify",
    "compare",
    "partition",
    "extract",
    "show",
    "diff",
    "fmt",
    "lsp",
]


def test_every_command_has_examples():
    assert re.findall(r"^  ([a-z]+)  ", regraft("--help").stdout, re.M) == COMMANDS
    for command in COMMANDS:
        assert f"EXAMPLES:\n  regraft {command}" in regraft(command, "--help").stdout


def test_wrong_usage_says_where_to_look():
    assert "there is no command 'optimise'; did you mean 'optimize'?" in regraft("optimise", MODEL, code=2).stderr
    assert "Run 'regraft apply --help'" in regraft("apply", MODEL, code=2).stderr


def on_a_terminal(*arguments, **environment):
    """All that the command writes to a terminal."""
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    with subprocess.Popen([REGRAFT, *arguments], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # How a terminal ends.
            while block := os.read(screen, 4096):
                shown += block
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    "command",
    [
        "optimize m.onnx -o out.onnx",
        "compile all.rules -o all.rgp",
        "match m.onnx -r all.rgp",
        "explain m.onnx -r all.rgp --rule fold_batchnorm",
        "test fold.rules",
        "verify fold.rules --budget 2",
        "compare m.onnx m.onnx --runs 0",
        "partition m.onnx -r all.rgp --target npu",
        "extract m.onnx --outputs mixed -o out.onnx",
        "diff m.onnx m.onnx",
    ],
)
def test_progress_shows_only_on_a_terminal_and_leaves_no_trace(project, command):
    piped = regraft(*command.split())
    left, updates = re.subn(r"(\r\x1b\[K[^\r\n]+\.\.\.)+\r\x1b\[K", "", on_a_terminal(*command.split()))
    assert updates > 0
    assert (left, "") == (piped.stdout, piped.stderr)


def test_colour_shows_only_on_a_terminal(project):
    (project / "bad.rules").write_text("rule r { Reul(x) => x }")
    plain = regraft("check", "bad.rules", code=1).stderr
    coloured = on_a_terminal("check", "bad.rules")
    assert coloured != plain == re.sub(r"\x1b\[\d+m", "", coloured)
    assert on_a_terminal("check", "bad.rules", NO_COLOR="1") == plain
    assert on_a_terminal("check", "bad.rules", TERM="dumb") == plain


def test_a_name_cannot_drive_the_terminal(files):
    model = load(MODEL)
    model.graph.node[0].name = "\x1b[2J"
    assert "Conv '\\x1b[2J'" in regraft("match", *files(model, RULES.read_text())).stdout


@pytest.mark.parametrize("arguments", [[], ["nonsense"], ["apply", MODEL], ["match", MODEL, "-r", RULES, "-D", "x"]])
def test_wrong_usage_exits_2(arguments):
    assert regraft(*arguments, code=2).stderr


def test_check_fails_on_errors_and_with_strict_on_warnings(tmp_path):
    assert regraft("check", "--strict", RULES).stderr == ""
    (tmp_path / "w.rules").write_text("rule r { Add(x, unused) => x }")
    assert "warning" in regraft("check", tmp_path / "w.rules").stderr
    regraft("check", "--strict", tmp_path / "w.rules", code=1)
    (tmp_path / "e.rules").write_text("rule r { Reul(x) => x }\nrule s { Relu(x) => z }")
    assert regraft("check", tmp_path / "e.rules", code=1).stderr.count("error:") == 2


EXPLAINED = {
    "Neg(Relu(x)) => Neg(x)": ("Relu(x)", "'a' is also read by ReduceSum 'sum'"),
    "ReduceSum(x) => ReduceMean(x)": ("ReduceSum(x)", "keepdims is 0"),
    "ReduceSum(x, keepdims=1) => ReduceMean(x)": ("1", "keepdims is 0"),
    "Abs(x) where rank(x) == 2 => x": ("rank(x)", "rank unknown for 'u'"),
    "Relu(x) where dtype(x) == float and rank(x) == 2 => x": ("rank(x) == 2", "rank(x) is 1"),
    "Relu(x) => Gelu(x)": ("Gelu(x)", "Gelu needs opset 20, the model has 17"),
    "Neg(Sin(x)) => x": ("Sin(x)", "found Relu 'relu'"),
    "Neg(x: const) => x": ("x: const", "'a' is not constant"),
    "Neg(x) => Abs(x)": ("r", "lost to rule rival"),
    "a = Neg(x); b = Sin(x) => a = x; b = x": ("b = Sin(x)", "no node that goes with Neg 'neg'"),
}


@pytest.mark.parametrize("rule", EXPLAINED)
def test_explain_names_the_part_and_what_was_found(files, rule):
    model = parse(
        """g (float[3] x) => (float[3] y, float s, float[3] v) {
        [relu] a = Relu(x)  [neg] y = Neg(a)  [sum] s = ReduceSum<keepdims=0>(a)  u = t.U(x)  v = Abs(u) }""",
        opset=17,
        domains=', "t": 1',
    )
    rules = f"rule rival {{ Neg(x) => x * -1 }}\nrule r {{ {rule} }}"
    _, where, line, underline = regraft("explain", *files(model, rules), "--rule", "r").stdout.splitlines()[:4]
    part, found = EXPLAINED[rule]
    assert "test.rules:2:" in where
    assert line[underline.index("^") : underline.index("^") + underline.count("~") + 1] == part
    assert found in underline


def test_explain_at_one_node():
    arguments = ["explain", MODEL, "-r", RULES, "--rule"]
    assert "fires at 1 place" in regraft(*arguments, "fold_batchnorm", "--node", "conv").stdout
    assert "found Relu 'relu'" in regraft(*arguments, "fold_batchnorm", "--node", "features").stdout
    assert "did you mean 'conv'?" in regraft(*arguments, "fold_batchnorm", "--node", "cnov", code=1).stderr
    assert "did you mean 'fold_batchnorm'?" in regraft(*arguments, "fold_batchnorms", code=1).stderr
