"""Requests per poll, beside a walk over every page of the same site."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import requests

from benchmarks.report import print_table
from monitor.demo.world import KEY, USER_ID
from monitor.model import DAY
from monitor.sites.parse.task_list import parse_task_list
from tests.support.farm import INTERVAL, Farm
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
        assert rig.titles == ["node0 is failing: GPU fault"]


def run() -> None:
    cases = [
        ("Nothing changed", 2),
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
