from collections.abc import Callable, Iterator, Mapping, Sequence
import os
from typing import Any

import numpy.typing
import onnx

import regraft._records


VERSION: str = '0.1.0'

class Model:
    """An ONNX model as a graph that can be edited. `regraft.load` makes one."""

    @property
    def graph(self) -> Graph:
        """The main graph."""

    @property
    def graphs(self) -> list[Graph]:
        """
        The main graph, the bodies of functions, and the graphs nested in those.
        """

    def node(self, name: str) -> Node: ...

    def value(self, name: str) -> Value: ...

    def opset(self, domain: str = '') -> int:
        """The version that the model imports, or 0."""

    def import_opset(self, domain: str, version: int) -> None:
        """
        Declares a domain. It converts no node: `optimize(opset=...)` does that.
        """

    def save(self, path: str | os.PathLike, *, external_data: bool | None = None) -> None:
        """
        Writes .onnx or .onnxtxt. By default the weights get a data file if they came from one, or pass 2 GB.
        """

    def to_bytes(self) -> bytes:
        """A serialised ModelProto that holds all its tensors."""

    def to_proto(self) -> onnx.ModelProto: ...

    def to_text(self) -> str:
        """ONNX text syntax."""

    def copy(self) -> Model:
        """An independent model that shares the weights."""

    def apply(self, rules: RuleSet, *, max_rewrites: int = 0) -> regraft._records.Report:
        """Runs the rules, in place, until none applies."""

    def optimize(self, *, opset: int | None = None, rules: RuleSet | None = None, skip: Sequence[str] = [], input_shapes: Mapping[str, Sequence[int | str | None]] = {}, dims: Mapping[str, int] = {}, freeze_initializers: bool = False) -> regraft._records.Report:
        """Runs the standard library and the whole-graph passes, in place."""

    def match(self, rules: RuleSet) -> list[regraft._records.Match]:
        """The matches that `apply` would choose first, of which no two overlap."""

    def replace(self, rules: RuleSet, matches: Sequence[regraft._records.Match]) -> regraft._records.Report:
        """Rewrites these matches and no others. Stale ones are skipped."""

    def explain(self, rules: RuleSet, rule: str, node: str = '') -> regraft._records.Explanation:
        """Where a rule fires, and its nearest misses."""

    def supported_nodes(self, rules: RuleSet, target: str) -> list[Node]:
        """The nodes that the `target` block of that name covers."""

    def partition(self, supported: Sequence[Node], name: str, *, allow_single_node: bool = False, non_compute: Sequence[str] = [], merge_independent: bool = True) -> list[regraft._records.Partition]:
        """
        Groups the nodes, and replaces each group by a call of a new local function.
        """

    def extract(self, inputs: Sequence[str], outputs: Sequence[str]) -> Model:
        """The part between those values, as a new model."""

    def compare(self, other: Model, *, inputs: Mapping[str, numpy.typing.NDArray[Any]] = {}, dims: Mapping[str, int] = {}, seed: int = 0, tolerance: float | None = None, runs: int = 10) -> regraft._records.Comparison:
        """Runs both in ONNX Runtime. With `runs=0` nothing is timed."""

    def is_isomorphic(self, other: Model) -> bool:
        """Whether the two are the same but for names and the order of nodes."""

    def __str__(self) -> str: ...

    def diff(self, other: Model, rules: RuleSet | None = None) -> str:
        """What `regraft diff` prints."""

    def to_html(self, rules: RuleSet | None = None, title: str = 'model') -> str:
        """
        A page that draws the model, or what the rules do to it. Needs Graphviz.
        """

    def diff_html(self, other: Model, rules: RuleSet | None = None, title: str = 'changes') -> str:
        """A page that draws how the two differ. Needs Graphviz."""

class RuleSet:
    """Compiled rules. Immutable; any number of threads may use one at once."""

    @property
    def names(self) -> list[str]:
        """In the order written."""

    def __getitem__(self, name: str) -> RuleSet:
        """The rule of that name, as a set of one."""

    def __iter__(self) -> Iterator[str]: ...

    def __len__(self) -> int: ...

    def __add__(self, more: RuleSet) -> RuleSet:
        """These rules, then those of `more`."""

    def without(self, names: Sequence[str]) -> RuleSet:
        """All but the named rules."""

    def __str__(self) -> str: ...

    def to_html(self, title: str = 'rules') -> str:
        """A page that draws each rule. Needs Graphviz."""

def compile(arg0: str, arg1: Mapping[str, str], arg2: Mapping[str, Callable[..., object]], arg3: str, /) -> RuleSet: ...

def load_rules(arg0: Sequence[str | os.PathLike], arg1: Mapping[str, str], arg2: Mapping[str, Callable[..., object]], /) -> RuleSet: ...

