"""Finding the lines of a log that the rules speak of, best first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from monitor.diagnosis import logs
from monitor.diagnosis.clues import Wording
from monitor.diagnosis.passages import last_passages
from monitor.diagnosis.patterns import Haystack
from monitor.diagnosis.rulebook import CodeTable, Rule, Rulebook
from monitor.model import Cause

SPECIFIC = 80
LIKELY = 40
# A specific fault that was only warned of, or guessed at, still beats a bare crash or traceback.
WARNED = 43
# The app went on working after it, so anything later explains the end better.
SURVIVED = 12
VERDICT = 90

Span = tuple[int, int]

_WARNING = re.compile(
    r"\b\w{0,30}warn(?:ing)?\b(?!.*\b(?:error|fatal)\b)|\d: W \w|#pragma message", re.IGNORECASE
)
_GUESS = re.compile(r"\b(?:maybe|perhaps|possibly|(?:may|might|could) be)\b", re.IGNORECASE)
_COPES = re.compile(
    r"fall(?:ing|s)? ?back|continuing|ignor(?:ed|ing)|(?:using|on) (?:the )?cpu instead|, using "
    r"|(?:starting|restarting) (?:from|over|at) |retrying with|; setting to|trying (?:a )?smaller",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Hit:
    rule: Rule
    rank: int
    span: Span | None = None  # None where the exit status alone speaks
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
                if finder.note(rule, match.span(), match.groupdict().get("library")):
                    break
    for table in book.tables.values():
        for rule, match in _coded(table, log):
            finder.note(rule, match.span())
    for rule, span in _clued(book, log):
        finder.note_clue(rule, span)
    hits = sorted(finder.hits.values(), key=lambda hit: hit.order)
    # An app that survived errors of several kinds is merely noisy.
    is_noisy = len({hit.rule.cause for hit in hits if hit.rank == SURVIVED}) > 1
    hits = [hit for hit in hits if not (is_noisy and hit.rank == SURVIVED)]
    return [hit for hit in hits if not _is_echo(hit, hits, log)]


def _is_echo(hit: Hit, hits: list[Hit], log: Haystack) -> bool:
    """After a crash, whatever needed the process fails. After any failure, the rest are killed."""
    if hit.rank >= SPECIFIC or not hit.span:
        return False
    line_start, _ = log.window(hit.span[0])
    earlier = {
        other.rule.cause
        for other in hits
        if other.rank >= LIKELY and other.span and other.span[0] < line_start
    } - {hit.rule.cause}
    return Cause.APP_CRASH in earlier or (hit.rule.cause is Cause.KILLED and bool(earlier))


def _coded(table: CodeTable, log: Haystack) -> Iterator[tuple[Rule, re.Match[str]]]:
    if table.context and not any(word in log.lowered for word in table.context):
        return
    for pattern in table.patterns:
        for match in pattern.matches(log):
            code = match["code"].lower()
            number = int(code, 16) if code.startswith(("0x", "c")) else int(code)
            rule = table.codes.get(number) or table.codes.get(number + 2**32)
            if rule and rule.rank:
                yield rule, match


def _clued(book: Rulebook, log: Haystack) -> Iterator[tuple[Rule, Span]]:
    rules = [rule for rule in book.rules if rule.clues]
    wording = cache(Wording)  # passages overlap
    for passage in last_passages(log.text):
        line, context = wording(passage.line), list(map(wording, passage.context))
        if passage.is_last:  # last words need no "error" to be fatal
            context.append(wording("exiting"))
        if not line.says(book.terms["no_clue"]):
            for rule in rules:
                if any(clue.fits(line, context) for clue in rule.clues):
                    yield rule, passage.span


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

    def note(self, rule: Rule, span: Span, library: str | None = None) -> bool:
        """True once no later match of the rule can be better."""
        best = self.hits.get(rule.id)
        if best and best.order <= (-rule.rank, span[0]):
            return True
        rank = self._rank(rule, span)
        hit = Hit(rule, rank, span, library or (best.library if best else None))
        if rank and (not best or hit.order < best.order):
            self.hits[rule.id] = hit
        return rank == rule.rank

    def note_clue(self, rule: Rule, line: Span) -> None:
        """A clue is too weak to count in a warning, or where the app went on."""
        start, end = self._log.window(line[0])
        text = self._log.text
        is_warning = _WARNING.search(text, start, end) or _COPES.search(text, start, end)
        if not is_warning and not self._survived(start):
            self.note(rule, line)

    def _rank(self, rule: Rule, span: Span) -> int:
        text = self._log.text
        start, end = self._log.window(span[0])
        if self._is_harmless(span, start, end):
            return 0
        if rule.rank >= VERDICT:
            return rule.rank
        if self._survived(span[0]):
            return min(rule.rank, SURVIVED)
        warned = _WARNING.search(text, max(start, span[0] - 90), span[0])
        if warned or _COPES.search(text, span[1], min(end, span[1] + 80)):
            return WARNED if rule.rank >= SPECIFIC else 0
        if _GUESS.search(text, max(start, span[0] - 40), span[0]):
            return min(rule.rank, WARNED)
        return rule.rank

    def _survived(self, position: int) -> bool:
        return self._app_starts < position < self._worked_until

    def _is_harmless(self, span: Span, start: int, end: int) -> bool:
        line = self._log.lowered[start:end]
        return any(
            found.start() < span[1] and span[0] < found.end()
            for pattern in self._harmless
            if any(literal in line for literal in pattern.literals)
            for found in pattern.regex.finditer(self._log.text, start, end)
        )
