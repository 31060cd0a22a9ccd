"""Odd and damaged models, mostly through `regraft apply` with a rule that never fires."""

import pickle
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from helpers import ROOT, assert_equivalent, load, operators, parse, regraft, rewrite_nothing, run
from onnx import TensorProto, helper, numpy_helper
from optimizing import optimize

CHAIN = "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { a = Neg(x) b = Mul(a, w) y = Abs(b) }"
UNKNOWN_FIELD = b"\xc2\x3e\x05later"


def through(model, folder, suffix=".onnx"):
    (folder / "in.onnx").write_bytes(model.SerializeToString())
    rewrite_nothing(folder / "in.onnx", folder / f"out{suffix}")
    return load(folder / f"out{suffix}")


def refusal(path, contents, output="out.onnx"):
    """The message for a file with these contents. An earlier output must survive it."""
    path.write_bytes(contents if isinstance(contents, bytes) else contents.SerializeToString())
    path.with_name(output).write_text("earlier")
    message = rewrite_nothing(path, path.with_name(output), code=1).stderr
    assert path.with_name(output).read_text() == "earlier"
    return message


def annotated():
    """Every message has a doc string, metadata and a field from the future, where it can."""
    model = parse(
        """g (float[N, ?] x, bool c) => (float[N, ?] y) <float w = {2}, float[7] stale, float[N, ?] a> {
          a = local.F <k = 2> (x)
          y = If(c) <then_branch = t () => (float[N, ?] r) { r = Mul(a, w) },
                     else_branch = e () => (float[N, ?] r) { k = Constant <value = float {3}> () r = Mul(a, k) }>
        }
        <domain: "local", opset_import: ["": 18]>
        F <k, slope: float = 0.5> (float[] v) => (u) { u = LeakyRelu <alpha: float = @slope> (v) }""",
        domains=', "local": 1',
    )

    def annotate(message):
        for field, value in message.ListFields():
            if field.message_type:
                for inner in value if field.is_repeated else [value]:
                    annotate(inner)
        if hasattr(message, "doc_string"):
            message.doc_string = "döc"
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key="k", value="v")
        message.MergeFromString(UNKNOWN_FIELD)

    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    model.graph.quantization_annotation.add(tensor_name="a").quant_parameter_tensor_names.add(key="SCALE", value="w")
    annotate(model)
    return model


def spelled_out():
    model = parse(CHAIN)
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    model.graph.node[0].name = model.graph.node[1].name = "名前"
    model.graph.node[2].name = model.graph.node[2].overload = model.graph.name = model.doc_string = ""
    model.graph.node[2].ClearField("domain")
    model.graph.initializer[0].data_location = TensorProto.DEFAULT
    return model


def old():
    model = parse("g (float[2] x, float[2] w = {1, 2}) => (float[2] y) <float k = {2}> { y = Sum(x, w, k) }", opset=7)
    model.ir_version = 3
    return model


def future():
    model = parse(CHAIN, opset=99)
    model.ir_version = 42
    model.graph.initializer.add(name="odd", data_type=77, dims=[3], raw_data=b"ab")
    model.graph.initializer.add(name="odder", data_type=78, dims=[3], int32_data=[1])
    return model


def other_domains():
    return parse(
        """g (float[2] x, optional(seq(float[2])) o, map(int64, string) m) => (float[2] y, seq(float[2]) s) {
          a = ai.onnx.ml.Scaler <offset = [1.0], scale = [2.0]> (x)
          y, "" = com.microsoft.Odd <kind = seq(float[2]), none: ints = []> (a, "", x)
          s = OptionalGetElement(o)
        }""",
        domains=', "ai.onnx.ml": 3, "com.microsoft": 1',
    )


def sparse():
    model = parse("g (float[4] x) => (float[4] y) { a = Add(x, w) y = Add(a, k) }")
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [5])
    tensor = helper.make_sparse_tensor(values, helper.make_tensor("", TensorProto.INT64, [1], [2]), [4])
    model.graph.sparse_initializer.append(tensor)
    model.graph.node.insert(0, helper.make_node("Constant", [], ["k"], sparse_value=tensor))
    return model


