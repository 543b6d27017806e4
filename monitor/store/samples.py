"""The failed tasks whose pages were read: their logs, findings and other copies."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from monitor import codec
from monitor.model import (
    Build,
    Finding,
    Period,
    Sample,
    State,
    Task,
)
from monitor.model.projects import Workunit
from monitor.store import tasks
from monitor.store.database import Db
from monitor.store.failures import touch_neighbours
from monitor.store.sql import SAME_BUILD


def of_build(db: Db, project: int, build: Build, span: Period) -> list[Sample]:
    rows = db.execute(
        "SELECT t.*, s.finding, s.copies, s.workunit_failed FROM tasks t INDEXED BY tasks_bad"
        " JOIN samples s ON (s.project, s.task_id) = (t.project, t.id)"
        f" WHERE is_bad AND t.project = ? AND ended BETWEEN ? AND ? AND {SAME_BUILD}",
        (project, *span, *build),
    )
    return [
        Sample(
            tasks.from_row(row),
            State(row["listed"]),
            codec.loads(row["finding"], Finding),
            _copies(row["copies"]),
            no_more_copies=bool(row["workunit_failed"]),
        )
        for row in rows
    ]


def save(
    db: Db, project: int, task_id: int, stderr: str, finding: Finding, rules: str, now: float
) -> None:
    db.execute(
        "REPLACE INTO samples (project, task_id, read_at, finding, rules_version, stderr)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (project, task_id, now, codec.dumps(finding), rules, zlib.compress(stderr.encode(), 9)),
    )
    touch_neighbours(db, project, task_id)


def errors(db: Db, project: int, since: float) -> list[tuple[Task, list[Task] | None]]:
    """The errors whose pages were read, newest first, with their other copies."""
    rows = db.execute(
        "SELECT t.*, s.copies FROM samples s CROSS JOIN tasks t"
        " ON (t.project, t.id) = (s.project, s.task_id)"
        " WHERE s.project = ? AND read_at >= ? AND t.state = 'error' ORDER BY ended DESC",
        (project, since),
    )
    return [(tasks.from_row(row), _copies(row["copies"])) for row in rows]


def save_workunit(db: Db, project: int, task_id: int, workunit: Workunit) -> None:
    db.execute(
        "UPDATE samples SET copies = ?, workunit_failed = ? WHERE (project, task_id) = (?, ?)",
        (codec.dumps(workunit.copies), workunit.has_failed, project, task_id),
    )
    touch_neighbours(db, project, task_id)


def plan_look_at_copies(db: Db, project: int, task_id: int, due: float | None) -> None:
    query = "UPDATE samples SET copies_due = ? WHERE (project, task_id) = (?, ?)"
    db.execute(query, (due, project, task_id))


class Waiting(NamedTuple):
    task: Task
    read_at: float
    never_looked: bool


def copies_due(db: Db, project: int, now: float) -> list[Waiting]:
    """Returns the samples whose work units are due: unread ones first, then the longest due."""
    rows = db.execute(
        "SELECT t.*, s.read_at, s.copies IS NULL AS unseen"
        " FROM samples s INDEXED BY samples_waiting"
        " JOIN tasks t ON (t.project, t.id) = (s.project, s.task_id)"
        " WHERE s.project = ? AND copies_due <= ? ORDER BY unseen DESC, copies_due LIMIT 100",
        (project, now),
    )
    return [Waiting(tasks.from_row(row), row["read_at"], bool(row["unseen"])) for row in rows]


def page(db: Db, project: int, task_id: int) -> tuple[str, list[Task] | None] | None:
    """The stored stderr and other copies."""
    row = db.execute(
        "SELECT stderr, copies FROM samples WHERE (project, task_id) = (?, ?)", (project, task_id)
    ).fetchone()
    return (zlib.decompress(row[0]).decode(), _copies(row[1])) if row else None


def outdated(db: Db, project: int, rules: str) -> Iterator[int]:
    query = "SELECT task_id FROM samples WHERE project = ? AND rules_version != ?"
    return (row[0] for row in db.execute(query, (project, rules)).fetchall())


def save_finding(db: Db, project: int, task_id: int, finding: Finding, rules: str) -> None:
    db.execute(
        "UPDATE samples SET finding = ?, rules_version = ? WHERE (project, task_id) = (?, ?)",
        (codec.dumps(finding), rules, project, task_id),
    )


def _copies(json: str | None) -> list[Task] | None:
    return None if json is None else codec.loads(json, list[Task])
