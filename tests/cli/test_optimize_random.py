"""Seeded models of nested Ifs and Loops, full of duplicates, constants and values that are only passed on."""

import itertools
import random

import numpy as np
import pytest
from helpers import assert_equivalent, parse
from optimizing import optimize


class Writer:
    """Every value is a float[2]. The operators keep it small, and are few, so that many nodes repeat."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"v{i}" for i in itertools.count())

    def graph(self, visible, results, depth):
        """The text of a body, and the names of its results."""
        lines, values, own = [], list(visible), []
        for _ in range(self.random.randrange(2, 7)):
            kinds = [self.simple] * 5 + ([self.branch, self.loop] if depth else [])
            made, text = self.random.choice(kinds)(values, depth)
            lines.append(f"{', '.join(made)} = {text}")
            values += made
            own += made
        outputs = []
        for wanted in results:
            value = wanted or self.random.choice(own if self.random.random() < 0.8 else values)
            if value not in own or value in outputs:
                lines.append(f"{(copy := next(self.names))} = Identity({value})")
                value = copy
            outputs.append(value)
        return "\n".join(lines), outputs

    def simple(self, values, _depth):
        a, b = self.random.choice(values), self.random.choice(values[-3:])
        constant = f"Constant <value = float[2] {{{self.random.randrange(2)}, 0.5}}> ()"
        calls = [f"Sin({a})", f"Neg({b})", f"Identity({b})", f"Add({a}, {b})", f"Min({a}, {b})", f"local.F({a}, {b})"]
        return [next(self.names)], self.random.choice([constant, *calls])

    def declare(self, names):
        return ", ".join(self.random.choice([name, f"float[2] {name}"]) for name in names)

    def branch(self, values, depth):
        count = self.random.randrange(1, 4)
        bodies = []
        for side in ("then", "else"):
            text, outputs = self.graph(values, [None] * count, depth - 1)
            bodies.append(f"{side}_branch = {side} () => ({self.declare(outputs)}) {{ {text} }}")
        condition = self.random.choice(["c", "c", "yes", "no"])
        return [next(self.names) for _ in range(count)], f"If({condition}) <{', '.join(bodies)}>"

    def loop(self, values, depth):
        carried = [next(self.names) for _ in range(self.random.randrange(1, 4))]
        initial = [self.random.choice(values) for _ in carried]
        back = [self.random.choice([None, None, *pair, carried[0]]) for pair in zip(carried, initial)]
        text, outputs = self.graph(values + carried, back, depth - 1)
        step, go, on = (next(self.names) for _ in range(3))
        parameters = ", ".join(f"float[2] {name}" for name in carried)
        body = f"b (int64 {step}, bool {go}, {parameters}) => (bool {on}, {self.declare(outputs)})"
        head = f"Loop({self.random.choice(['n', 'two'])}, yes, {', '.join(initial)})"
        return [next(self.names) for _ in carried], f"{head} <body = {body} {{ {on} = Identity({go})\n{text} }}>"

    def model(self):
        text, outputs = self.graph(["x", "k"], [None] * 4, 3)
        opset = self.random.choice([10, 13, 18])
        return parse(
            f"""g (float[2] x, bool c, int64 n) => ({", ".join(f"float[2] {name}" for name in outputs)})
            <float[2] k = {{1, 0.5}}, bool yes = {{1}}, bool no = {{0}}, int64 two = {{2}}> {{ {text} }}
            <domain: "local", opset_import: ["": {opset}]> F (a, b) => (r) {{ s = Sin(a)  r = Sub(s, b) }}""",
            opset,
            ', "local": 1',
        )


FEEDS = [
    {"x": np.float32([0.3, -2]), "c": np.array(c), "n": np.array(n)} for c, n in [(True, 0), (False, 1), (True, 3)]
]


@pytest.mark.parametrize("seed", range(25))
def test_control_flow_keeps_its_results(seed):
    before = Writer(seed).model()
    assert_equivalent(before, optimize(before)[0], FEEDS)
