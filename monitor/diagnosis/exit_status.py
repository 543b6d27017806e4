"""What an exit status means. One number can be the client's, the app's, a signal or Windows'."""

import re
from dataclasses import dataclass

from monitor.diagnosis.matching import Hit
from monitor.diagnosis.rulebook import Rulebook

WRAPPER_CHILD_FAILED = 195
# The client's verdicts. An app that exits with one of these means something of its own.
CLIENT_ONLY = frozenset({196, 197, 198, 199, 200, 201, 202, 203, 204, 209})

_OWN_CODE = "the app's own code"
_OWN_EXIT = re.compile(r"(?:process exited with code| - exit code) (-?\d{1,10})")
_SIGNAL = re.compile(r"process got signal (\d{1,3})")
_CHILD = re.compile(r"app exit status: (0x[0-9a-fA-F]{1,8})")
_FINISH = re.compile(r"called boinc_finish\((-?\d{1,10})\)")
_NEGATIVE = re.compile(r"[(\s:=](-\d{1,6})\b")
# As a wrapper's child status these are as likely to be the program's own exit code.
_WEAK_SIGNALS = frozenset({1, 2, 3, 5, 7, 13, 14})


@dataclass(frozen=True)
class Decoded:
    status: int | None = None
    meaning: str | None = None
    hit: Hit | None = None


def decode_exit(book: Rulebook, status: int | None, text: str) -> Decoded:
    own, signal = _OWN_EXIT.search(text), _SIGNAL.search(text)
    finish = _last(_FINISH, text)
    stated = own or signal or finish
    if status is None and stated:
        status = int(stated[1])
    child = _last(_CHILD, text)
    if child and status in (WRAPPER_CHILD_FAILED, None) and int(child[1], 16):
        meaning, hit = _child_status(book, int(child[1], 16), child.span())
        return Decoded(status, f"the wrapper's child ended with {child[1]}: {meaning}", hit)
    if status is None:
        return Decoded()
    span = stated.span() if stated else None
    if signal:
        return Decoded(status, *_look_up(book, "signal", status & 0x7F, span, "a signal"))
    if finish and int(finish[1]) != status and int(finish[1]) % 256 == status:
        true_code = int(finish[1])
        meaning, hit = _negative(book, true_code, finish.span())
        name = "" if meaning == _OWN_CODE else f": {meaning}"
        return Decoded(status, f"the app's {true_code} cut to 8 bits{name}", hit)
    return Decoded(status, *_plain_status(book, status, span, own, text))


def _plain_status(
    book: Rulebook, status: int, span: tuple[int, int] | None, own: re.Match[str] | None, text: str
) -> tuple[str, Hit | None]:
    if status == 0:
        return "the app ended normally", None
    if abs(status) >= 2**29:
        return _look_up(book, "ntstatus", status % 2**32, span, "a Windows status")
    if status < 0:
        return _negative(book, status, span)
    if status in book.tables["boinc"].codes and not (own and status in CLIENT_ONLY):
        return _look_up(book, "boinc", status, span, "")
    if not (own and "exit code" in own[0]):  # on Windows there are no signals and no shell
        # Without the client's message, a small number may be a signal as well as an exit code.
        is_signal = not own and not text.strip() and status < 32 and status not in _WEAK_SIGNALS
        if is_signal or 128 < status < 160:
            return _look_up(book, "signal", status & 0x7F, span, _OWN_CODE)
        if status in book.tables["shell"].codes:
            return _look_up(book, "shell", status, span, "")
    for number in _NEGATIVE.findall(text[-20_000:]):
        if int(number) % 256 == status and int(number) != status - 256:
            return f"the app's {number} cut to 8 bits", None
    return _OWN_CODE, None


def _child_status(book: Rulebook, status: int, span: tuple[int, int]) -> tuple[str, Hit | None]:
    if status >= 2**29:
        return _look_up(book, "ntstatus", status, span, "a Windows status")
    is_exit_code = status > 255 and status % 256 == 0  # older wrappers print the raw wait status
    status = status >> 8 if is_exit_code else status
    if status in book.tables["shell"].codes:
        return _look_up(book, "shell", status, span, "")
    if 128 < status < 160 or (status < 32 and not is_exit_code and status not in _WEAK_SIGNALS):
        meaning, hit = _look_up(book, "signal", status & 0x7F, span, "")
        if hit:
            # It could be an exit code, so the log's own words come first.
            return meaning, Hit(hit.rule, hit.rank if status > 128 else min(hit.rank, 30), span)
    return f"its own code {status}", None


def _negative(book: Rulebook, code: int, span: tuple[int, int] | None) -> tuple[str, Hit | None]:
    table = "opencl" if code <= -1000 else "boinc"
    return _look_up(book, table, code, span, _OWN_CODE)


def _look_up(
    book: Rulebook, table_id: str, code: int, span: tuple[int, int] | None, otherwise: str
) -> tuple[str, Hit | None]:
    table = book.tables[table_id]
    rule = table.codes.get(code)
    if rule is None:
        return otherwise, None
    return table.names[code] or rule.summary, Hit(rule, rule.rank, span) if rule.rank else None


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    found = None
    for match in pattern.finditer(text):
        found = match
    return found
