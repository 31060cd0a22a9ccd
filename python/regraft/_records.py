"""What the calls return and raise. The bindings fill the fields by position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from typing import TypeAlias

    from numpy.typing import ArrayLike

    from regraft._core import Model, Node, Value

    Operand: TypeAlias = Value | Node | ArrayLike | None


@dataclass(frozen=True)
class Diagnostic:
    """One finding about a place in a text file. `str` gives it as the command prints it."""

    severity: Literal["error", "warning", "note"]
    file: str
    line: int
    column: int
    message: str
    hint: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """The input is at fault, or a request was refused. `diagnostics` is empty unless the fault is in a text file."""

    __module__ = "regraft"

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


@dataclass(frozen=True)
class TensorType:
    """None stands for what is unknown. Element types have ONNX's names: "float", "int64"."""

    dtype: str | None
    shape: tuple[int | str | None, ...] | None


@dataclass(frozen=True)
class AttributeReference:
    """In the body of a function: whatever the caller gives for this attribute of the function."""

    name: str


@dataclass(frozen=True)
class Report:
    """What a run did. `rules` says how often each fired; `seconds` leaves out loading and saving."""

    rewrites: int
    rules: dict[str, int]
    nodes_before: int
    nodes_after: int
    seconds: float


@dataclass(frozen=True)
class Match:
    """A place where a rule would fire. `bindings` has each variable, and what it stands for as text."""

    rule: str
    roots: list[Node]
    nodes: list[Node]
    bindings: dict[str, str]


@dataclass(frozen=True)
class Miss:
    """Why a rule does not fire at `node`, after `matched` nodes had fitted."""

    node: Node
    matched: int
    reason: Diagnostic


@dataclass(frozen=True)
class Explanation:
    """Where a rule fires, and where it does not, the nearest miss first."""

    matches: list[Match]
    misses: list[Miss]


@dataclass(frozen=True)
class Difference:
    """How one output of two models differs."""

    name: str
    agrees: bool
    largest: float
    largest_relative: float
    description: str


@dataclass(frozen=True)
class Comparison:
    """Two models on the same inputs. It is true if they agree. `speedup` is above 1 if the second is faster."""

    agrees: bool
    outputs: list[Difference]
    seconds_first: list[float] = field(repr=False)
    seconds_second: list[float] = field(repr=False)
    speedup: float | None

    def __bool__(self) -> bool:
        return self.agrees


@dataclass(frozen=True)
class Partition:
    """`size` nodes that `call` now runs. `forced_by` has the unsupported nodes between it and an earlier partition."""

    call: Node
    size: int
    inputs: list[Value]
    outputs: list[Value]
    forced_by: list[Node]


@dataclass(frozen=True)
class Counterexample:
    """A model and its rewritten form. The defaults of their inputs show the fault; `text` has it all for reading."""

    before: Model
    after: Model
    text: str


@dataclass(frozen=True)
class Verdict:
    """What the search found for one rule, which fired on `instances` models. It is true only for "none found"."""

    rule: str
    outcome: Literal["none found", "refuted", "not verified"]
    instances: int
    description: str
    counterexample: Counterexample | None = field(repr=False)

    def __bool__(self) -> bool:
        return self.outcome == "none found"
