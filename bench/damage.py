"""Damage the library's rules mechanically, and list what `regraft verify` makes of each damage.

A damaged rule need not be wrong: a guard may only have saved work, and the engine refuses a result of the wrong shape.
So a survivor gets a longer search with another seed. What that refutes was missed, and the rest have to be read. An
`approximate` rule is left out, since no number refutes it. The damages fall into two halves,
of which one is kept for measuring.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RULE = re.compile(r"^ *rule (\w+)\b(?! approximate)[^{\n]*\{([^{}]*)\}", re.MULTILINE)
NUMBER = re.compile(r"(?<![\w.])\d+(\.\d+)?(e-?\d+)?(?![\w.])")
HALVES = ["tuning", "measuring"]


@dataclass(frozen=True)
class Damage:
    """The characters from `start` to `end` of a rule file become `text`."""

    kind: str
    file: Path
    rule: str
    start: int
    end: int
    text: str

    def apply(self) -> str:
        source = self.file.read_text()
        return source[: self.start] + self.text + source[self.end :]

    def lot(self, seed: int) -> int:
        """A random number that stays the same when other rules change."""
        source = self.file.read_text()
        lead = source[source.rindex(f"rule {self.rule}", 0, self.start) : self.end]
        return int(hashlib.sha256(f"{seed} {lead} {self.text}".encode()).hexdigest(), 16)

    def __str__(self) -> str:
        source = self.file.read_text()
        line, column = source.count("\n", 0, self.start) + 1, self.start - source.rfind("\n", 0, self.start)
        change = " ".join(f"`{source[self.start : self.end]}` -> `{self.text}`".split())
        return f"{self.file.name}:{line}:{column} {self.rule}: {change}"


def split(source: str, start: int, end: int, separator: str) -> list[tuple[int, int]]:
    """The pieces between the separators outside brackets, up to `end` or to a bracket that closes early."""
    pieces: list[tuple[int, int]] = []
    depth = 0
    for token in re.compile(rf"[(\[]|[)\]]|{separator}").finditer(source, start, end):
        depth += (token[0] in "([") - (token[0] in ")]")
        if depth < 0:
            return [*pieces, (start, token.start())]
        if depth == 0 and token[0] not in ")]":
            pieces.append((start, token.start()))
            start = token.end()
    return [*pieces, (start, end)]


def damages(file: Path) -> Iterator[Damage]:
    source = re.sub(r"#.*", lambda comment: " " * len(comment[0]), file.read_text())
    for rule in RULE.finditer(source):
        name, (start, end) = rule[1], rule.span(2)
        arrow = source.index("=>", start)
        for _, where in split(source, start, arrow, r"\bwhere\b")[:-1]:
            for first, last in split(source, where + len("where"), arrow, r"\band\b"):
                last = first + len(source[first:last].rstrip())
                yield Damage("drop a guard", file, name, first, last, " 1 == 1")
        for call in re.compile(r"[\w)]\(").finditer(source, arrow, end):
            spans = split(source, call.end(), end, ",")[:2]
            operands = [source[first:last].strip() for first, last in spans]
            if len(set(operands)) == 2 and not any(re.match(r"\w+=|\*", operand) for operand in operands):
                yield Damage("swap operands", file, name, spans[0][0], spans[1][1], ", ".join(reversed(operands)))
        for pair in re.compile(r"(?<![\w.])([a-z]\w*) ([-/]) ([a-z]\w*)(?![\w(\[])").finditer(source, arrow, end):
            yield Damage("swap operands", file, name, *pair.span(), f"{pair[3]} {pair[2]} {pair[1]}")
        for number in NUMBER.finditer(source, start, end):
            other = str(int(number[0]) + 1) if number[0].isdigit() else repr(float(number[0]) * 1.125)
            yield Damage("change a constant", file, name, *number.span(), other)


def verify(regraft: Path, damage: Damage, *options: str) -> str:
    """One of "refuted", "never fires", "survived" and "does not compile"."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(damage.file.parent, Path(temporary) / "patterns"))
        damaged, tests = folder / damage.file.name, folder / "tests" / damage.file.name
        damaged.write_text(damage.apply())
        command: list[str | Path] = [regraft, "verify", tests if tests.exists() else damaged, "--rule", damage.rule]
        output = subprocess.run([*command, *options], cwd=folder, check=False, capture_output=True, text=True).stdout
    outcomes = {"REFUTED": "refuted", "not verified": "never fires", "no counterexample": "survived"}
    found = (outcome for words, outcome in outcomes.items() if output.startswith(f"{damage.rule}: {words}"))
    return next(found, "does not compile")


def try_damage(arguments: argparse.Namespace, damage: Damage) -> str:
    regraft = arguments.regraft.resolve()
    outcome = verify(regraft, damage)
    longer = ("--seed", "1", "--budget", arguments.long_budget)
    return "missed" if outcome == "survived" and verify(regraft, damage, *longer) == "refuted" else outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="tuning", help="look only at `tuning` to improve the search")
    parser.add_argument("--sample", type=int, help="how many damages of that half to try (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other halves")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--long-budget", default="2500", help="for the second search")
    parser.add_argument("--regraft", type=Path, default=ROOT / "build" / "bin" / "regraft")
    parser.add_argument("--patterns", type=Path, default=ROOT / "patterns", help="rules that verify does not refute")
    arguments = parser.parse_args()

    every = [damage for file in sorted(arguments.patterns.glob("*.rules")) for damage in damages(file)]
    every.sort(key=lambda damage: damage.lot(arguments.seed))
    sample = [damage for damage in every if HALVES[damage.lot(arguments.seed) % 2] == arguments.half]
    sample = sample[: arguments.sample]
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for damage, outcome in zip(sample, pool.map(lambda one: try_damage(arguments, one), sample)):
            counts[outcome] += 1
            print(f"{outcome:16} {damage.kind:17} {damage}", flush=True)
    print(f"{len(sample)} of {len(every)} damages:", ", ".join(f"{n} {outcome}" for outcome, n in counts.most_common()))


if __name__ == "__main__":
    main()
