"""What the engine keeps true for every rule."""

import onnx
import pytest
from helpers import ROOT, assert_equivalent, load, operators, parse

CASES = sorted((ROOT / "tests" / "cases").glob("*.onnxtxt"))
FOLD = (ROOT / "examples" / "fold_batchnorm.rules").read_text()
IDENTITY = "rule identity { Identity(x) => x }\n"
NEGATIONS = "rule negations { Neg(Neg(x)) => x }\n"
ACME = 'domain acme = "com.acme" version 1\n'


def case(name):
    return load(ROOT / "tests" / "cases" / f"{name}.onnxtxt")


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_sound_rules_keep_every_trap_right(apply, path):
    rules = "rule one { Mul(x, 1) => x }\nrule zero { Add(x, 0) => x }\nrule dropout { y, *_ = Dropout(x) => x }"
    assert_equivalent(load(path), apply(load(path), FOLD + IDENTITY + rules)[0])


def test_outputs_keep_their_names(apply):
    model = case("interface_names_survive")
    result, fired = apply(model, IDENTITY + "rule no_turn { Transpose(x, perm=[0, 1]) => x }")
    assert fired == {"identity": 1, "no_turn": 1}
    nodes = [(node.op_type, *node.output) for node in result.graph.node]
    assert nodes == [("Identity", "echo"), ("Relu", "left"), ("Identity", "right")]
    assert_equivalent(model, result)


def test_an_output_can_become_a_constant(apply):
    model = parse("g (float[2,3] x) => (int64[2] y) { y = Shape(x) }")
    result, _ = apply(model, "rule r { Shape(x) => shape(x) }")
    assert not result.graph.node
    assert_equivalent(model, result)


def test_a_value_that_a_branch_reads_is_read(apply):
    model = parse("""g (float[3] x, bool c) => (float[3] y, float[3] z) {
      a = Neg(x)  z = Neg(a)
      y = If(c) <then_branch = t () => (float[3] r) { r = Neg(a) },
                 else_branch = e () => (float[3] r) { n = Neg(x)  r = Neg(n) }> }""")
    result, fired = apply(model, NEGATIONS)
    assert fired == {"negations": 1}  # Only inside the else branch, whose output then needs an Identity.
    assert operators(result) == {"Neg": 3, "If": 1, "Identity": 1}
    assert_equivalent(model, result)


def test_rules_run_in_functions_where_references_are_unknown(apply):
    model = parse(
        """g (float[3] x) => (float[3] y) { y = local.F<slope=0.5>(x) }
        <domain: "local", opset_import: ["": 18]>
        F<slope>(v) => (r) { a = Neg(v)  b = Neg(a)  c = Abs(b)  r = LeakyRelu<alpha: float = @slope>(b) }""",
        domains=', "local": 1',
    )
    result, fired = apply(model, NEGATIONS + "rule leak { LeakyRelu(x) => Relu(x) }")
    assert fired == {"negations": 1}
    assert [node.op_type for node in result.functions[0].node] == ["Abs", "LeakyRelu"]  # Abs was unused before.
    assert_equivalent(model, result)


def test_shared_weights_are_not_edited_and_unused_ones_go(apply):
    model = case("weights_two_convs_two_norms")
    result, fired = apply(model, FOLD)
    assert fired == {"fold_batchnorm": 2}
    assert len(result.graph.initializer) == 4
    assert not {tensor.name for tensor in result.graph.initializer} & {t.name for t in model.graph.initializer}
    assert_equivalent(model, result)


def test_new_names_are_fresh_in_every_scope(apply):
    model = parse("""g (float[3] x, bool c) => (float[3] y) {
      a = Neg(x)
      y = If(c) <then_branch = t () => (float[3] a__1) { a__1 = Abs(a) },
                 else_branch = e () => (float[3] Mul__3) { Mul__3 = Sin(a) }> }""")
    assert_equivalent(model, apply(model, "rule r { Neg(x) => x * 2 * -0.5 }")[0])


def test_a_custom_operator_does_not_blind_later_rules(apply):
    model = parse("g (float[N,3] x) => (float[N,3] y) { a = Relu(x)  b = Sin(a)  y = Neg(b) }")
    first, second = ACME + "rule fuse { Relu(x) => acme.Relu(x) }\n", "rule later { Neg(x: float[_, 3]) => x * -1 }"
    assert apply(model, first + second)[1] == {"fuse": 1, "later": 1}
    assert apply(apply(model, first)[0], second)[1] == {"later": 1}


def test_stale_value_info_is_not_believed(apply):
    model = parse("g (float[2,3] x) => (float[2,3] y) <float[3] a> { a = Sin(x)  y = Neg(a) }")
    assert apply(model, "rule r { Neg(x: [3]) => x * -1 }")[1] == {}
    assert apply(model, "rule r { Neg(x: [2, 3]) => x * -1 }")[1] == {"r": 1}


def test_new_nodes_inherit_metadata_and_one_of_them_the_name(apply):
    model = parse('g (float[3] x) => (float[3] y) { ["act"] y = Softsign(x) }')
    model.graph.node[0].doc_string = "documented"
    onnx.helper.set_metadata_props(model.graph.node[0], {"layer": "head"})
    result, _ = apply(model, 'rule r { y = Softsign(x) where metadata(y, "layer") == "head" => x / (1 + Abs(x)) }')
    assert [(n.doc_string, n.metadata_props[0].value) for n in result.graph.node] == [("documented", "head")] * 3
    assert len({node.name for node in result.graph.node}) == 3
    assert result.graph.node[-1].name == "act"


def test_a_newer_opset_passes_through(apply):
    model = parse("g (float[3] x) => (float[3] y) { a = Neg(x)  b = Neg(a)  y = Abs(b) }", opset=99)
    assert apply(model, NEGATIONS) == (model, {})


def test_a_rewrite_that_makes_a_constant_is_seen_far_away(apply):
    model = parse("g (float[3] x) => (float[3] y) { a = Sub(x, x) b = Cos(a) c = Exp(b) d = Sqrt(c) y = Div(x, d) }")
    rules = "rule divide { Div(x, c: const) => x * (1 / c) }\nrule zero { Sub(x, x) => tensor(0, dtype(x), shape(x)) }"
    result, _ = apply(model, rules)
    assert operators(result) == {"Mul": 1}
    assert_equivalent(model, result)
