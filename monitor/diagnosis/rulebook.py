"""Loading the rules: ours from `rules/`, and the user's from the files that the config names."""

import hashlib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from monitor import __version__
from monitor.diagnosis.clues import Clue, Term
from monitor.diagnosis.patterns import Pattern
from monitor.model import Cause
from monitor.text import decode, one_line

# A user's rule knows their case better than ours do, the client's own verdicts included.
USER_RANK = 95
_SHORTHANDS = {
    "{cannot}": "(?:cannot|can not|can't|could not|couldn't|unable to|failed to)",
    "{child_status}": "(?:exit(?:ed with)? (?:code|status)|returncode"
    "|abnormally.{1,20}(?:code|status|value))[:= ]{1,3}",
    "{denied_translated}": "(?:keine berechtigung|zugriff verweigert|permission non accordée"
    "|accès refusé|permiso denegado|acceso denegado|permesso negato|accesso negato"
    "|permissão negada|toegang geweigerd|brak dostępu|operace zamítnuta|отказано в доступе"
    "|权限不够|拒绝访问|拒絕不符權限的操作|許可がありません)",
}


class RuleError(Exception):
    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


@dataclass(frozen=True)
class Rule:
    id: str
    cause: Cause
    rank: int
    summary: str
    patterns: tuple[Pattern, ...] = ()
    advice: tuple[str, ...] = ()
    sample: str = ""
    near_miss: str = ""
    clues: tuple[Clue, ...] = ()


@dataclass(frozen=True)
class CodeTable:
    """An API's error numbers. Its patterns capture the number as `code`."""

    id: str
    patterns: tuple[Pattern, ...]
    codes: dict[int, Rule]
    names: dict[int, str]
    sample: str
    near_miss: str
    context: tuple[str, ...]  # if given, the log must have one of these somewhere


@dataclass(frozen=True)
class Harmless:
    """Text that looks like an error and is none. It cancels the matches that it overlaps."""

    id: str
    patterns: tuple[Pattern, ...]
    sample: str


@dataclass
class Rulebook:
    rules: list[Rule] = field(default_factory=list)
    tables: dict[str, CodeTable] = field(default_factory=dict)
    harmless: list[Harmless] = field(default_factory=list)
    terms: dict[str, Term] = field(default_factory=dict)
    version: str = __version__


def load_rulebook(user_files: Sequence[Path] = ()) -> Rulebook:
    book = Rulebook()
    problems: list[str] = []
    for file in sorted((files(__package__) / "rules").iterdir(), key=lambda file: file.name):
        problems += _add(book, file.name, file.read_text("utf-8"), trusted=True)
    for path in user_files:
        try:
            problems += _add(book, str(path), decode(path.read_bytes()), trusted=False)
        except OSError as error:
            problems.append(f"{path}: cannot read it: {error.strerror}")
    if problems:
        raise RuleError(problems)
    return book


def _add(book: Rulebook, name: str, text: str, *, trusted: bool) -> list[str]:
    book.version = hashlib.sha256((book.version + text).encode()).hexdigest()[:16]
    try:
        sections = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return [f"{name}: not valid TOML: {error}"]
    problems = []
    for section, entries in sections.items():
        if section not in (_ADDERS if trusted else _USER_SECTIONS) or not isinstance(entries, list):
            problems.append(f"{name}: {one_line(section)}: write [[rule]] or [[harmless]]")
            continue
        for number, values in enumerate(entries, 1):
            entry = _Entry(values if isinstance(values, dict) else {}, trusted)
            _ADDERS[section](book, entry)
            label = one_line(str(entry.values.get("id", number)))
            problems += [f"{name}: {section} {label}: {text}" for text in entry.finish()]
    return problems


def _spelled_out(pattern: str) -> str:
    for shorthand, meaning in _SHORTHANDS.items():
        pattern = pattern.replace(shorthand, meaning)
    return pattern


