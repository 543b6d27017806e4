"""The `poll` command."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from monitor.cli.setup import start_logging, working_config
from monitor.cli.status import print_status
from monitor.config import Project
from monitor.cycle import Cycle
from monitor.diagnosis.rulebook import load_rulebook
from monitor.sites.client import Visits
from monitor.snapshot import take_snapshot
from monitor.store import reading, writing

QUIET_FOR = 15  # seconds between lines of progress, where there is no terminal


def poll(path: Path | None) -> int:
    start_logging(logging.WARNING, stamped=False)
    config = working_config(path)
    cycle = Cycle(config, load_rulebook(config.rule_files))
    with writing(config.database):
        with showing_progress(cycle.visits):
            all_read = cycle.once()
        with reading(config.database) as db:
            print_status(take_snapshot(db, config, time.time()))
    return 0 if all_read else 1


@contextmanager
def showing_progress(visits: Visits) -> Iterator[None]:
    console = Console(stderr=True)
    columns = (
        TextColumn("Reading {task.description}", markup=False),
        BarColumn(),
        TextColumn("request {task.completed} of at most {task.total}"),
    )
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    bars = {}
    last_line: dict[str, float] = {}

    def show(project: Project, requests: int) -> None:
        name, budget, now = project.name, project.max_requests_per_poll, time.monotonic()
        if name not in bars:
            bars[name] = progress.add_task(name, total=budget)
        progress.update(bars[name], completed=requests)
        if not console.is_terminal and now - last_line.setdefault(name, now) >= QUIET_FOR:
            last_line[name] = now
            print(f"Reading {name}: request {requests} of at most {budget}", file=sys.stderr)

    visits.on_progress = show
    with progress:
        yield
