"""What hosts have done, summed up for the account of output."""

import statistics
from collections import defaultdict

from monitor.model import DAY, HOUR, Period, Resource
from monitor.model.account import Batch, Comparison
from monitor.model.history import Supply
from monitor.store.database import Db
from monitor.store.sql import ANY_RESOURCE, SUCCEEDED, estimated

BATCH_SECONDS = 2 * HOUR
_APP = "project || '/' || coalesce(app, '') || '/' || coalesce(plan_class, '')"
_RUN = "coalesce(nullif(run_seconds, 0), cpu_seconds)"
# A task that uses several cores has more CPU time than run time.
_BUSY = f"iif(resource IN ('cpu', 'unknown'), max({_RUN}, coalesce(cpu_seconds, 0)), {_RUN})"
_CREDIT = "max(0, coalesce(credit, 0))"
_SUMMED = (_RUN, _BUSY, "coalesce(ended - sent, 0)", _CREDIT, f"({_CREDIT} > 0) * {_BUSY}")


def batches(db: Db, project: int, host_id: int, since: float) -> list[Batch]:
    rows = db.execute(
        f"SELECT resource, {_APP}, {estimated('1')}, min(coalesce(sent, 0)), min(ended),"
        f" max(ended), {', '.join(map(estimated, _SUMMED))} FROM tasks INDEXED BY tasks_by_host"
        f" WHERE (project, host_id) = (?, ?) AND {ANY_RESOURCE} AND ended >= ?"
        f" AND {SUCCEEDED} AND {_RUN} > 0"
        f" GROUP BY 1, 2, ended / {BATCH_SECONDS}",
        (project, host_id, since),
    )
    return [Batch(project, Resource(resource), *rest) for resource, *rest in rows]


def comparisons(db: Db, project: int, host_id: int, since: float) -> list[Comparison]:
    rows = db.execute(
        f"SELECT {_APP}, ended, {_RUN} / nullif(others_seconds, 0)"
        " FROM tasks INDEXED BY tasks_compared WHERE others_seconds IS NOT NULL"
        " AND (project, host_id) = (?, ?) AND ended >= ?",
        (project, host_id, since),
    )
    return [Comparison(*row) for row in rows]


def supply(db: Db, project: int, since: float) -> dict[tuple[Resource, int], Supply]:
    rows = db.execute(
        "SELECT resource, host_id, day, total(good_seconds + lost_seconds) AS seconds"
        " FROM hosts h CROSS JOIN estimated_days d ON (d.project, d.host_id) = (h.project, h.id)"
        " WHERE h.project = ? AND day >= ? GROUP BY 1, 2, 3 HAVING seconds >= 1",
        (project, since // DAY),
    )
    by_host: dict[tuple[Resource, int], dict[int, float]] = defaultdict(dict)
    for resource, host_id, day, seconds in rows:
        by_host[Resource(resource), host_id][day] = seconds
    ratios: dict[tuple[Resource, int], list[float]] = defaultdict(list)
    for (resource, _), days in by_host.items():
        usual = sorted(days.values())[len(days) * 3 // 4]
        for day, seconds in days.items():
            ratios[resource, day].append(seconds / usual)
    return {key: Supply(len(found), statistics.median_high(found)) for key, found in ratios.items()}


def note_unread(db: Db, project: int, period: Period) -> None:
    """A period that follows straight on another lengthens it."""
    values = (project, int(period.start), int(period.end))
    joined = db.execute(
        "UPDATE unread SET finish = max(finish, ?3)"
        " WHERE project = ?1 AND ?2 BETWEEN start AND finish",
        values,
    )
    if not joined.rowcount:
        db.execute("INSERT INTO unread VALUES (?, ?, ?)", values)


def unread(db: Db, project: int, since: float) -> list[Period]:
    query = "SELECT start, finish FROM unread WHERE project = ? AND finish >= ?"
    return [Period(*row) for row in db.execute(query, (project, since))]
