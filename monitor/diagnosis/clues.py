"""Reading an error that no pattern knows, by the kinds of word in it.

"GPU 0: too little memory" and "insufficient VRAM on device" share no phrase. Both hold a word for
a GPU, one for memory and one for shortage, and that is a clue.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

# Characters between a clue's first term and each other one.
REACH = 50

# What follows these is the app's guess at the cause, and often lists several.
_ADVICE = re.compile(
    r"\b(?:if (?:you|this|the)|you (?:may|can|might)|consider|(?:note|hint|usage):)", re.IGNORECASE
)
# A machine called "gpu01", or a program called "sieve_cuda", is no clue.
_NAMES = re.compile(
    r"""
    ^\[[\w.-]+:\d+\]                                     # MPI's machine
    | ^\w{3}\ +\d+\ [\d:]{8}\ [\w.-]+                    # syslog's machine
    | (?<=\(core\ dumped\)).* | (?<=\ \ )\.{0,2}/\S.*    # the command that a shell saw die
    | (?<=Command\ ')\[.*\] | (?<=Error\ in\ `)[^']*     # Python's and glibc's
    """,
    re.VERBOSE,
)
_FOLDERS = re.compile(r"(?<![^\s\"'(=`])(?:[^\s/\\\"'(=`]*[/\\]+){2,}")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NEGATION = re.compile(r"(?:n['\u2019]t|(?<=\bcan)not|\b(?:unable|failed|impossible) to)\b")
_WORD = re.compile(r"[a-z0-9]+")


class Term:
    """A kind of word: phrases with commas between them, where `alloc*` has any ending."""

    def __init__(self, phrases: str) -> None:
        self._texts = [f" {' '.join(p.split())} ".replace("* ", "") for p in phrases.split(",")]

    def places(self, words: str) -> list[int]:
        found = [text for text in self._texts if text in words]
        return [match.start() for text in found for match in re.finditer(text, words)]


class Wording:
    """A line as words, and where each term is in them."""

    def __init__(self, line: str) -> None:
        text = _FOLDERS.sub("pathname ", _ADVICE.split(_NAMES.sub("", line))[0])
        # As written, and again with names split: `OpenCL` is one word and `NoDevice` is two.
        readings = (_NEGATION.sub(" not", each.lower()) for each in (text, _HUMP.sub(" ", text)))
        self._words = ("|" * REACH).join(f" {' '.join(_WORD.findall(r))} " for r in readings)
        self._places: dict[Term, list[int]] = {}

    def says(self, first: Term, *others: Term) -> bool:
        return any(
            all(any(abs(there - here) <= REACH for there in self._of(term)) for term in others)
            for here in self._of(first)
        )

    def _of(self, term: Term) -> list[int]:
        if term not in self._places:
            self._places[term] = term.places(self._words)
        return self._places[term]


@dataclass(frozen=True)
class Clue:
    """Terms that one line has in any order, `near:` terms in its context, and no `not:` term."""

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

    def fits(self, line: Wording, context: list[Wording]) -> bool:
        return (
            line.says(*self.said)
            and not any(map(line.says, self.absent))
            and all(any(other.says(term) for other in [line, *context]) for term in self.near)
        )
