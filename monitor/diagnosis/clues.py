"""Reading an error that no pattern knows, by the kinds of word in it.

"GPU 0: too little memory" and "insufficient VRAM on device" share no phrase. Both hold a word for
a GPU, one for memory and one for shortage, and that is a clue.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

# Clues are loose, so they see only the log's last lines, and those around a fatal word.
LAST_LINES = 6
BEFORE_FATAL, AFTER_FATAL = 2, 4
NEAR, NEAR_FRAMES = 3, 24
REACH = 50  # characters between a clue's first term and each other one
MOST_LINES = 80
LINE_WIDTH = 400
TAIL = 64 * 1024

_FATAL = re.compile(
    r"err(?:or|:)|fatal|fail|exception|abort|terminat|panic|critical|severe|segmentation|\bsig[a-z]{3,4}\b"
    r"|boinc_finish"
)
_FRAME = re.compile(r'\s{1,9}(?:File "|at \S)|#\d{1,3} +0x|.{0,300}\[0x[0-9a-f]{1,16}\]$')
_SETTING = re.compile(r"[:=] *(?:no|none|off|disabled|false)\W*$", re.IGNORECASE)
# What follows these is a guess at the cause, and often lists several.
_ADVICE = re.compile(
    r"\b(?:if (?:you|this|the)|you (?:may|can|might)|consider|(?:note|hint|usage):)", re.IGNORECASE
)
_FOLDERS = re.compile(r"(?<![^\s\"'(=`])(?:[^\s/\\\"'(=`]*[/\\]+){2,}")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NEGATION = re.compile(r"(?:n['\u2019]t|(?<=\bcan)not|\b(?:unable|failed|impossible) to)\b")
_WORD = re.compile(r"[a-z0-9]+")


class Term:
    """A kind of word: phrases with commas between them, where `alloc*` is any ending."""

    def __init__(self, phrases: str) -> None:
        self._texts = [f" {' '.join(p.split())} ".replace("* ", "") for p in phrases.split(",")]

    def places(self, words: str) -> list[int]:
        found = [text for text in self._texts if text in words]
        return [match.start() for text in found for match in re.finditer(text, words)]


class Line:
    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.span = start, start + len(text)
        self._places: dict[Term, list[int]] = {}

    @cached_property
    def words(self) -> str:
        """As written, and again with names split: `OpenCL` is one word and `NoDevice` two."""
        text = _FOLDERS.sub("", _ADVICE.split(self.text[:LINE_WIDTH])[0])
        readings = (_NEGATION.sub(" not", each.lower()) for each in (text, _HUMP.sub(" ", text)))
        return ("|" * REACH).join(f" {' '.join(_WORD.findall(reading))} " for reading in readings)

    def places(self, term: Term) -> list[int]:
        if term not in self._places:
            self._places[term] = term.places(self.words)
        return self._places[term]

    def says(self, first: Term, *others: Term) -> bool:
        return any(
            all(any(abs(there - here) <= REACH for there in self.places(term)) for term in others)
            for here in self.places(first)
        )


@dataclass(frozen=True)
class Passage:
    line: Line
    around: list[Line]  # the line itself too


@dataclass(frozen=True)
class Clue:
    """Terms that one line has in any order, `near:` terms close by, and `not:` terms absent."""

    said: tuple[Term, ...]
    near: tuple[Term, ...]
    absent: tuple[Term, ...]

    @classmethod
    def parse(cls, source: str, terms: Mapping[str, Term]) -> "Clue":
        parts = [part.rpartition(":") for part in source.split()]
        return cls(
            *(
                tuple(terms[name] for role, _, name in parts if role == wanted)
                for wanted in ("", "near", "not")
            )
        )

    def fits(self, passage: Passage) -> bool:
        return (
            passage.line.says(*self.said)
            and not any(map(passage.line.says, self.absent))
            and all(any(line.says(term) for line in passage.around) for term in self.near)
        )


def last_words(text: str) -> list[Passage]:
    """Where an app may have said why it stopped."""
    lines = list(_lines(text, max(0, len(text) - TAIL)))
    chosen = set(range(len(lines))[-LAST_LINES:])
    for number, line in enumerate(lines):
        if _FATAL.search(line.text[:LINE_WIDTH].lower()):
            chosen.update(
                range(len(lines))[max(0, number - BEFORE_FATAL) : number + AFTER_FATAL + 1]
            )
    return [
        Passage(lines[n], [lines[n], *_close(reversed(lines[:n])), *_close(lines[n + 1 :])])
        for n in sorted(chosen)[-MOST_LINES:]
        if _is_message(lines[n].text, lines[n - 1].text if n else "")
    ]


def _is_message(line: str, previous: str) -> bool:
    """Not a setting, a stack frame, or the source code that Python prints below one."""
    is_code = previous.startswith('  File "') and line.startswith("    ")
    return not (is_code or _FRAME.match(line) or _SETTING.search(line[-20:]))


def _close(lines: Iterable[Line]) -> Iterator[Line]:
    """Indented lines are not counted, so that an error reaches all of its stack trace."""
    counted = 0
    for line in islice(lines, NEAR_FRAMES):
        yield line
        counted += not line.text.startswith((" ", "\t", "#"))
        if counted == NEAR:
            return


def _lines(text: str, start: int) -> Iterator[Line]:
    for line in text[start:].split("\n"):
        if any(map(str.isalpha, line[:LINE_WIDTH])):
            yield Line(line, start)
        start += len(line) + 1
