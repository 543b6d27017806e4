"""The counts behind each host's error ratio: its last day and week."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from monitor.model import DAY, FAILURES, HOUR, SUCCESSES, WEEK, Resource, State
from monitor.store.database import Db
from monitor.store.sql import ANY_RESOURCE, FAILED, estimated

# Our clock may be behind the site's. A deadline that is further ahead has not ended anything.
CLOCK_SLACK = HOUR
TASKS_OF_EACH_HOST = (
    "FROM hosts h CROSS JOIN tasks t INDEXED BY tasks_by_host"
    f" WHERE h.project = :project AND (t.project, t.host_id) = (h.project, h.id)"
    f" AND {ANY_RESOURCE}"
)


@dataclass
class Window:
    """What one host's tasks came to in a span of time."""

    tasks: Counter[tuple[Resource, State]] = field(default_factory=Counter)
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # by cause and blame
    # Those of `tasks` that were fetched for their state, and would bias the ratio.
    picked: Counter[State] = field(default_factory=Counter)

    def total(self, states: frozenset[State]) -> int:
        return sum(number for (_, state), number in self.tasks.items() if state in states)

    @property
    def error_ratio(self) -> float | None:
        decided = self._unbiased(FAILURES | SUCCESSES)
        return self._unbiased(FAILURES) / decided if decided else None

    def _unbiased(self, states: frozenset[State]) -> float:
        return self.total(states) - sum(self.picked[state] for state in states)


def windows(db: Db, project: int, now: float) -> tuple[dict[int, Window], dict[int, Window]]:
    """Returns the last day and the last week of any host id. The two count the same keys."""
    span = {"project": project, "day": now - DAY, "week": now - WEEK, "end": now + CLOCK_SLACK}
    days, weeks = defaultdict[int, Window](Window), defaultdict[int, Window](Window)
    for host_id, resource, state, day, week in db.execute(
        "SELECT t.host_id, resource, state, sum(ended > :day), count(*)"
        f" {TASKS_OF_EACH_HOST} AND ended > :week AND ended <= :end GROUP BY h.id, resource, state",
        span,
    ):
        key = Resource(resource), State(state)
        days[host_id].tasks[key], weeks[host_id].tasks[key] = day, week
    for host_id, cause, blame, day, week in db.execute(
        "SELECT host_id, coalesce(cause, 'unknown'), coalesce(blame, 'unclear'),"
        f" {estimated('(ended > :day)')}, {estimated('1')} FROM tasks INDEXED BY tasks_bad"
        " WHERE is_bad AND project = :project AND ended > :week AND ended <= :end"
        f" AND {FAILED} GROUP BY 1, 2, 3",
        span,
    ):
        days[host_id].failures[cause, blame], weeks[host_id].failures[cause, blame] = day, week
    for host_id, resource, state, *skipped in db.execute(
        "SELECT host_id, resource, state, sum((ended > :day) * (weight - 1)), sum(weight - 1)"
        " FROM tasks INDEXED BY tasks_weighted WHERE weight != 1"
        " AND project = :project AND ended > :week AND ended <= :end GROUP BY 1, 2, 3",
        span,
    ):
        for window, number in zip((days[host_id], weeks[host_id]), skipped, strict=True):
            window.tasks[Resource(resource), State(state)] += max(0, number)
            window.picked[State(state)] += max(0, -number)
    return days, weeks
