"""Finding the lines of a log that the rules speak of, best first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from monitor.diagnosis.patterns import Haystack, Pattern
from monitor.diagnosis.rulebook import CodeTable, Rule, Rulebook

SPECIFIC = 80
# A specific fault that was only warned of still beats a bare crash or traceback.
WARNED = 43

_WARNING = re.compile(r"\b\w{0,30}warn(?:ing)?\b(?!.*\b(?:error|fatal)\b)|\d: W \w", re.IGNORECASE)


@dataclass(frozen=True)
class Hit:
    rule: Rule
    rank: int
    span: tuple[int, int] | None = None  # None where the exit status alone speaks
    library: str | None = None

    @property
    def order(self) -> tuple[int, float]:
        """The specific beats the generic, and the first error beats its echoes."""
        return -self.rank, self.span[0] if self.span else float("inf")


def find_hits(book: Rulebook, haystack: Haystack) -> list[Hit]:
    harmless = [p for entry in book.harmless for p in entry.patterns if p.literals_in(haystack)]
    hits: dict[str, Hit] = {}
    for rule in book.rules:
        for pattern in rule.patterns:
            for match in pattern.matches(haystack):
                if _note(hits, rule, match, haystack, harmless):
                    break
    for table in book.tables.values():
        for rule, match in _coded(table, haystack):
            _note(hits, rule, match, haystack, harmless)
    return sorted(hits.values(), key=lambda hit: hit.order)


def _coded(table: CodeTable, haystack: Haystack) -> Iterator[tuple[Rule, re.Match[str]]]:
    for pattern in table.patterns:
        for match in pattern.matches(haystack):
            code = match["code"].lower()
            number = int(code, 16) if re.search("[a-fx]", code) else int(code)
            rule = table.codes.get(number) or table.codes.get(number + 2**32)
            if rule and rule.rank:
                yield rule, match


def _note(
    hits: dict[str, Hit], rule: Rule, match: re.Match[str], log: Haystack, harmless: list[Pattern]
) -> bool:
    """Keeps the best match of each rule. True once no later match can be better."""
    best = hits.get(rule.id)
    if best and best.order <= (-rule.rank, match.start()):
        return True
    start, end = log.window(match.start())
    line = log.lowered[start:end]
    for pattern in harmless:
        if any(literal in line for literal in pattern.literals) and any(
            found.start() < match.end() and match.start() < found.end()
            for found in pattern.regex.finditer(log.text, start, end)
        ):
            return False
    warned = rule.rank < 90 and _WARNING.search(
        log.text, max(start, match.start() - 90), match.start()
    )
    if warned and rule.rank < SPECIFIC:
        return False
    hit = Hit(rule, WARNED if warned else rule.rank, match.span(), match.groupdict().get("library"))
    if not best or hit.order < best.order:
        hits[rule.id] = hit
    return not warned
