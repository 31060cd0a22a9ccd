"""`optimize --opset`. The result must compute what the original does, or what ONNX's converter makes of it."""

import numpy as np
import onnx
import onnx.version_converter
import pytest
from helpers import assert_equivalent, operators, parse, random_inputs, run
from optimizing import only_passes, optimize, refusal

PASSES = only_passes()
IMAGE = "float[N,4,5,6] x"
NORM = "<float[4] k = {1, 2, 3, 4}>"


def model_of(body, opset, rank=4, inputs=IMAGE, weights="", more=""):
    return parse(f"g ({inputs}) => (float[{','.join('?' * rank)}] y{more}) {weights} {{ {body} }}", opset)


def convert(before, opset):
    after, _ = optimize(before, PASSES, f"--opset={opset}")
    assert after.opset_import[0].version == opset
    return after


CASES = [
    (model_of("y = Upsample <scales = [1.0, 1.0, 2.5, 2.0]> (x)", 7), [9, 10, 11, 13]),
    (model_of('y = Upsample <mode = "linear"> (x, s)', 9, weights="<float[4] s = {1, 1, 2, 1.5}>"), [10, 12]),
    (model_of('y = Resize <mode = "linear"> (x, s)', 10, weights="<float[4] s = {1, 1, 0.7, 1.5}>"), [11]),
    (model_of("y = Resize(x, s)", 10, weights="<float[4] s = {1, 1, 2.5, 1.5}>"), [11]),
    (model_of("y = Resize(x, s)", 10, weights="<float[4] s = {1, 1, 0.7, 0.6}>"), [11]),
    (model_of("y = Resize(x, s)", 10, weights="<float[4] s = {1, 1, 0.7, 1.5}>"), [11]),
    (model_of("y = Slice <starts = [1], ends = [-1], axes = [2]> (x)", 9), [10]),
    (model_of("y = Slice <starts = [1, 1], ends = [9, 3]> (x)", 9), [10]),
    (model_of("y, i = TopK <k = 2, axis = 1> (x)", 9, more=", int64[?,?,?,?] i"), [10, 11]),
    (model_of("y = Pad <pads = [0, 0, 1, 0, 0, 0, 2, 1], value = 1.5> (x)", 10), [11]),
    (model_of('y = Pad <pads = [0, 0, 1, 0, 0, 0, 2, 1], mode = "reflect"> (x)', 10), [11]),
    (model_of("y = Clip <max = 0.5> (x)", 10), [11]),
    (parse("g (float16[N] x) => (float16[N] y) { y = Clip <min = 0.0, max = 3e38> (x) }", 10), [11]),
    (model_of("y = Dropout <ratio = 0.3> (x)", 10), [12]),
    (model_of("y, m = Dropout <ratio = 0.3> (x)", 10), [12]),
    (model_of("y, m = Dropout(x)", 9), [10]),
    (model_of("y = Scatter(x, i, u)", 10, 1, "float[4] x", "<int64[2] i = {3, 1}, float[2] u = {7, 8}>"), [11]),
    (model_of("u = Unsqueeze <axes = [0, -1]> (x)  y = Squeeze <axes = [0]> (u)", 11, 5), [13]),
    (model_of("a, b = Split <axis = 1, split = [1, 3]> (x)  y = Mul(a, b)", 11), [13, 18]),
    (model_of("a, b = Split <axis = 1> (x)  y = Sub(a, b)", 11), [13, 18]),
    (model_of("a, b = Split <axis = 1> (x)  y = Sub(a, b)", 13), [18]),
    (model_of("a, b = Split(x)  y = Sub(a, b)", 13, 1, "float[0] x"), [18]),
    (model_of("a = ReduceSum <axes = [1]> (x)  b = ReduceMax(x)  y = Add(a, b)", 11), [13, 18]),
    (model_of("y = ReduceMean <axes = [-1, 1], keepdims = 0> (x)", 13, 2), [18]),
    (model_of("y = Softmax(x)", 11), [13]),
    (model_of("y = LogSoftmax <axis = 3> (x)", 11), [13]),
    (model_of("y = Hardmax <axis = -2> (x)", 11), [13]),
    (model_of("y = BatchNormalization <spatial = 1> (x, k, k, k, k)", 7, weights=NORM), [9]),
    (model_of("y, a, b, c, d = BatchNormalization(x, k, k, k, k)", 13, weights=NORM), [14]),
    (model_of('y = GridSample <mode = "bicubic"> (x, g)', 16, inputs=f"{IMAGE}, float[N,2,2,2] g"), [20]),
    (model_of("y = GridSample <align_corners = 1> (x, g)", 16, inputs=f"{IMAGE}, float[N,2,2,2] g"), [20]),
    (model_of("y = DFT(x)", 17, inputs="float[N,4,6,1] x"), [20]),
    (model_of("y = GroupNormalization <num_groups = 2> (x, k, k)", 18, weights="<float[2] k = {2, 3}>"), []),
]


@pytest.mark.parametrize(("before", "opset"), [(model, opset) for model, steps in CASES for opset in [*steps, 21]])
def test_a_changed_operator_keeps_its_meaning(before, opset):
    assert_equivalent(before, convert(before, opset))


@pytest.mark.parametrize(("op", "opset", "scales"), [("Upsample", 9, [1, 1, 2, 1.5]), ("Resize", 10, [1, 1, 0.7, 1.5])])
def test_scales_may_be_computed(op, opset, scales):
    before = model_of(f"y = {op}(x, s)", opset, inputs=f"{IMAGE}, float[4] s")
    assert_equivalent(before, convert(before, 13), [{**random_inputs(before, 2), "s": np.float32(scales)}])