def every_element_type(raw):
    model = parse(CHAIN, opset=25)
    for dtype in set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}:
        for shape in ([], [0, 2], [5]):
            array = np.ones(shape).astype(helper.tensor_dtype_to_np_dtype(dtype))
            name = f"t{dtype}_{len(shape)}"
            tensor = (
                numpy_helper.from_array(array, name) if raw else helper.make_tensor(name, dtype, shape, array.ravel())
            )
            model.graph.initializer.append(tensor)
    model.graph.initializer.append(helper.make_tensor("s", TensorProto.STRING, [2], [b"", 'é"\\\n#'.encode()]))
    return model


ODD = [annotated, spelled_out, old, future, other_domains, sparse]


@pytest.mark.parametrize("model", [make() for make in ODD] + [every_element_type(raw) for raw in (False, True)])
def test_an_odd_model_comes_out_as_it_went_in(model, tmp_path):
    assert through(model, tmp_path).SerializeToString() == model.SerializeToString()


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "cases").glob("*.onnxtxt")), ids=lambda path: path.stem)
def test_a_trap_model_comes_out_as_it_went_in(path, tmp_path):
    rewrite_nothing(path, tmp_path / "out.onnx")
    assert load(tmp_path / "out.onnx") == load(path)


@pytest.mark.parametrize("opset", range(7, onnx.defs.onnx_opset_version() + 1))
def test_every_opset_is_rewritten_under_either_name_of_its_domain(opset):
    model = parse("g (float[2] x) => (float[2] y) { a = Neg(x) b = Neg(a) y = Abs(b) }", opset)
    model.opset_import[0].domain = model.graph.node[opset % 3].domain = "ai.onnx"
    for node in model.graph.node:
        node.name = "名前"
    [node] = optimize(model)[0].graph.node
    assert (node.op_type, node.input, node.output) == ("Abs", ["x"], ["y"])


@pytest.mark.parametrize(
    "body",
    [
        "s = SequenceConstruct(b, x) t = SequenceErase(s) y = ConcatFromSequence <axis = 0> (t)",
        "o = Optional(b) y = OptionalGetElement(o)",
        "s = Cast <to = 8> (b) y = Cast <to = 1> (s)",
        'w = Constant <value = string[2] {"1", "-2"}> () c = Cast <to = 1> (w) y = Mul(b, c)',
        "w = Constant <value = float[0] {}> () y = Concat <axis = 0> (w, b)",
        "w = Constant <value = bfloat16[2] {16256, 49184}> () c = Cast <to = 1> (w) y = Mul(b, c)",
        "w = Constant <value = float8e4m3fn[2] {56, 194}> () c = Cast <to = 1> (w) y = Mul(b, c)",
        "w = Constant <value = int4[2] {227}> () s = Constant <value = float {2}> ()"
        " c = DequantizeLinear(w, s) y = Mul(b, c)",
        "y = ai.onnx.ml.Scaler <offset = [1.0], scale = [2.0]> (b)",
        "y = com.microsoft.Gelu(b)",
    ],
)
def test_a_rewrite_beside_something_odd_keeps_the_result(body):
    graph = f"g (float[2] x) => (float[2] y) {{ a = Neg(x) b = Neg(a) {body} }}"
    before = parse(graph, 21, ', "ai.onnx.ml": 3, "com.microsoft": 1')
    after, _ = optimize(before)
    assert "Neg" not in operators(after)
    assert_equivalent(before, after)


def test_a_sparse_weight_outlives_a_rewrite_of_its_reader():
    before = sparse()
    before.graph.node[1].input[0] = "n"
    before.graph.node.insert(0, helper.make_node("Neg", ["x"], ["n"]))
    after, fired = optimize(before)
    assert "add_negated" in fired
    feeds = [{"x": np.arange(4, dtype=np.float32)}]
    np.testing.assert_array_equal(run(after, feeds), [[0, -1, 8, -3]])


