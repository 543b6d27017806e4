"""Failed tasks and their diagnoses."""

import hashlib
from typing import NamedTuple

from monitor import codec
from monitor.model import (
    ALIKE_WITHIN,
    Diagnosis,
    Failure,
    Period,
    State,
    Task,
)
from monitor.store import tasks
from monitor.store.database import Db
from monitor.store.sql import FAILED, SAME_BUILD, SUCCEEDED, TASKS_OF_RESOURCE

# Keeps memory flat when a host has failed tens of thousands of tasks.
NEIGHBOURS = 1500
LATEST_TASKS = 100


def newest_stale(db: Db, project: int) -> tuple[Task, int] | None:
    """Returns a task that must be diagnosed again, and when it ended."""
    row = db.execute(
        "SELECT * FROM tasks INDEXED BY tasks_stale WHERE project = ? AND stale"
        " ORDER BY ended DESC, id DESC LIMIT 1",
        (project,),
    ).fetchone()
    return (tasks.from_row(row), row["ended"]) if row else None


def around(db: Db, project: int, task: Task, ended: int, span: Period) -> list[Failure]:
    """The task, and the nearest others of its app version that ended badly."""
    found = []
    for side, order in (("<=", "DESC"), (">", "ASC")):
        rows = db.execute(
            "SELECT id, host_id, listed, exit_status, ended,"
            " coalesce(run_seconds, cpu_seconds) > 0, NOT purged AND NOT EXISTS"
            "   (SELECT 1 FROM samples s WHERE (s.project, s.task_id) = (t.project, t.id))"
            " FROM tasks t INDEXED BY tasks_bad WHERE is_bad AND project = ?"
            f" AND ended BETWEEN ? AND ? AND (ended, id) {side} (?, ?) AND {SAME_BUILD}"
            f" ORDER BY ended {order}, id {order} LIMIT {NEIGHBOURS}",
            (project, *span, ended, task.id, *task.build),
        )
        found += [
            Failure(r[0], r[1], State(r[2]), r[3], r[4], bool(r[5]), bool(r[6])) for r in rows
        ]
    return found


def other_apps(db: Db, project: int, like: Task, host_id: int, span: Period) -> tuple[int, int]:
    """Counts the host's other apps on that resource that only fail, and those that work."""
    row = db.execute(
        "SELECT total(good = 0 AND bad > 1), total(good > 0) FROM"
        f" (SELECT sum({SUCCEEDED}) good, sum(state = 'error') bad FROM"
        f"   (SELECT app, state FROM {TASKS_OF_RESOURCE} AND ended BETWEEN ? AND ?"
        f"   ORDER BY ended DESC LIMIT {LATEST_TASKS})"
        "  WHERE app != ? GROUP BY app)",
        (project, host_id, like.resource, *span, like.app),
    ).fetchone()
    return int(row[0]), int(row[1])


def onset(db: Db, project: int, like: Task, host_id: int, cause: str, ended: int) -> int:
    """Finds the start of a run of failures, each within ALIKE_WITHIN of the next."""
    while row := db.execute(
        "SELECT ended FROM tasks INDEXED BY tasks_bad WHERE is_bad AND project = ?"
        " AND ended >= ? AND ended < ? AND host_id = ? AND coalesce(cause, ?) = ?"
        f" AND {SAME_BUILD} ORDER BY ended LIMIT 1",
        (project, ended - ALIKE_WITHIN, ended, host_id, cause, cause, *like.build),
    ).fetchone():
        ended = row[0]
    return ended


def diagnosis_id(db: Db, diagnosis: Diagnosis) -> int:
    json = codec.dumps(diagnosis)
    digest = hashlib.sha256(json.encode()).hexdigest()[:32]
    db.execute("INSERT OR IGNORE INTO diagnoses (digest, json) VALUES (?, ?)", (digest, json))
    return int(db.execute("SELECT id FROM diagnoses WHERE digest = ?", (digest,)).fetchone()[0])


def diagnosis(db: Db, id_: int | None) -> Diagnosis | None:
    row = db.execute("SELECT json FROM diagnoses WHERE id = ?", (id_,)).fetchone()
    return codec.loads(row[0], Diagnosis) if row else None


class Assignment(NamedTuple):
    diagnosis: int
    cause: str
    blame: str | None
    sample_id: int | None
    turn: int | None  # its place in the queue of pages to read


def assign(db: Db, project: int, failure: Failure, new: Assignment) -> None:
    """A page that has been put off is not queued again, so that no alert waits for it."""
    failed_page = "SELECT 1 FROM put_off WHERE (project, topic, about) = (?, 'task', ?)"
    if new.turn and db.execute(failed_page, (project, failure.id)).fetchone():
        new = new._replace(turn=None)
    db.execute(
        "UPDATE tasks SET (diagnosis, cause, blame, sample_id, turn, stale) = (?, ?, ?, ?, ?, 0)"
        " WHERE (project, id) = (?, ?)"
        " AND (diagnosis, cause, blame, sample_id, turn, stale) IS NOT (?, ?, ?, ?, ?, 0)",
        (*new, project, failure.id, *new),
    )


def wanted(db: Db, project: int, limit: int) -> list[Task]:
    """Returns the tasks whose pages are to be read next."""
    rows = db.execute(
        "SELECT * FROM tasks INDEXED BY tasks_wanted WHERE project = ? AND turn IS NOT NULL"
        " ORDER BY turn, ended DESC LIMIT ?",
        (project, limit),
    )
    return [tasks.from_row(row) for row in rows]


def stop_wanting(db: Db, project: int, task_id: int) -> None:
    db.execute("UPDATE tasks SET turn = NULL WHERE (project, id) = (?, ?)", (project, task_id))


def save_device(db: Db, project: int, task_id: int, device: int | None) -> None:
    """Stores the GPU that a task's page names, or -1 if it names none."""
    db.execute(
        "UPDATE tasks SET device = ? WHERE (project, id) = (?, ?)",
        (-1 if device is None else device, project, task_id),
    )


def touch_neighbours(db: Db, project: int, task_id: int) -> None:
    """Marks the host's failures around a task, so that they are diagnosed again."""
    row = db.execute(
        "SELECT host_id, ended, app FROM tasks WHERE (project, id) = (?, ?)", (project, task_id)
    ).fetchone()
    db.execute(
        "UPDATE tasks INDEXED BY tasks_bad SET stale = 1 WHERE is_bad AND NOT stale"
        " AND project = ? AND host_id = ? AND ended BETWEEN ? AND ? AND app IS ?",
        (project, row[0], (row[1] or 0) - ALIKE_WITHIN, (row[1] or 0) + ALIKE_WITHIN, row[2]),
    )


def mark_all_stale(db: Db, project: int) -> None:
    db.execute(
        "UPDATE tasks INDEXED BY tasks_bad SET stale = 1 WHERE is_bad AND project = ?", (project,)
    )


def counts_by_host(db: Db, project: int, since: float) -> dict[int, int]:
    rows = db.execute(
        "SELECT host_id, count(*) FROM tasks INDEXED BY tasks_bad WHERE is_bad AND project = ?"
        f" AND ended >= ? AND {FAILED} GROUP BY host_id",
        (project, since),
    )
    return {row[0]: row[1] for row in rows}
