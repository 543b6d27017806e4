"""Finding the lines of a log that the rules speak of, best first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from monitor.diagnosis import logs
from monitor.diagnosis.patterns import Haystack
from monitor.diagnosis.rulebook import CodeTable, Rule, Rulebook

SPECIFIC = 80
# A specific fault that was only warned of still beats a bare crash or traceback.
WARNED = 43
# The app went on working after it, so anything later explains the end better.
SURVIVED = 12
VERDICT = 90

_WARNING = re.compile(
    r"\b\w{0,30}warn(?:ing)?\b(?!.*\b(?:error|fatal)\b)|\d: W \w|#pragma message", re.IGNORECASE
)
_COPES = re.compile(
    r"fall(?:ing|s)? ?back|continuing|ignor(?:ed|ing)|(?:using|on) (?:the )?cpu instead|, using "
    r"|(?:starting|restarting) (?:from|over|at) |retrying with|trying (?:a )?smaller",
    re.IGNORECASE,
)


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


def find_hits(book: Rulebook, log: Haystack) -> list[Hit]:
    finder = _Finder(book, log)
    for rule in book.rules:
        for pattern in rule.patterns:
            for match in pattern.matches(log):
                if finder.note(rule, match):
                    break
    for table in book.tables.values():
        for rule, match in _coded(table, log):
            finder.note(rule, match)
    hits = sorted(finder.hits.values(), key=lambda hit: hit.order)
    # An app that survived errors of several kinds is merely noisy.
    is_noisy = len({hit.rule.cause for hit in hits if hit.rank == SURVIVED}) > 1
    return [hit for hit in hits if not (is_noisy and hit.rank == SURVIVED)]


def _coded(table: CodeTable, log: Haystack) -> Iterator[tuple[Rule, re.Match[str]]]:
    if table.context and not any(word in log.lowered for word in table.context):
        return
    for pattern in table.patterns:
        for match in pattern.matches(log):
            code = match["code"].lower()
            number = int(code, 16) if "x" in code else int(code)
            rule = table.codes.get(number) or table.codes.get(number + 2**32)
            if rule and rule.rank:
                yield rule, match


class _Finder:
    """Keeps the best match of each rule."""

    def __init__(self, book: Rulebook, log: Haystack) -> None:
        self.hits: dict[str, Hit] = {}
        self._log = log
        self._harmless = [
            p for entry in book.harmless for p in entry.patterns if p.literals_in(log)
        ]
        self._app_starts = log.lowered.find("<stderr_txt>")
        self._worked_until = logs.last_progress(log.lowered)

    def note(self, rule: Rule, match: re.Match[str]) -> bool:
        """True once no later match of the rule can be better."""
        best = self.hits.get(rule.id)
        if best and best.order <= (-rule.rank, match.start()):
            return True
        rank = self._rank(rule, match)
        library = match.groupdict().get("library") or (best.library if best else None)
        hit = Hit(rule, rank, match.span(), library)
        if rank and (not best or hit.order < best.order):
            self.hits[rule.id] = hit
        return rank == rule.rank

    def _rank(self, rule: Rule, match: re.Match[str]) -> int:
        text = self._log.text
        start, end = self._log.window(match.start())
        if self._is_harmless(match, start, end):
            return 0
        if rule.rank >= VERDICT:
            return rule.rank
        if self._app_starts < match.start() < self._worked_until:
            return min(rule.rank, SURVIVED)
        warned = _WARNING.search(text, max(start, match.start() - 90), match.start())
        if warned or _COPES.search(text, match.end(), min(end, match.end() + 80)):
            return WARNED if rule.rank >= SPECIFIC else 0
        return rule.rank

    def _is_harmless(self, match: re.Match[str], start: int, end: int) -> bool:
        line = self._log.lowered[start:end]
        return any(
            found.start() < match.end() and match.start() < found.end()
            for pattern in self._harmless
            if any(literal in line for literal in pattern.literals)
            for found in pattern.regex.finditer(self._log.text, start, end)
        )
