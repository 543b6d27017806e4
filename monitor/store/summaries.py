"""Hosts' tasks, summed up for the pages and the report."""

import math
from collections.abc import Iterator, Sequence
from operator import add
from typing import NamedTuple

from monitor import codec
from monitor.model import DAY, HOUR, DayTotal, Diagnosis, Resource
from monitor.store.database import Db
from monitor.store.listing import Hosts, is_on
from monitor.store.sql import FAILED, RUN_SECONDS, SUCCEEDED, TASKS_OF_RESOURCE, estimated
from monitor.store.windows import TASKS_OF_EACH_HOST

LATEST_ON_GPUS = 2000
# What one task adds to each field of a Total.
_OF_A_TASK = (
    SUCCEEDED,
    FAILED,
    f"{SUCCEEDED} * {RUN_SECONDS}",
    f"{FAILED} * {RUN_SECONDS}",
    f"{SUCCEEDED} * coalesce(credit, 0)",
    f"{SUCCEEDED} * (coalesce(credit, 0) > 0) * {RUN_SECONDS}",
)


class Total(NamedTuple):
    good: int = 0
    failed: int = 0
    good_seconds: float = 0
    lost_seconds: float = 0  # the run time of the failed tasks
    credit: float = 0
    credited_seconds: float = 0  # the run time of the tasks that have been granted credit

    @classmethod
    def of_day(cls, day: DayTotal) -> "Total":
        return cls(day.good, day.failed, day.good_seconds, day.lost_seconds, day.credit)

    def __add__(self, other: "Total") -> "Total":  # type: ignore[override]
        return Total(*map(add, self, other))

    @property
    def tasks(self) -> int:
        return self.good + self.failed

    @property
    def error_ratio(self) -> float | None:
        return self.failed / self.tasks if self.tasks else None

    @property
    def credit_per_hour(self) -> float | None:
        """Tasks that await their credit are left out, so that a slow validator lowers nothing."""
        # Rounding can leave a sum just above zero after its tasks were subtracted again.
        return self.credit / self.credited_seconds * HOUR if self.credited_seconds >= 1 else None


def by_app(
    db: Db, project: int, start: float, end: float
) -> Iterator[tuple[int, str, Resource, Total]]:
    """Yields totals by host id, app and resource, up to three times for each.

    Whole days come from their stored totals, and the parts of a day at either end from the tasks.
    """
    first_day = math.ceil(start / DAY)
    last_day = max(first_day, int(end // DAY))
    rows = db.execute(
        "SELECT h.id, app, resource, sum(good), sum(failed), total(good_seconds),"
        " total(lost_seconds), total(credit), total(credited_seconds)"
        " FROM hosts h CROSS JOIN estimated_days d ON (d.project, d.host_id) = (h.project, h.id)"
        " WHERE h.project = ? AND day >= ? AND day < ? GROUP BY 1, 2, 3",
        (project, first_day, last_day),
    ).fetchall()
    for since, until in ((start, min(first_day * DAY, end)), (last_day * DAY, end)):
        rows += db.execute(
            f"SELECT h.id, coalesce(app, ''), resource, {', '.join(map(estimated, _OF_A_TASK))}"
            f" {TASKS_OF_EACH_HOST} AND ended >= :since AND ended < :until GROUP BY 1, 2, 3",
            {"project": project, "since": since, "until": until},
        )
    return ((host, app, Resource(resource), Total(*sums)) for host, app, resource, *sums in rows)


def first_day(db: Db, projects: Sequence[int]) -> int | None:
    """Returns the first day on which a task of these projects ended."""
    day: int | None = db.execute(
        "SELECT min((SELECT min(day) FROM days WHERE (project, host_id) = (h.project, h.id)))"
        f" FROM hosts h WHERE project IN ({', '.join(map(str, projects))})"
    ).fetchone()[0]
    return day


class TasksInHand(NamedTuple):
    tasks: int = 0
    first_deadline: int | None = None


def in_hand(db: Db, project: int) -> dict[int, TasksInHand]:
    """Returns the tasks that the site has in progress on each host."""
    rows = db.execute(
        "SELECT host_id, count(*), min(deadline) FROM tasks INDEXED BY tasks_open"
        " WHERE project = ? AND is_open AND state = 'in_progress' GROUP BY host_id",
        (project,),
    )
    return {host_id: TasksInHand(*figures) for host_id, *figures in rows}


def by_device(
    db: Db, project: int, host_id: int, gpu: Resource, since: float
) -> list[tuple[int, Total]]:
    """Counts those of the GPU's latest tasks whose log was read and names a device."""
    rows = db.execute(
        f"SELECT device, sum({SUCCEEDED}), sum({FAILED}) FROM"
        f" (SELECT device, state FROM {TASKS_OF_RESOURCE} AND ended >= ?"
        f" ORDER BY ended DESC LIMIT {LATEST_ON_GPUS}) WHERE device >= 0 GROUP BY device",
        (project, host_id, gpu, since),
    )
    return [(device, Total(good, failed)) for device, good, failed in rows]


class CauseTotal(NamedTuple):
    diagnosis: Diagnosis
    failures: int
    wasted_seconds: float
    last_ended: int
    last_project: int
    last_key: int


def by_cause(db: Db, hosts: Hosts, since: float) -> list[CauseTotal]:
    """Groups failures by cause and blame, and unknown ones by fingerprint. The most come first."""
    rows = db.execute(
        "SELECT d.json, sum(failures), total(wasted), max(last), project, task FROM ("
        f" SELECT {estimated('1')} AS failures, {estimated(RUN_SECONDS)} AS wasted,"
        " max(ended) AS last, project, id AS task, diagnosis, cause, blame"
        f" FROM tasks INDEXED BY tasks_bad WHERE is_bad AND ended >= ? AND {is_on(hosts)}"
        f" AND {FAILED} GROUP BY diagnosis"
        ") JOIN diagnoses d ON d.id = diagnosis"
        " GROUP BY cause, blame, json_extract(d.json, '$.finding.fingerprint') ORDER BY 2 DESC",
        (since,),
    )
    return [CauseTotal(codec.loads(json, Diagnosis), *rest) for json, *rest in rows]
