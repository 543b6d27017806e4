"""Requests per poll, beside a walk over every page of the same site."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import requests

from benchmarks.report import print_table
from monitor.demo.world import KEY, USER_ID
from monitor.model import DAY, HOUR
from monitor.sources.parse.task_list import parse_task_list
from tests.support.farm import INTERVAL, Backlog, Farm, Flood
from tests.support.rig import Rig


def full_walk(rig: Rig) -> int:
    """The lists alone, with no task page."""
    pages, more = 0, True
    while more:
        query = {"userid": USER_ID, "offset": 20 * pages}
        html = requests.get(f"{rig.site.url}results.php", query, cookies={"auth": KEY}).text
        pages, more = pages + 1, parse_task_list(html, 20 * pages).has_next
    return pages


def costs(kind: str, *, walk: bool = False) -> Iterator[tuple[int, int]]:
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), kind) as rig:
        farm = Farm(rig)

        def checked(used: int, polls: int = 1) -> tuple[int, int]:
            if not rig.view().record.catching_up:
                rig.assert_in_step()
            else:
                assert used == rig.config.projects[0].max_requests_per_poll
            return used, polls * full_walk(rig) if walk else 0

        yield checked(farm.idle_poll())
        yield checked(farm.busy_poll())
        yield checked(farm.periodic_requests_in_a_day(), DAY // INTERVAL)
        farm.add_pending(400)
        yield checked(farm.busy_poll())
        yield checked(farm.runaway_poll())
        assert [t for t in rig.titles if "failing" in t] == ["node0 is failing: GPU fault"]


def backlog(kind: str) -> list[object]:
    """4,000 of 8,000 tasks are pending, verdicts keep coming, and a host fails 12 tasks."""
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), kind) as rig:
        story = Backlog(rig, 8000)
        story.poll()
        return [kind, story.polls_until_told()]


def flood(kind: str, polls: int) -> list[object]:
    """100,000 tasks a day on 12 hosts, of which one fails a fifth and the others 1%."""
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), kind) as rig:
        story = Flood(rig, 100_000 * INTERVAL // DAY, [0.2] + [0.01] * 11, running_for=HOUR)
        for _ in range(polls):
            story.poll()
        bad, *good = story.rates
        worst = max(good, key=lambda host: abs(story.shown_ratio(host) - story.true_ratio(host)))
        ratios = [f"{story.shown_ratio(h):.1%} for {story.true_ratio(h):.1%}" for h in (bad, worst)]
        told = len({title.split()[0] for title in rig.titles if "failing" in title})
        counted = sum(map(story.shown_count, story.rates)) / sum(map(story.true_count, story.rates))
        return [kind, *ratios, f"{counted:.0%}", told, rig.view().record.requests_needed]


def run() -> None:
    cases = [
        ("Nothing changed", 1),
        ("100 tasks reported (2 failed) and 100 sent", 16),
        ("Periodic reads in an idle day", 60),
        ("100 reported and 100 sent, with 400 more pending", 18),
        ("One host fails 5,000 tasks: diagnosed and alerted in that poll", 60),
    ]
    rows = zip(cases, costs("stock", walk=True), costs("no status call"), strict=True)
    print_table(
        ["Case", "Target", "Requests", "Without `result_status.php`", "Full walk"],
        ([*case, used, plain, f"{walk:,}"] for case, (used, walk), (plain, _) in rows),
    )
    print_table(
        ["Site, with 4,000 tasks pending", "Polls until 12 failures are told of (target: 2)"],
        map(backlog, ["stock", "no status call", "old filters", "oldest lists", "einstein"]),
    )
    print_table(
        [
            "Site, at 100,000 tasks a day",
            "Ratio of the bad host",
            "Furthest out of the others",
            "Tasks counted",
            "Machines told of (target: 1)",
            "Budget advised",
        ],
        (flood(kind, DAY // INTERVAL) for kind in ("stock", "einstein")),
    )
