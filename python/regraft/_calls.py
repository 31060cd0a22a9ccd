"""The module's functions. They convert their arguments and results, and leave all the work to the library."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, overload

from regraft import _core
from regraft._core import Model, RuleSet
from regraft._records import Comparison, Diagnostic, Explanation, Match, Partition, Report, Verdict

if TYPE_CHECKING:  # Importing onnx takes longer than optimising a small model, so only a ModelProto brings it in.
    from typing import TypeAlias

    from numpy.typing import NDArray
    from onnx import ModelProto
    from typing_extensions import Unpack

    Path: TypeAlias = str | os.PathLike[str]
    AnyModel: TypeAlias = Path | bytes | ModelProto | Model
    AnyRules: TypeAlias = RuleSet | Path | Sequence[Path]
    Params: TypeAlias = Mapping[str, str | float | Sequence[str | float]]
    Externs: TypeAlias = Mapping[str, Callable[..., object]]
    InMemory = TypeVar("InMemory", bytes, ModelProto, Model)


class ApplyOptions(TypedDict, total=False):
    max_rewrites: int


class OptimizeOptions(TypedDict, total=False):
    opset: int | None
    skip: Sequence[str]
    input_shapes: Mapping[str, Sequence[int | str | None]]
    dims: Mapping[str, int]
    freeze_initializers: bool


class PartitionOptions(TypedDict, total=False):
    allow_single_node: bool
    non_compute: Sequence[str]
    merge_independent: bool


class CompareOptions(TypedDict, total=False):
    inputs: Mapping[str, NDArray[Any]]
    dims: Mapping[str, int]
    seed: int
    tolerance: float | None
    runs: int


def _paths(paths: Path | Sequence[Path]) -> Sequence[Path]:
    return [paths] if isinstance(paths, (str, os.PathLike)) else paths


def _params(params: Params | None) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=lambda v: v.tolist())
        for name, value in (params or {}).items()
    }


def _rules(rules: AnyRules) -> RuleSet:
    return rules if isinstance(rules, RuleSet) else load_rules(rules)


def _deliver(given: AnyModel, model: Model, output: Path | None, outcome: object) -> Any:
    if output is not None:
        model.save(output)
        return outcome
    if isinstance(given, Model):
        return model
    return model.to_bytes() if isinstance(given, bytes) else model.to_proto()


def compile(
    text: str, *, params: Params | None = None, externs: Externs | None = None, file_name: Path = "<rules>"
) -> RuleSet:
    """Compile rule text. Imports are relative to `file_name`. Raises Error with every error in the text."""
    return _core.compile(text, _params(params), externs or {}, os.fspath(file_name))


def load_rules(
    paths: Path | Sequence[Path], *, params: Params | None = None, externs: Externs | None = None
) -> RuleSet:
    """Load rule files and plugins. A native plugin runs code."""
    return _core.load_rules(_paths(paths), _params(params), externs or {})


def check(paths: Path | Sequence[Path]) -> list[Diagnostic]:
    """Every error and warning in the rule files."""
    return _core.check(_paths(paths))


def compile_plugin(
    paths: Path | Sequence[Path], output: Path, *, native: Path | Sequence[Path] = ()
) -> list[Diagnostic]:
    """Compile rule files into a plugin, a native one if `output` ends in ".so". Returns the warnings."""
    return _core.compile_plugin(_paths(paths), output, _paths(native))


def load(model: AnyModel, *, folder: Path | None = None) -> Model:
    """A new Model, which can be edited. `folder` is where the external data of bytes or of a ModelProto lies."""
    if isinstance(model, Model):
        return model.copy()
    if isinstance(model, (str, os.PathLike)):
        return _core.load_model(model)
    if isinstance(model, bytes):
        return _core.model_from_bytes(model, folder)
    from onnx import ModelProto

    if not isinstance(model, ModelProto):
        raise TypeError(f"a model is a path, bytes, an onnx.ModelProto or a regraft.Model, not {type(model).__name__}")
    return _core.model_from_bytes(model.SerializeToString(), folder)


def _view(model: AnyModel) -> Model:
    """For calls that change nothing, so that the nodes which they return are the caller's own."""
    return model if isinstance(model, Model) else load(model)


