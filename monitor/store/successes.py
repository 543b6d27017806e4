"""A host's good tasks, as far as they help to explain its failures."""

from monitor.model import Period, Task
from monitor.store.database import Db
from monitor.store.sql import SAME_BUILD, SUCCEEDED, TASKS_OF_RESOURCE

MOST = 500


def ends_and_devices(
    db: Db, project: int, like: Task, host_id: int, span: Period
) -> list[tuple[int, int | None]]:
    """When the latest good tasks on the same resource ended, and on which GPU if that is known."""
    rows = db.execute(
        f"SELECT ended, nullif(device, -1) FROM {TASKS_OF_RESOURCE} AND ended BETWEEN ? AND ?"
        f" AND {SUCCEEDED} ORDER BY ended DESC LIMIT {MOST}",
        (project, host_id, like.resource, *span),
    )
    return [(row[0], row[1]) for row in rows]


def count(db: Db, project: int, like: Task, host_id: int, span: Period, most: int) -> int:
    """How many tasks of the same app version the host completed, counted up to `most`."""
    row = db.execute(
        f"SELECT count(*) FROM (SELECT 1 FROM {TASKS_OF_RESOURCE} AND ended BETWEEN ? AND ?"
        f" AND {SUCCEEDED} AND {SAME_BUILD} LIMIT ?)",
        (project, host_id, like.resource, *span, *like.build, most),
    ).fetchone()
    return int(row[0])


def latest(db: Db, project: int, like: Task, host_id: int, span: Period) -> int | None:
    """When the host last completed a task of the same app version."""
    row = db.execute(
        f"SELECT ended FROM {TASKS_OF_RESOURCE} AND ended BETWEEN ? AND ?"
        f" AND {SUCCEEDED} AND {SAME_BUILD} ORDER BY ended DESC LIMIT 1",
        (project, host_id, like.resource, *span, *like.build),
    ).fetchone()
    return row[0] if row else None
