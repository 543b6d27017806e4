"""How many listed tasks each stored one stands for, while the store lacks some.

A task on a sampled page stands for those on the skipped pages too. One that was fetched for its
state stands for none, since failures are looked for harder than successes.
"""

from collections.abc import Mapping

from monitor.model import DAY, Resource
from monitor.store.database import Db
from monitor.store.sql import ANY_RESOURCE


def save(db: Db, project: int, weights: Mapping[int, int]) -> None:
    db.executemany(
        "UPDATE tasks SET weight = ?3 WHERE (project, id) = (?1, ?2) AND weight != ?3",
        [(project, *pair) for pair in weights.items()],
    )


def count_picked(db: Db, project: int) -> None:
    """Call it once every listed task is stored. A sampled one that was purged keeps its weight."""
    query = "UPDATE tasks INDEXED BY tasks_picked SET weight = 1 WHERE weight = 0 AND project = ?"
    db.execute(query, (project,))


def by_day(db: Db, project: int, since: float) -> dict[int, float]:
    """Returns the mean weight on each UTC day of which only a sample is stored."""
    rows = db.execute(
        "SELECT day, total(good + failed) / total(seen) AS weight FROM hosts h CROSS JOIN"
        " estimated_days d ON (d.project, d.host_id) = (h.project, h.id) WHERE h.project = ?1"
        " AND day >= ?2 AND EXISTS (SELECT 1 FROM skipped WHERE project = ?1 AND good > 0)"
        " GROUP BY day HAVING weight > 1",
        (project, since // DAY),
    )
    return dict(rows.fetchall())


def sampled_until(db: Db, project: int) -> int | None:
    """Returns when the latest sampled tasks to end were sent. Of later ones we know too few."""
    sent: int | None = db.execute(
        "SELECT max(sent) FROM (SELECT sent FROM tasks INDEXED BY tasks_weighted"
        " WHERE weight != 1 AND weight > 1 AND project = ? ORDER BY ended DESC LIMIT 100)",
        (project,),
    ).fetchone()[0]
    return sent


def unfollowed(db: Db, project: int, host_id: int, since: float) -> dict[Resource, int]:
    """Counts the sampled tasks whose end we cannot ask about, or that were purged before we did."""
    rows = db.execute(
        "SELECT resource, count(*) FROM tasks INDEXED BY tasks_by_host"
        f" WHERE (project, host_id) = (?, ?) AND {ANY_RESOURCE} AND ended IS NULL AND sent > ?"
        " AND (weight = 0 OR purged) GROUP BY resource",
        (project, host_id, since),
    )
    return {Resource(resource): tasks for resource, tasks in rows}