@overload
def apply(model: AnyModel, rules: AnyRules, *, output: Path, **options: Unpack[ApplyOptions]) -> Report: ...
@overload
def apply(model: Path, rules: AnyRules, **options: Unpack[ApplyOptions]) -> ModelProto: ...
@overload
def apply(model: InMemory, rules: AnyRules, **options: Unpack[ApplyOptions]) -> InMemory: ...
def apply(model: AnyModel, rules: AnyRules, *, output: Path | None = None, **options: Unpack[ApplyOptions]) -> Any:
    """Run the rules and nothing else. The options are those of `Model.apply`.

    Returns a new model of the kind given, or a ModelProto for a path. With `output`, saves it and returns the Report.
    """
    work = load(model)
    return _deliver(model, work, output, work.apply(_rules(rules), **options))


@overload
def optimize(
    model: AnyModel, *, rules: AnyRules | None = None, output: Path, **options: Unpack[OptimizeOptions]
) -> Report: ...
@overload
def optimize(model: Path, *, rules: AnyRules | None = None, **options: Unpack[OptimizeOptions]) -> ModelProto: ...
@overload
def optimize(model: InMemory, *, rules: AnyRules | None = None, **options: Unpack[OptimizeOptions]) -> InMemory: ...
def optimize(
    model: AnyModel, *, rules: AnyRules | None = None, output: Path | None = None, **options: Unpack[OptimizeOptions]
) -> Any:
    """Run the standard library and the whole-graph passes. Returns as `apply` does.

    The options are those of `Model.optimize`: opset, skip, input_shapes, dims and freeze_initializers.
    """
    work = load(model)
    return _deliver(model, work, output, work.optimize(rules=None if rules is None else _rules(rules), **options))


@overload
def partition(
    model: AnyModel, rules: AnyRules, target: str, *, output: Path, **options: Unpack[PartitionOptions]
) -> list[Partition]: ...
@overload
def partition(model: Path, rules: AnyRules, target: str, **options: Unpack[PartitionOptions]) -> ModelProto: ...
@overload
def partition(model: InMemory, rules: AnyRules, target: str, **options: Unpack[PartitionOptions]) -> InMemory: ...
def partition(
    model: AnyModel, rules: AnyRules, target: str, *, output: Path | None = None, **options: Unpack[PartitionOptions]
) -> Any:
    """Make each part that the `target` block supports a call of a local function.

    Returns as `apply` does, with the partitions in place of a Report. The options are those of `Model.partition`.
    """
    work = load(model)
    parts = work.partition(work.supported_nodes(_rules(rules), target), target, **options)
    return _deliver(model, work, output, parts)


def match(model: AnyModel, rules: AnyRules) -> list[Match]:
    """The matches that `apply` would choose first, of which no two overlap."""
    return _view(model).match(_rules(rules))


def explain(model: AnyModel, rules: AnyRules, rule: str, node: str = "") -> Explanation:
    """Where `rule` fires, and its nearest misses: everywhere, or round the node or value named `node`."""
    return _view(model).explain(_rules(rules), rule, node)


def verify(rules: AnyRules, *, only: Sequence[str] = (), seed: int = 0, budget: int | None = None) -> list[Verdict]:
    """Search for a model on which a rule changes the result, among `budget` models for each rule or those in `only`."""
    return _core.verify(_rules(rules), only, seed, budget)


def compare(first: AnyModel, second: AnyModel, **options: Unpack[CompareOptions]) -> Comparison:
    """Run both in ONNX Runtime. The options are those of `Model.compare`: inputs, dims, seed, tolerance and runs."""
    return _view(first).compare(_view(second), **options)
