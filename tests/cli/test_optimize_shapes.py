"""Shape arithmetic, without the standard rules. Every model also runs on empty tensors, if the original can."""

import itertools
import random

import numpy as np
import onnx
import pytest
from helpers import assert_equivalent, operators, parse, run
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException
from optimizing import only_passes, optimize

PASSES = only_passes()


def feeds_that_run(model):
    for b, s in [(2, 3), (4, 1), (0, 3), (2, 0), (0, 0)]:
        feed = {"x": np.arange(b * s * 6, dtype=np.float32).reshape(b, s, 6)}
        try:
            run(model, [feed])
        except (Fail, InvalidArgument, RuntimeException):
            continue
        yield feed


def build(body, rank, opset=18):
    """`body` makes y from x[B,S,6], and may read the lists b, s and bs (their product), and k1, k2, ... and rest."""
    numbers = ", ".join(f"int64[1] k{n} = {{{n}}}" for n in range(7))
    return parse(
        f"""g (float[B,S,6] x) => (float[{",".join("?" * rank)}] y) <{numbers}, int64[1] rest = {{-1}}> {{
          dims = Shape(x)  b = Gather(dims, k0)  s = Gather(dims, k1)  bs = Mul(b, s)  {body} }}""",
        opset,
    )


def check(body, rank, opset=18):
    before = build(body, rank, opset)
    after, _ = optimize(before, PASSES)
    feeds = list(feeds_that_run(before))
    assert feeds
    assert_equivalent(before, after, feeds)
    return after


def constant_input(model, op, slot=1):
    name = [node for node in model.graph.node if node.op_type == op][-1].input[slot]
    found = [onnx.numpy_helper.to_array(tensor).tolist() for tensor in model.graph.initializer if tensor.name == name]
    return found[0] if found else None


@pytest.mark.parametrize("allowzero", [0, 1])
@pytest.mark.parametrize(
    ("parts", "target"),
    [
        ("b, s, k2, k3", [0, 0, 2, 3]),
        ("b, s, rest, k3", [0, 0, 2, 3]),
        ("bs, k6", [-1, 6]),
        ("b, rest", [0, -1]),
        ("b, k2, s, k3", None),  # [0, 2, -1, 3] would fail on an empty batch.
        ("s, b, k6", None),
    ],
)
def test_reshape_targets(parts, target, allowzero):
    after = check(
        f"t = Concat <axis = 0> ({parts})  y = Reshape <allowzero = {allowzero}> (x, t)", parts.count(",") + 1
    )
    assert constant_input(after, "Reshape") == target


def test_a_minus_one_moves_to_the_size_that_is_not_known():
    after = check("t = Concat <axis = 0> (b, k2, s, rest)  y = Reshape <allowzero = 1> (x, t)", 4)
    assert constant_input(after, "Reshape") == [0, 2, -1, 3]


@pytest.mark.parametrize("operation", ["Shape(back)", "Shape <start = 1> (back)"])
def test_two_empty_axes_can_make_a_reshape_copy_another_size(operation):
    body = f"""flat = Concat <axis = 0> (bs, k6)  rows = Reshape <allowzero = 1> (x, flat)  back = Reshape(rows, dims)
        sizes = {operation}  y = Cast <to = 1> (sizes)"""
    empty = [{"x": np.zeros((0, 0, 6), np.float32)}]
    assert run(check(body, 1), empty)[0].tolist()[-2:] == [6, 6]


def test_an_expand_needs_only_the_sizes_that_it_adds():
    after = check("u = Unsqueeze(x, k2)  t = Concat <axis = 0> (b, s, k4, k6)  y = Expand(u, t)", 4)
    assert constant_input(after, "Expand") == [1, 1, 4, 1]


def test_an_expand_to_a_size_from_elsewhere_stays_dynamic():
    after = check("u = Unsqueeze(x, k2)  t = Concat <axis = 0> (b, s, s, k6)  y = Expand(u, t)", 4)
    assert constant_input(after, "Expand") is None