def test_unsorted_nodes_are_sorted_and_otherwise_stay_in_order(tmp_path):
    model = parse("""g (float[2] x, bool c) => (float[2] y, float[2] z) {
      p = Sin(x)
      y = If(c) <then_branch = t () => (float[2] r) { r = Abs(q) q = Neg(b) },
                 else_branch = e () => (float[2] r) { r = Abs(p) }>
      z = Cos(x)
      b = Neg(a)
      a = Exp(x)
    }""")
    result = through(model, tmp_path)
    assert [node.output[0] for node in result.graph.node] == list("pabyz")
    assert [node.output[0] for node in result.graph.node[3].attribute[0].g.node] == list("qr")
    onnx.checker.check_model(result, full_check=True)


def test_text_gives_back_every_bit_and_name(tmp_path):
    model = every_element_type(raw=True)
    for dtype in (np.float32, np.float64, np.float16, ml_dtypes.bfloat16):
        limits = ml_dtypes.finfo(dtype)
        edges = [limits.max, limits.smallest_subnormal, limits.tiny, -0.0, 1 / 3, 1e4, np.inf, -np.inf, np.nan]
        model.graph.initializer.append(numpy_helper.from_array(np.array(edges, dtype), np.dtype(dtype).name))
    for name in ("float", "seq", "0", 'a "b"\\', "/é::x.1"):
        model.graph.node.append(helper.make_node("Elu", ["x"], [name], name=name, domain="", alpha=1e-7))
        model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [name]))
    result = through(model, tmp_path, ".onnxtxt")

    def contents(tensor):
        array = numpy_helper.to_array(tensor)
        return tensor.name, array.dtype, array.shape, array.tolist() if array.dtype == object else array.tobytes()

    assert list(map(contents, result.graph.initializer)) == list(map(contents, model.graph.initializer))
    assert (result.graph.node, result.graph.output) == (model.graph.node, model.graph.output)


@pytest.mark.parametrize(("make", "cause"), [(annotated, "no form for model."), (sparse, "sparse_value")])
def test_text_output_is_refused_if_it_would_lose_something(make, cause, tmp_path):
    assert cause in refusal(tmp_path / "in.onnx", make(), "out.onnxtxt")


def test_text_as_windows_saves_it(tmp_path):
    text = f'\ufeff# née\r\n<ir_version: 10,\r\n\topset_import: ["": 18]>\r\n{CHAIN}'
    (tmp_path / "a b.ONNXTXT").write_bytes(text.encode())
    rewrite_nothing(tmp_path / "a b.ONNXTXT", tmp_path / "out.onnx")
    assert load(tmp_path / "out.onnx") == parse(CHAIN)


def test_paths_may_hold_spaces_and_accents(tmp_path):
    folder = tmp_path / "my modèls"
    folder.mkdir()
    onnx.save(parse(CHAIN), folder / "a b.onnx")
    (folder / "some rules.rules").write_text('import "more règles.rules"', encoding="utf-8")
    (folder / "more règles.rules").write_text("rule r { Neg(x) => x * -1 }")
    regraft("apply", folder / "a b.onnx", "-r", folder / "some rules.rules", "-o", folder / "c d.onnx")
    assert operators(load(folder / "c d.onnx")) == {"Mul": 2, "Abs": 1}


