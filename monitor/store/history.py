"""What hosts have done lately, as values for the detectors."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from monitor.model import (
    DAY,
    SUCCESSES,
    WEEK,
    DayTotal,
    Diagnosis,
    Held,
    Outcome,
    Peer,
    Resource,
    State,
    Work,
)
from monitor.store import failures, hosts
from monitor.store.database import Db
from monitor.store.sql import TASKS_OF_RESOURCE

LATEST_TASKS = 300  # of each resource
FEWEST = 60  # of an app that has failed, and with a verdict
LONG_VIEW = 35 * DAY

_STATES = {state.value: state for state in State}
# A failure is explained once its page, or that of a like one, has been read or is not wanted.
_DIAGNOSIS = (
    "iif(is_bad AND (sample_id IS NOT NULL OR NOT EXISTS (SELECT 1 FROM tasks w"
    " INDEXED BY tasks_wanted WHERE turn IS NOT NULL AND w.project = t.project"
    " AND w.host_id = t.host_id AND w.listed = t.listed AND w.app IS t.app)), diagnosis, NULL)"
)
Key = tuple[int, int, Resource]


def work(db: Db, project: int, host_id: int, now: float) -> list[Work]:
    last_sent = hosts.last_sent(db, project, host_id)
    days = day_totals(db, project, host_id, now - LONG_VIEW)
    diagnosis = lru_cache(partial(failures.diagnosis, db))
    found = []
    for resource in sorted({resource for resource, _ in last_sent}):
        key, its_days = (project, host_id, resource), [d for d in days if d.resource is resource]
        held = db.execute(
            f"SELECT app, sent, deadline FROM {TASKS_OF_RESOURCE} AND ended IS NULL"
            " AND state = 'in_progress'",
            key,
        )
        found.append(
            Work(
                resource,
                _outcomes(db, key, its_days, diagnosis),
                [Held(*row) for row in held],
                its_days,
                {app or None: sent for (r, app), sent in last_sent.items() if r is resource},
            )
        )
    return found


def _outcomes(
    db: Db, key: Key, days: Sequence[DayTotal], diagnosis: Callable[[int], Diagnosis | None]
) -> list[Outcome]:
    def latest(limit: int, condition: str = "ended IS NOT NULL", *values: object) -> list[Outcome]:
        cursor = db.cursor()
        cursor.row_factory = None
        rows = cursor.execute(
            "SELECT id, state, ended, app, coalesce(run_seconds, cpu_seconds), credit, verdict_at,"
            f" sent, deadline, device, others_seconds, incident, sample_id, {_DIAGNOSIS}"
            f" FROM {TASKS_OF_RESOURCE} AND {condition} ORDER BY ended DESC LIMIT {limit}",
            (*key, *values),
        )
        return [
            Outcome._make((r[0], _STATES[r[1]], r[2], key[2], *r[3:-1], r[-1] and diagnosis(r[-1])))
            for r in rows
        ]

    found = latest(LATEST_TASKS)
    if len(found) == LATEST_TASKS:
        # Many tasks of another app, or many that wait for their verdict, must hide nothing.
        oldest, apps = found[-1].ended, Counter(outcome.app for outcome in found)
        rare = {d.app: d.day * DAY for d in reversed(days) if d.failed and apps[d.app] < FEWEST}
        for app, since in rare.items():
            found += latest(FEWEST, "ended BETWEEN ? AND ? AND app IS ?", since, oldest, app)
        if sum(o.state in (State.VALID, State.INVALID) for o in found) < FEWEST:
            found += latest(FEWEST, "ended <= ? AND state IN ('valid', 'invalid')", oldest)
        found = list({outcome.id: outcome for outcome in found}.values())
    return sorted(found, key=lambda outcome: (outcome.ended, outcome.id))


def day_totals(db: Db, project: int, host_id: int, since: float) -> list[DayTotal]:
    # Sums that tasks were added to and taken off again must come to 0 exactly.
    rows = db.execute(
        "SELECT day, resource, app, good, failed, errors, invalids, round(good_seconds, 3),"
        " round(lost_seconds, 3), round(credit, 3), round(credited_seconds, 3), first_good,"
        " last_good FROM estimated_days WHERE (project, host_id) = (?, ?) AND day >= ?"
        " ORDER BY day",
        (project, host_id, since // DAY),
    )
    return [DayTotal(r[0], Resource(r[1]), r[2] or None, *r[3:]) for r in map(tuple, rows)]


def peers(db: Db, project: int, failing: set[int], now: float) -> list[Peer]:
    """Every host of the project, by app."""
    rows = db.execute(
        "SELECT v.host_id, v.resource, v.app, total(good + failed), total(errors), total(invalids),"
        " (SELECT state FROM tasks t INDEXED BY tasks_by_host"
        "  WHERE (t.project, t.host_id, t.resource) = (:project, v.host_id, v.resource)"
        "  AND ended IS NOT NULL ORDER BY ended DESC LIMIT 1), max(last_good), last_sent"
        " FROM (SELECT host_id, resource, app, max(last_sent) AS last_sent FROM app_versions"
        "  WHERE project = :project GROUP BY 1, 2, 3) v"
        " LEFT JOIN days d ON (d.project, d.host_id) = (:project, v.host_id) AND day >= :day"
        "  AND (d.resource, d.app) = (v.resource, v.app) GROUP BY 1, 2, 3",
        {"project": project, "day": (now - WEEK) // DAY},
    )
    return [
        Peer(
            host_id, Resource(resource), app or None, int(tasks), int(errors), int(invalids),
            latest in SUCCESSES and host_id not in failing, last_good or 0, last_sent,
        )
        for host_id, resource, app, tasks, errors, invalids, latest, last_good, last_sent in rows
    ]  # fmt: skip
