"""Regular expressions that are tried only where their literal text occurs."""

import heapq
import re
import string
from collections.abc import Iterator
from functools import cache, cached_property

# A pattern sees this much of a line around its literal, which keeps any pattern linear in time.
BEFORE, AFTER = 300, 400

_TOKEN = re.compile(
    r"\(\?(?:P<\w+>|:|<?[=!])?|\\(?:x\w\w|u\w{4}|\d+|.)|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\d*,?\d*\}|.",
    re.DOTALL,
)
_ESCAPED_SIGN = re.compile(r"\\\W")
_WORD = re.compile(r"[a-z]+")
_CAPITALS = string.ascii_uppercase + "".join(map(chr, range(0x400, 0x430)))  # Cyrillic too
_LOWER = str.maketrans(_CAPITALS, _CAPITALS.lower())


class Haystack:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lowered = text.translate(_LOWER)  # str.lower could shift positions
        # A log repeats its words, so this is far shorter, and rules out most patterns.
        self._words = " ".join({match[0] for match in _WORD.finditer(self.lowered)})

    def has(self, literal: str) -> bool:
        return _longest_word(literal) in self._words and literal in self.lowered

    def window(self, position: int) -> tuple[int, int]:
        """The part of the line around a position."""
        start, end = max(0, position - BEFORE), min(len(self.text), position + AFTER)
        line_start = self.text.rfind("\n", start, position) + 1
        line_end = self.text.find("\n", position, end)
        return line_start or start, end if line_end < 0 else line_end


class Pattern:
    def __init__(self, source: str) -> None:
        self.source = source
        needs = sorted(_needs(iter(_TOKEN.findall(source))), key=_rarity, reverse=True)
        self.literals = tuple(needs[0])
        self._also_needed = [texts for texts in needs[1:] if all(map(_WORD.search, texts))]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.source, re.IGNORECASE | re.MULTILINE)

    def literals_in(self, haystack: Haystack) -> list[str]:
        """Where to look. Nowhere, if the log lacks any other text that a match needs."""
        found = list(filter(haystack.has, self.literals))
        is_possible = found and all(any(map(haystack.has, texts)) for texts in self._also_needed)
        return found if is_possible else []

    def matches(self, haystack: Haystack) -> Iterator[re.Match[str]]:
        """Line by line. A long line is read in overlapping windows, so a match may repeat."""
        windows = [_windows(haystack, literal) for literal in self.literals_in(haystack)]
        barren: set[int] = set()  # a log that repeats itself is searched once
        for start, end in heapq.merge(*windows):
            seen = hash(haystack.text[max(0, start - 1) : end])
            if seen not in barren:
                found = list(self.regex.finditer(haystack.text, start, end))
                if not found and len(barren) < 1000:
                    barren.add(seen)
                yield from found


@cache
def _longest_word(literal: str) -> str:
    return max(map(str, _WORD.findall(literal)), key=len, default="")


def _windows(haystack: Haystack, literal: str) -> Iterator[tuple[int, int]]:
    position = haystack.lowered.find(literal)
    while position >= 0:
        start, end = haystack.window(position)
        yield start, end
        within_line = end == position + AFTER
        position = haystack.lowered.find(literal, position + AFTER // 4 if within_line else end + 1)


def _needs(tokens: Iterator[str]) -> list[list[str]]:
    """Every match of a group contains a text of each list. Reads up to the group's end."""
    found: list[str] = []
    needs: list[list[str]] = [[""]]  # for the current alternative; the last is the run being read
    for token in tokens:
        if token == ")":
            break
        if token == "|":
            found += max(needs, key=_rarity)
            needs = [[""]]
        elif token[0] == "(":
            inner = max(_needs(tokens), key=_rarity)
            is_consumed = token in ("(", "(?:") or token.startswith("(?P<")
            needs += [inner if is_consumed else [""], [""]]
        elif token in "?*" or token[0] == "{":  # what came before is optional
            if needs[-1] == [""] and len(needs) > 1:
                needs[-2] = [""]
            needs[-1:] = [[needs[-1][0][:-1]], [""], [""]]
        elif (token not in ".^$+" and _is_folded(token)) or _ESCAPED_SIGN.fullmatch(token):
            needs[-1] = [needs[-1][0] + token[-1].translate(_LOWER)]
        else:
            needs += [[""], [""]]
    return [found + max(needs, key=_rarity)] if found else needs


def _is_folded(token: str) -> bool:
    """Whether it is one character, and the haystack lowers its capital if it has one."""
    return len(token) == 1 and token.upper().translate(_LOWER) == token.lower()


def _rarity(texts: list[str]) -> float:
    return min(map(len, texts)) - len(texts) / 4 if all(texts) else -100