def check(arg: Sequence[str | os.PathLike], /) -> list[regraft._records.Diagnostic]: ...

def compile_plugin(arg0: Sequence[str | os.PathLike], arg1: str | os.PathLike, arg2: Sequence[str | os.PathLike], /) -> list[regraft._records.Diagnostic]: ...

def standard_rules() -> RuleSet:
    """The rules that `optimize` runs."""

class Graph:
    """The main graph, a nested one, or the body of a function."""

    def __eq__(self, other: object, /) -> bool: ...

    def __hash__(self) -> int: ...

    def append(self, op: str, *inputs: regraft._records.Operand, outputs: int = 1, **attributes: object) -> Node:
        """Adds a node at the end."""

    @property
    def name(self) -> str: ...

    @property
    def owner(self) -> Node | None:
        """The node that it is nested in."""

    @property
    def nodes(self) -> list[Node]:
        """
        In execution order. The list is a copy, so the graph may be edited in a loop over it.
        """

    @property
    def inputs(self) -> list[Value]: ...

    @property
    def outputs(self) -> list[Value]: ...

    def add_input(self, name: str, dtype: str, shape: Sequence[int | str | None]) -> Value: ...

    def add_output(self, value: Value) -> None:
        """Makes the value an output, of its inferred type."""

    def add_constant(self, array: numpy.typing.NDArray[Any], name_hint: str = 'const') -> Value: ...

class Node:
    """
    A node of a Model. An edit is done whole, or raises and changes nothing.
    """

    def __eq__(self, other: object, /) -> bool: ...

    def __hash__(self) -> int: ...

    @property
    def op(self) -> str:
        """'Relu', or with its domain 'com.acme.Silu'."""

    @property
    def name(self) -> str: ...

    @property
    def graph(self) -> Graph: ...

    @property
    def inputs(self) -> list[Value | None]:
        """None for one that is left out."""

    @property
    def outputs(self) -> list[Value | None]: ...

    @property
    def output(self) -> Value:
        """The first output."""

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of those that the node sets."""

    @property
    def users(self) -> list[Node]: ...

    @property
    def input_nodes(self) -> list[Node]: ...

    @property
    def is_erased(self) -> bool: ...

    def metadata(self, key: str) -> str:
        r"""An entry of its metadata_props, or \'\'."""

    def __repr__(self) -> str: ...

    def insert_before(self, op: str, *inputs: regraft._records.Operand, outputs: int = 1, **attributes: object) -> Node:
        """Adds a node, which nothing reads yet."""

    def insert_after(self, op: str, *inputs: regraft._records.Operand, outputs: int = 1, **attributes: object) -> Node:
        """Adds a node, which nothing reads yet."""

    def replace(self, op: str, *inputs: regraft._records.Operand, outputs: int = 1, **attributes: object) -> Node:
        """
        Puts a new node in its place, which gets its name and makes the same values.
        """

    def replace_with(self, values: Sequence[Value]) -> list[Value]:
        """
        Makes the readers of its outputs read `values`, and erases it. Returns what now stands for each.
        """

    def set_input(self, slot: int, value: Value | None) -> None: ...

    def set_attribute(self, name: str, value: Any | None) -> None:
        """None removes it."""

    def erase(self) -> None:
        """Refused while an output is read."""

    def inline(self) -> None:
        """Replaces a call of a local function by the function's body."""

class Value:
    """An input, a constant, or an output of a node."""

    def __eq__(self, other: object, /) -> bool: ...

    def __hash__(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def producer(self) -> Node | None: ...

    @property
    def users(self) -> list[Node]:
        """
        The nodes of its graph that read it, themselves or in their nested graphs.
        """

    @property
    def type(self) -> regraft._records.TensorType:
        """As far as it can be inferred."""

    @property
    def constant(self) -> numpy.typing.NDArray[Any] | None:
        """A copy of the stored tensor, if no caller can override it."""

    @property
    def is_input(self) -> bool: ...

    @property
    def is_output(self) -> bool: ...

    def replace_uses(self, other: Value) -> None:
        """
        Makes all that reads this read `other`, except the node that makes `other`.
        """

    def erase_unused(self) -> None:
        """
        Erases what makes this value if nothing reads it, and in turn what only that kept alive.
        """

    def __repr__(self) -> str: ...

def load_model(arg: str | os.PathLike, /) -> Model: ...

def model_from_bytes(data: bytes, folder: str | os.PathLike | None) -> Model: ...

def parse(text: str) -> Model:
    """A model from ONNX text syntax."""

def verify(rules: RuleSet, names: Sequence[str], seed: int, budget: int | None) -> list[regraft._records.Verdict]: ...
