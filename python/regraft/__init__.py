"""Rewrite rules over ONNX graphs.

>>> rules = regraft.compile("rule relu_twice { Relu(Relu(x)) => Relu(x) }")
>>> model = regraft.apply(model, rules)
"""

from regraft._calls import (
    apply,
    check,
    compare,
    compile,
    compile_plugin,
    explain,
    load,
    load_rules,
    match,
    optimize,
    partition,
    verify,
)
from regraft._core import VERSION as __version__
from regraft._core import Graph, Model, Node, RuleSet, Value, parse, standard_rules
from regraft._records import (
    AttributeReference,
    Comparison,
    Counterexample,
    Diagnostic,
    Difference,
    Error,
    Explanation,
    Match,
    Miss,
    Partition,
    Report,
    TensorType,
    Verdict,
)

__all__ = [
    "AttributeReference",
    "Comparison",
    "Counterexample",
    "Diagnostic",
    "Difference",
    "Error",
    "Explanation",
    "Graph",
    "Match",
    "Miss",
    "Model",
    "Node",
    "Partition",
    "Report",
    "RuleSet",
    "TensorType",
    "Value",
    "Verdict",
    "__version__",
    "apply",
    "check",
    "compare",
    "compile",
    "compile_plugin",
    "explain",
    "load",
    "load_rules",
    "match",
    "optimize",
    "parse",
    "partition",
    "standard_rules",
    "verify",
]