class _Entry:
    def __init__(self, values: dict[str, Any], trusted: bool) -> None:
        self.values = values
        self.trusted = trusted  # our own patterns are checked by the tests, and compiled on need
        self.problems: list[str] = []
        self._known: set[str] = set()

    def get(self, key: str, default: Any = None) -> Any:
        self._known.add(key)
        return self.values.get(key, default)

    def text(self, key: str, default: str | None = None) -> str:
        value = self.get(key, default)
        if isinstance(value, str):
            return value
        self.problems.append(f"{key} is missing, or is not text")
        return ""

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.get(key, [])
        values = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) for item in values):
            return tuple(values)
        self.problems.append(f"{key} must be a list of texts")
        return ()

    def patterns(self) -> tuple[Pattern, ...]:
        patterns: list[Pattern] = []
        for source in self.texts("patterns"):
            try:
                if not self.trusted:
                    re.compile(source)
                patterns.append(Pattern(_spelled_out(source) if self.trusted else source))
            except re.error as error:
                self.problems.append(f"pattern {source!r}: {error}")
        if not self.trusted and not self.values.get("patterns"):
            self.problems.append("patterns is missing. Add patterns = ['the text to look for']")
        return tuple(patterns)

    def check_examples(self, patterns: Sequence[Pattern], sample: str, near_miss: str) -> None:
        if self.trusted or not patterns:
            return
        if sample and not any(pattern.regex.search(sample) for pattern in patterns):
            self.problems.append("no pattern matches its sample")
        if near_miss and any(pattern.regex.search(near_miss) for pattern in patterns):
            self.problems.append("a pattern matches its near_miss")

    def finish(self) -> list[str]:
        unknown = [key for key in self.values if key not in self._known]
        return self.problems + [f"unknown key {one_line(key)}" for key in unknown]


def _cause(entry: _Entry) -> Cause:
    name = entry.text("cause")
    if name and (name not in set(Cause) or name == Cause.NONE):
        entry.problems.append(f"cause {name!r} is not one of those in docs/causes.md")
    return Cause(name) if name in set(Cause) else Cause.UNKNOWN


def _add_rule(book: Rulebook, entry: _Entry) -> None:
    rank = entry.get("rank", USER_RANK)
    if type(rank) is not int or not 1 <= rank <= 100:
        entry.problems.append("rank must be a whole number from 1 to 100")
    clues = entry.texts("clues") if entry.trusted else ()
    rule = Rule(
        id=entry.text("id"),
        cause=_cause(entry),
        rank=rank,
        summary=entry.text("summary", ""),
        patterns=entry.patterns(),
        advice=entry.texts("advice"),
        sample=entry.text("sample", ""),
        near_miss=entry.text("near_miss", ""),
        clues=tuple(Clue.parse(source, book.terms) for source in clues),
    )
    entry.check_examples(rule.patterns, rule.sample, rule.near_miss)
    if not entry.trusted and any(other.id == rule.id for other in book.rules):
        entry.problems.append("another rule has this id")
    book.rules.append(rule)


def _add_harmless(book: Rulebook, entry: _Entry) -> None:
    harmless = Harmless(entry.text("id"), entry.patterns(), entry.text("sample", ""))
    entry.check_examples(harmless.patterns, harmless.sample, "")
    book.harmless.append(harmless)


def _add_table(book: Rulebook, entry: _Entry) -> None:
    """A row is `number = [names, cause, rank, meaning]`. Its names also match on their own."""
    table_id, title = entry.text("id"), entry.text("title")
    match_names = entry.get("match_names", True)
    codes, names = {}, {}
    if same_as := entry.get("codes_of"):
        codes, names = book.tables[same_as].codes, book.tables[same_as].names
    for key, (spellings, cause, rank, meaning) in entry.get("codes", {}).items():
        number = int(key, 0)
        names[number] = spellings.partition(" ")[0]
        summary = f"{meaning} ({title} {key}{', ' if spellings else ''}{names[number]})."
        codes[number] = Rule(f"{table_id}:{key}", Cause(cause), rank, summary)
        if spellings and rank and match_names:
            patterns = tuple(Pattern(rf"\b{name}\b") for name in spellings.split())
            book.rules.append(Rule(f"{table_id}:{key}", Cause(cause), rank, summary, patterns))
    book.tables[table_id] = CodeTable(
        table_id,
        entry.patterns(),
        codes,
        names,
        entry.text("sample", ""),
        entry.text("near_miss", ""),
        entry.texts("context"),
    )


def _add_terms(book: Rulebook, entry: _Entry) -> None:
    book.terms |= {name: Term(entry.text(name)) for name in entry.values}


_ADDERS = {"rule": _add_rule, "harmless": _add_harmless, "table": _add_table, "terms": _add_terms}
_USER_SECTIONS = ("rule", "harmless")
