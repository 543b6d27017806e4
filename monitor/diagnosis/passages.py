"""The places in a log where the app may have said why it stopped."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

TAIL = 64 * 1024
LINE_WIDTH = 400
LAST_LINES = 6
BEFORE_FATAL, AFTER_FATAL = 2, 4
MOST_PASSAGES = 80
CONTEXT_LINES, CONTEXT_FRAMES = 3, 24

_FATAL = re.compile(
    r"err(?:or|:)|fatal|fail|exception|abort|terminat|panic|critical|severe|segmentation"
    r"|\bsig[a-z]{3,4}\b|boinc_finish"
)
_FRAME = re.compile(r'\s{1,9}(?:File "|at \S)|#\d{1,3} +0x|.{0,300}\[0x[0-9a-f]{1,16}\]$')
_SETTING = re.compile(r"[:=] *(?:no|none|off|disabled|false)\W*$", re.IGNORECASE)
_CLIENTS = re.compile(r"^</stderr_txt>|called boinc_finish|app exit status:| exited; CPU time ")


@dataclass(frozen=True)
class Passage:
    span: tuple[int, int]
    line: str
    context: list[str]
    is_last: bool


@dataclass(frozen=True)
class _Line:
    start: int
    text: str
    is_fatal: bool
    is_frame: bool


def last_passages(text: str) -> list[Passage]:
    """The last lines, and those around a fatal word, but for stack frames and settings."""
    lines = list(_lines(text, max(0, len(text) - TAIL)))
    numbers = range(len(lines))
    chosen = set(numbers[-LAST_LINES:])
    for n in numbers:
        if lines[n].is_fatal:
            chosen.update(numbers[max(0, n - BEFORE_FATAL) : n + AFTER_FATAL + 1])
    messages = [
        n for n in sorted(chosen) if not lines[n].is_frame and not _SETTING.search(lines[n].text)
    ]
    own = [n for n in messages if not _CLIENTS.search(lines[n].text)]
    return [_passage(lines, n, [n] == own[-1:]) for n in messages[-MOST_PASSAGES:]]


def _passage(lines: list[_Line], n: int, is_last: bool) -> Passage:
    # What the app printed while it still worked says nothing of the error.
    before = [line for line in _close(reversed(lines[:n])) if line.is_fatal or line.is_frame]
    context = [line.text for line in (*before, *_close(lines[n + 1 :]))]
    line = lines[n]
    return Passage((line.start, line.start + len(line.text)), line.text, context, is_last)


def _close(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Frames are not counted, so that an error reaches all of its stack trace."""
    counted = 0
    for line in islice(lines, CONTEXT_FRAMES):
        yield line
        counted += not line.is_frame
        if counted == CONTEXT_LINES:
            return


def _lines(text: str, start: int) -> Iterator[_Line]:
    previous = ""
    for whole in text[start:].split("\n"):
        line = whole[:LINE_WIDTH]
        if any(map(str.isalpha, line)):
            is_code = previous.startswith('  File "') and line.startswith("    ")  # Python shows it
            is_frame = is_code or bool(_FRAME.match(line))
            yield _Line(start, line, bool(_FATAL.search(line.lower())), is_frame)
        start += len(whole) + 1
        previous = line