def test_roi_align_keeps_its_coordinates():
    before = model_of(
        "y = RoiAlign <output_height = 2, output_width = 2> (x, r, i)",
        10,
        weights="<float[1,4] r = {0.5, 1, 4, 3.5}, int64[1] i = {1}>",
    )
    assert_equivalent(before, convert(before, 16))


@pytest.mark.parametrize(
    ("body", "rank", "weights"),
    [
        ("y = Mul <broadcast = 1> (x, k)", 4, "<float[6] k = {1, 2, 3, 4, 5, 6}>"),
        ("y = BatchNormalization <is_test = 1> (x, k, k, k, k)", 4, NORM),
        ("y = Dropout <is_test = 1> (x)", 4, ""),
    ],
)
def test_opsets_that_no_runtime_has_agree_with_the_onnx_converter(body, rank, weights):
    before = model_of(body, 6, rank, "float[2,4,5,6] x", weights)
    feeds = [random_inputs(before, 2)]
    expected = run(onnx.version_converter.convert_version(before, 13), feeds)
    np.testing.assert_allclose(run(convert(before, 13), feeds), expected, rtol=1e-5)


@pytest.mark.parametrize("body", ["y = Add <broadcast = 1, axis = 1> (x, k)", "y = PRelu(x, k)"])
def test_an_operand_for_the_channels_is_lined_up(body):
    now = model_of(body.replace("<broadcast = 1, axis = 1>", ""), 13, weights="<float[4,1,1] k = {1, 2, 3, 4}>")
    assert_equivalent(now, convert(model_of(body, 6, weights=NORM), 13))


def test_nested_graphs_and_functions_that_stay_are_converted():
    before = parse(
        """g (float[N,3] x, bool c) => (float[N,1] y) {
          y = If(c) <then_branch = t () => (float[N,1] a) { a = ReduceMax <axes = [1]> (x) },
                     else_branch = e () => (float[N,1] b) { b = local.F(x) }> }
        <domain: "local", opset_import: ["": 13]> F (v) => (r) { r = ReduceMin <axes = [1]> (v) }""",
        13,
        ', "local": 1',
    )
    after, fired = optimize(before, PASSES, "--opset=18", "--skip=inline_functions")
    assert fired["upgrade_opset"] == 2
    assert_equivalent(before, after, [{**random_inputs(before, 2), "c": np.array(c)} for c in (True, False)])


def test_quantised_weights_are_converted_and_not_folded():
    before = model_of(
        "d = DequantizeLinear(q, s)  u = Unsqueeze <axes = [1, 2]> (d)  y = Add(x, u)",
        11,
        weights="<int8[4] q = {1, 2, 3, 4}, float s = {0.5}>",
    )
    after = convert(before, 18)
    assert operators(after) == operators(before)
    assert_equivalent(before, after)


def test_names_and_metadata_stay():
    before = model_of("y = ReduceMean <axes = [1]> (x)", 13)
    before.graph.node[0].name = "pool"
    before.graph.node[0].metadata_props.add(key="module", value="head")
    before.metadata_props.add(key="author", value="me")
    after = convert(before, 23)
    assert (after.ir_version, after.metadata_props) == (11, before.metadata_props)
    assert (after.graph.node[0].name, after.graph.node[0].metadata_props) == (
        "pool",
        before.graph.node[0].metadata_props,
    )


def test_the_weights_of_an_old_file_do_not_become_inputs():
    before = model_of("y = Mul(x, k)", 8, inputs=f"{IMAGE}, float k", weights="<float k = {2}>")
    before.ir_version = 3
    after = convert(before, 13)
    assert (after.ir_version, [value.name for value in after.graph.input]) == (7, ["x"])
    assert_equivalent(before, after)


@pytest.mark.parametrize(
    ("before", "opset", "message"),
    [
        (model_of("y = Relu(x)", 18), 13, "converting to an older one is not supported"),
        (model_of("y = Relu(x)", 18), 99, "this release knows the opsets 1 to"),
        (
            model_of("y = Dropout(x)", 6),
            13,
            "the Dropout that makes 'y' from opset 6 to 13: the operator changed in opset 7",
        ),
        (model_of("d, y = Dropout(x)", 9), 12, "changed in opset 10"),
        (model_of("d, y = Dropout(x)", 10), 12, "changed in opset 12"),
        (parse("g () => (float[1] y, bool[1] m) <float[1] c = {1}> { y, m = Dropout(c) }", 10), 12, "in opset 12"),
        (model_of("y = BatchNormalization <spatial = 0> (x, k, k, k, k)", 7, weights=NORM), 13, "changed in opset 9"),
        (
            model_of("n, a, b, c, d = BatchNormalization(x, k, k, k, k)  y = Neg(c)", 13, 1, weights=NORM),
            15,
            "changed in opset 14",
        ),
        (
            model_of(
                'y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn"> (x, k, k)', 11, weights=NORM
            ),
            13,
            "changed in opset 13",
        ),
    ],
)
def test_what_cannot_be_converted_is_refused(before, opset, message):
    assert message in refusal(before, f"--opset={opset}")


@pytest.mark.parametrize("opset", [13, 14])
def test_an_upgraded_softmax_keeps_an_empty_shape(opset):
    before = parse("g (float[A,B,C] x) => (float[A,B,C] y) { y = Softmax <axis = 1> (x) }", 11)
    feeds = [{"x": np.ones(shape, np.float32).cumsum(2)} for shape in [(2, 3, 4), (2, 3, 0), (0, 3, 4), (0, 0, 0)]]
    assert_equivalent(before, optimize(before, f"--opset={opset}")[0], feeds)