@pytest.mark.parametrize(
    ("body", "end"),
    [
        ("y = Slice(x, k1, s, k1)", [2**63 - 1]),
        ("y = Slice(x, k1, b, k1)", None),
        ("e = Sub(s, k2)  y = Slice(x, k0, e, k1)", None),  # With one row, that end is counted from the back.
        ("c = Concat <axis = 1> (x, x)  p = Pad(c, pads, , k1)  e = Add(s, s)  y = Slice(p, k0, e, k1)", [-2]),
    ],
)
def test_slice_ends(body, end):
    after = check("pads = Concat <axis = 0> (k0, k2)  " + body, 3)
    assert constant_input(after, "Slice", 2) == end


def test_equal_shapes_of_different_tensors_are_one():
    after = check(
        """e = Neg(x)  p = Shape(e)  q = Concat <axis = 0> (b, s, k6)
        u = ConstantOfShape(p)  v = ConstantOfShape(q)  y = Sum(e, u, v)""",
        3,
    )
    assert operators(after) == {"Neg": 1, "Shape": 1, "ConstantOfShape": 1, "Sum": 1}


@pytest.mark.parametrize(("opset", "nodes"), [(13, {"Shape": 1, "Gather": 1}), (18, {"Shape": 1})])
def test_sizes_are_read_where_they_first_appear(opset, nodes):
    after = check(
        """e = Transpose <perm = [2, 1, 0]> (x)  late = Shape(e)  part = Slice(late, k1, k2)  n = Squeeze(part, k0)
        m = Unsqueeze(n, k0)  t = Concat <axis = 0> (m, k4)  y = ConstantOfShape(t)""",
        2,
        opset,
    )
    assert operators(after) == {**nodes, "Concat": 1, "ConstantOfShape": 1}


def random_body(generator):
    """Tensors whose shapes are computed from the shapes of those before them. Every one reaches the result."""
    lines, tensors, sizes, names = [], [("x", 3)], ["b", "s", "k1", "k2"], (f"v{i}" for i in itertools.count())

    def emit(text):
        lines.append(f"{(name := next(names))} = {text}")
        return name

    for _ in range(6):
        tensor, rank = generator.choice(tensors)
        own = [emit(f"Gather({emit(f'Shape({tensor})')}, k{axis})") for axis in range(rank)]
        sizes += [
            generator.choice(own),
            emit(f"{generator.choice(['Add', 'Mul', 'Max'])}({own[0]}, {generator.choice(sizes[:4])})"),
        ]
        kind = generator.choice(["Reshape", "Reshape", "Expand", "Slice"])
        if kind == "Slice":
            bounds = [generator.choice(["k0", emit(f"Sub({own[0]}, k1)")]), generator.choice([own[0], *sizes])]
            tensors.append((emit(f"Slice({tensor}, {', '.join(bounds)}, k0)"), rank))
            continue
        if kind == "Expand":
            own = [generator.choice(sizes[:4]), *own] if rank < 5 else own
        else:
            if generator.random() < 0.5:
                generator.shuffle(own)
            if rank > 1 and generator.random() < 0.5:
                own[-2:] = [emit(f"Mul({own[-2]}, {own[-1]})")]
            if generator.random() < 0.4:
                own[generator.randrange(len(own))] = "rest"
        target = emit("Concat <axis = 0> (" + ", ".join(own) + ")")
        tensors.append((emit(f"{kind}({tensor}, {target})"), len(own)))
    parts = [emit(f"Cast <to = 1> ({emit(f'Shape({tensor})')})") for tensor, _ in tensors]
    parts += [emit(f"Reshape({tensor}, rest)") for tensor, _ in tensors]
    return "\n".join([*lines, f"y = Concat <axis = 0> ({', '.join(parts)})"])


@pytest.mark.parametrize("seed", range(20))
def test_random_shape_arithmetic(seed):
    generator, opset = random.Random(seed), [13, 18][seed % 2]
    bodies = (random_body(generator) for _ in range(100))
    body = next(body for body in bodies if any(feeds_that_run(build(body, 1, opset))))
    assert operators(check(body, 1, opset)).total() < operators(build(body, 1, opset)).total()
