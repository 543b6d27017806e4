"""Every shipped rule, against its own sample and near miss."""

import re

import pytest

from monitor.diagnosis.engine import find_cause
from monitor.diagnosis.manual import manual
from monitor.diagnosis.matching import find_hits
from monitor.diagnosis.patterns import Haystack
from monitor.model import Cause, State
from tests.support.logs import HARMLESS_60_KB
from tests.support.needs import ROOT
from tests.support.rig import rulebook

BOOK = rulebook()
WRITTEN = [rule for rule in BOOK.rules if ":" not in rule.id]  # the rest come from code tables
TABLES = [table for table in BOOK.tables.values() if table.patterns]


def each(entries):
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.id)


def hits(text):
    return {hit.rule.id for hit in find_hits(BOOK, Haystack(text))}


@each(WRITTEN)
def test_a_rule_names_its_sample_and_not_its_near_miss(entry):
    assert entry.summary and entry.near_miss
    assert entry.id in hits(entry.sample)
    assert entry.id not in hits(entry.near_miss)
    assert find_cause(BOOK, entry.sample, state=State.ERROR).cause is entry.cause
    assert find_cause(BOOK, HARMLESS_60_KB + entry.sample, state=State.ERROR).cause is entry.cause


@each(TABLES)
def test_a_code_table_reads_its_sample_and_not_its_near_miss(entry):
    own = {rule.id for rule in entry.codes.values()}
    assert hits(entry.sample) & own
    assert not hits(entry.near_miss) & own


@each(BOOK.harmless)
def test_a_harmless_line_names_no_cause(entry):
    assert any(pattern.regex.search(entry.sample) for pattern in entry.patterns)
    assert find_cause(BOOK, entry.sample, state=State.ERROR).cause is Cause.UNKNOWN


def test_every_pattern_has_a_literal_to_look_for_and_no_unbounded_wildcard():
    for entry in (*BOOK.rules, *TABLES, *BOOK.harmless):
        for pattern in entry.patterns:
            assert pattern.regex and all(pattern.literals), pattern.source
            outside_classes = re.sub(r"\\.|\[[^]]*\]", "x", pattern.source)
            assert not re.search(r"\.[*+]", outside_classes), pattern.source


def test_looking_for_literals_first_misses_no_match():
    samples = "\n".join(entry.sample for entry in (*WRITTEN, *TABLES, *BOOK.harmless))
    for line in map(Haystack, samples.split("\n")):
        for pattern in (pattern for entry in (*WRITTEN, *TABLES) for pattern in entry.patterns):
            assert any(pattern.matches(line)) == bool(pattern.regex.search(line.text))


def test_every_cause_can_be_named():
    by_state = {find_cause(BOOK, "", state=state).cause for state in State}
    assert by_state | {rule.cause for rule in BOOK.rules} == set(Cause)


def test_the_page_of_causes_is_current():
    assert (ROOT / "docs/causes.md").read_text() == manual(BOOK), "run make generate"