@pytest.mark.parametrize(
    ("graph", "place", "cause"),
    [
        ("g (float x) => (float y) { y = Neg(x }", "2:38", "Expected character )"),
        ("g (float x) => (float y) { y = Neg(z) }", "2:36", "'z', which is undefined"),
        ("g (float x) => (float y) { z = Neg(x) }", "2:23", "'y' of 'g' is undefined"),
        ("g (float x) => (float y) { y = Neg(x) y = Abs(x) }", "2:39", "'y' is defined twice"),
        ("g (float x) => (float y) { y = Neg(a) a = Abs(y) }", "2:28", "cycle"),
        ("g () => (float[3] w) <float[3] w = {1, 2}> {}", "2:32", "shorter than its shape"),
        ("g () => (int64 w) <int64 w = {99999999999999999999}> {}", "2:50", "out of range"),
        ("g () => (float y) { y = a.B <list = [float {1}]> () }", "2:30", "parser drops"),
        ("g (" + "seq(" * 100_000, "2:803", "nested more than 200 deep"),
    ],
    ids=range(9),
)
def test_a_fault_in_text_has_its_place(graph, place, cause, tmp_path):
    message = refusal(tmp_path / "m.onnxtxt", f'<ir_version: 10, opset_import: ["": 18]>\n{graph}'.encode())
    assert message.startswith(f"{tmp_path}/m.onnxtxt:{place}: error:")
    assert cause in message


def with_tensor(**fields):
    model = parse(CHAIN)
    model.graph.initializer.add(name="t", **fields)
    return model


def nested(depth):
    """Protobuf itself would not write this."""

    def field(number, contents):
        return onnx.TensorProto(raw_data=contents).SerializeToString().replace(b"\x4a", bytes([number << 3 | 2]), 1)

    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    return b"\x08\x0a" + field(7, graph) + field(8, b"\x10\x12")


FUNCTION = '<domain: "f", opset_import: ["f": 1]> {} (a) => (b) {{ b = f.{}(a) }}'
FAULTS = {
    "is empty": b"",
    "is truncated or damaged": parse(CHAIN).SerializeToString()[:40],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n",
    "PyTorch checkpoint": pickle.dumps({"weight": [1.0]}, protocol=2),
    "safetensors": b'\x02\0\0\0\0\0\0\0{"a"',
    "web page": b"<!DOCTYPE html><html>",
    "name it *.onnxtxt": b'<ir_version: 10, opset_import: ["": 18]> g () => () {}',
    "not an ONNX model": bytes(range(255, 0, -1)),
    "cycle: the Neg that makes 'y'": parse("g (float x) => (float y) { y = Neg(a) a = Abs(y) }"),
    "cycle: the If that makes 'y'": parse("g (bool c) => (y) { y = If(c) <then_branch = t () => (r) { r = Neg(y) }> }"),
    "reads 'q', which is undefined": parse("g (float x) => (float y) { y = Neg(q) }"),
    "'x' is defined twice": parse("g (float x) => (float x) { x = Neg(x) }"),
    "attribute 'alpha' twice": parse("g (float x) => (float y) { y = Elu <alpha = 1.0, alpha = 2.0> (x) }"),
    "calls itself": parse(CHAIN + FUNCTION.format("A", "B") + FUNCTION.format("B", "A")),
    "f.A is defined twice": parse(CHAIN + FUNCTION.format("A", "B") * 2),
    "two versions, 18 and 11": parse(CHAIN, domains=', "ai.onnx": 11'),
    "holds 4 bytes and needs 12": with_tensor(data_type=TensorProto.FLOAT, dims=[3], raw_data=b"1234"),
    "holds 1 numbers and needs 1000000000000": with_tensor(data_type=TensorProto.INT8, dims=[10**12], int32_data=[1]),
    "too many elements": with_tensor(data_type=TensorProto.FLOAT, dims=[2**40, 2**40]),
    "nested more than 100 deep": nested(2000),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_damaged_model_is_refused_with_the_cause(cause, tmp_path):
    message = refusal(tmp_path / "bad.onnx", FAULTS[cause])
    assert cause in message
    assert "bad.onnx" in message


def test_a_zipped_checkpoint_is_recognised(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
    assert "PyTorch checkpoint" in rewrite_nothing(tmp_path / "model.pt", tmp_path / "out.onnx", code=1).stderr


def test_graphs_may_be_nested_up_to_the_limit(tmp_path):
    (tmp_path / "in.onnx").write_bytes(nested(100))
    rewrite_nothing(tmp_path / "in.onnx", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == nested(100)
