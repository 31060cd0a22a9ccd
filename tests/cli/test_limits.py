"""Input far larger or deeper than usual."""

import resource

import onnx
import pytest
from helpers import REGRAFT, load, operators, parse, regraft

LENGTH = 30_000
RULES = "rule twice { Neg(Neg(x)) => x }\ntarget device { Neg(_); Sin(_) }\n"


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


@pytest.fixture(scope="module")
def on_chain(tmp_path_factory):
    """Runs a command beside a long chain, with a stack too small for even one call for each node."""
    folder = tmp_path_factory.mktemp("chain")
    nodes = [f"v{i + 1} = {('Neg', 'Neg', 'Sin')[i % 3]}(v{i})" for i in range(LENGTH)]
    for name, order in [("chain.onnx", nodes), ("reversed.onnx", nodes[::-1])]:
        onnx.save(parse(f"g (float[2] v0) => (float[2] v{LENGTH}) {{ {' '.join(order)} }}"), folder / name)
    (folder / "a.rules").write_text(RULES)

    def run(command):
        return regraft(*command.split(), cwd=folder, preexec_fn=limit(resource.RLIMIT_STACK, 16 * LENGTH)).stdout

    run.folder = folder
    return run


@pytest.mark.parametrize(
    ("command", "output", "remaining"),
    [
        ("apply chain.onnx -r a.rules", "out.onnxtxt", {"Sin": LENGTH // 3}),
        ("optimize reversed.onnx", "out.onnx", {"Sin": LENGTH // 3}),
        ("extract chain.onnx --inputs v3", "out.onnx", {"Neg": 2 * LENGTH // 3 - 2, "Sin": LENGTH // 3 - 1}),
        ("partition chain.onnx -r a.rules --target device", "out.onnx", {"device_0": 1}),
    ],
)
def test_a_long_chain_is_rewritten(on_chain, command, output, remaining):
    on_chain(f"{command} -o {output}")
    assert operators(load(on_chain.folder / output)) == remaining


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("match chain.onnx -r a.rules", f"{LENGTH // 3} matches"),
        ("explain chain.onnx -r a.rules --rule twice", f"fires at {LENGTH // 3} places"),
        ("show chain.onnx -r a.rules", f"{LENGTH} -> {LENGTH // 3}"),
        ("diff chain.onnx reversed.onnx", str(LENGTH)),
    ],
)
def test_a_long_chain_is_described(on_chain, command, words):
    assert words in on_chain(command)


def test_deep_brackets_are_refused_quickly_in_little_memory(tmp_path):
    (tmp_path / "a.rules").write_text("rule r { Relu(x) => " + "(" * 100_000 + "x" + ")" * 100_000 + " }")
    is_sanitized = b"__asan_init" in REGRAFT.read_bytes()  # Such a build reserves terabytes of addresses.
    cap = None if is_sanitized else limit(resource.RLIMIT_AS, 1 << 30)
    message = regraft("check", "a.rules", code=1, cwd=tmp_path, preexec_fn=cap, timeout=5).stderr
    assert message.startswith("a.rules:1:") and "nested more than 100 deep" in message
