"""Hosts: their details, what changed on them, their contacts, and what was concluded of them."""

import sqlite3
from collections.abc import Iterable
from dataclasses import fields
from itertools import count, groupby, pairwise

from monitor import codec
from monitor.model import (
    GPU_COUNT,
    GPU_DRIVER,
    HOUR,
    RECENT_CHANGE,
    Activity,
    Change,
    Host,
    HostRecord,
    HostUsage,
    Resource,
)
from monitor.store.database import Db
from monitor.store.merging import is_another_host
from monitor.store.schema import TOTALS, tables_with
from monitor.store.sql import ANY_RESOURCE, SUCCEEDED

# Silence is measured up to a host's `checked_at`, so that is renewed even when nothing else is.
# It is written this seldom, to spare SD cards.
CONFIRMED_EVERY = HOUR
_COLUMNS = [field.name for field in fields(Host)]
_PLAIN = (
    "seq", "project", "machine", "checked_at", "first_active", "former_cpid", "usage_read_at",
    "tasks_total", "failures_total", "wasted_seconds", "credit_total",
)  # fmt: skip
_TRACKED = {
    "gpu_driver": GPU_DRIVER,
    "gpu": "GPU",
    "gpu_count": GPU_COUNT,
    "os": "operating system",
    "client_version": "BOINC client",
}


def ensure(db: Db, project: int, host_id: int) -> None:
    db.execute("INSERT OR IGNORE INTO hosts (project, id) VALUES (?, ?)", (project, host_id))


def name_if_unnamed(db: Db, project: int, host_id: int, name: str | None) -> None:
    ensure(db, project, host_id)
    db.execute(
        "UPDATE hosts SET name = ? WHERE (project, id) = (?, ?) AND name IS NULL",
        (name, project, host_id),
    )


def save(db: Db, project: int, host: Host, now: float) -> None:
    """Writes only what has changed. What the source does not show stays as it was."""
    key = (project, host.id)
    old = _row(db, *key)
    if is_another_host(_host(old), host):
        _set_aside(db, *key)
        old = _row(db, *key)
    shown = {c: value for c in _COLUMNS if (value := getattr(host, c)) is not None} | {"gone": 0}
    if contact := shown.pop("last_contact", None):
        note_contact(db, project, host.id, min(contact, int(now)))
    new = {column: value for column, value in shown.items() if value != old[column]}
    for column, what in _TRACKED.items():
        if column in new and old[column] is not None:
            values = (str(value) or "none" for value in (old[column], new[column]))
            _note_change(db, key, (what, *values, old["described_at"] or now, now), now)
    if "cpid" in new:
        new["former_cpid"] = old["cpid"]
    times = ("checked_at", "described_at") if host.os else ("checked_at",)
    if new or any(abs(now - (old[column] or 0)) >= CONFIRMED_EVERY for column in times):
        new |= dict.fromkeys(times, now)
        assignments = ", ".join(f"{column} = ?" for column in new)
        db.execute(
            f"UPDATE hosts SET {assignments} WHERE (project, id) = (?, ?)", (*new.values(), *key)
        )


def _row(db: Db, project: int, host_id: int) -> sqlite3.Row:
    ensure(db, project, host_id)
    query = "SELECT * FROM hosts WHERE (project, id) = (?, ?)"
    row: sqlite3.Row = db.execute(query, (project, host_id)).fetchone()
    return row


def _set_aside(db: Db, project: int, host_id: int) -> None:
    """Frees an id that the project has used again. The old host retires under a negative one."""
    taken = {id_ for (id_,) in db.execute("SELECT id FROM hosts WHERE project = ?", (project,))}
    key = next(key for key in count(-host_id, -1) if key not in taken)

    def move(table: str, old: int, new: int) -> None:
        query = f"UPDATE OR REPLACE {table} SET host_id = ? WHERE (project, host_id) = (?, ?)"
        db.execute(query, (new, project, old))

    # Triggers would add the tasks to their totals again, so those wait under the id 0 meanwhile.
    for table in TOTALS:
        move(table, host_id, 0)
    for table in set(tables_with(db, "host_id")) - set(TOTALS):
        move(table, host_id, key)
    for table in TOTALS:
        db.execute(f"DELETE FROM {table} WHERE (project, host_id) = (?, ?)", (project, host_id))
        move(table, 0, key)
    query = "UPDATE hosts SET id = ?, gone = 1 WHERE (project, id) = (?, ?)"
    db.execute(query, (key, project, host_id))


def _note_change(db: Db, key: tuple[int, int], change: tuple[object, ...], now: float) -> None:
    """Recent failures are then diagnosed again, since the change may explain them."""
    db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, *change))
    db.execute(
        "UPDATE tasks INDEXED BY tasks_bad SET stale = 1"
        " WHERE is_bad AND (project, host_id) = (?, ?) AND ended > ?",
        (*key, now - RECENT_CHANGE),
    )


def note_contact(db: Db, project: int, host_id: int, at: int) -> None:
    db.execute(
        "INSERT INTO contacts VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET at = excluded.at WHERE at < excluded.at",
        (project, host_id, at // HOUR, at),
    )
    db.execute(
        "UPDATE hosts SET last_contact = :at"
        " WHERE (project, id) = (:project, :id) AND coalesce(last_contact, 0) < :at",
        {"project": project, "id": host_id, "at": at},
    )


def mark_gone(db: Db, project: int, host_ids: Iterable[int]) -> None:
    db.executemany(
        "UPDATE hosts SET gone = 1 WHERE (project, id) = (?, ?)", [(project, i) for i in host_ids]
    )


def save_quotas(
    db: Db, project: int, host_id: int, quotas: dict[Resource, int], read_at: float | None
) -> None:
    db.execute(
        "UPDATE hosts SET quotas = ?, quotas_read_at = ? WHERE (project, id) = (?, ?)",
        (codec.dumps(quotas), read_at, project, host_id),
    )


def save_activity(db: Db, seq: int, activity: Activity) -> None:
    db.execute("UPDATE hosts SET activity = ? WHERE seq = ?", (codec.dumps(activity), seq))


def records(db: Db, project: int | None = None) -> list[HostRecord]:
    query = """SELECT *, coalesce(
        created,
        (SELECT min(first_sent) FROM app_versions WHERE (project, host_id) = (h.project, h.id)),
        (SELECT at FROM contacts WHERE (project, host_id) = (h.project, h.id) ORDER BY hour)
    ) AS first_active FROM hosts h WHERE project = coalesce(?, project) ORDER BY id"""
    return [_record(row) for row in db.execute(query, (project,))]


def _host(row: sqlite3.Row) -> Host:
    return Host(*(row[column] for column in _COLUMNS))


def _record(row: sqlite3.Row) -> HostRecord:
    return HostRecord(
        host=_host(row),
        gone=bool(row["gone"]),
        activity=codec.loads(row["activity"], Activity),
        usage=codec.loads(row["usage"], HostUsage),
        quotas=codec.loads(row["quotas"], dict[Resource, int]),
        **{column: row[column] for column in _PLAIN},
    )


def last_contacts(db: Db, project: int) -> dict[int, int | None]:
    query = "SELECT id, last_contact FROM hosts WHERE project = ? AND NOT gone ORDER BY id"
    return {row[0]: row[1] for row in db.execute(query, (project,))}


def contacts(db: Db, project: int, host_id: int, since: float) -> list[int]:
    rows = db.execute(
        "SELECT at FROM contacts WHERE (project, host_id) = (?, ?) AND hour >= ? ORDER BY hour",
        (project, host_id, since // HOUR),
    )
    return [row[0] for row in rows]


def return_times(db: Db, project: int, host_id: int, since: float) -> list[int]:
    """Lists when the host returned a task that it had run, whether or not that succeeded."""
    rows = db.execute(
        f"SELECT ended FROM tasks WHERE (project, host_id) = (?, ?) AND {ANY_RESOURCE}"
        f" AND ended > ? AND ({SUCCEEDED} OR state IN ('error', 'invalid'))",
        (project, host_id, since),
    )
    return [ended for (ended,) in rows]


def last_sent(db: Db, project: int, host_id: int) -> dict[tuple[Resource, str], int]:
    """Returns when the host last got a task, by resource and app."""
    rows = db.execute(
        "SELECT resource, app, max(last_sent) FROM app_versions"
        " WHERE (project, host_id) = (?, ?) GROUP BY resource, app",
        (project, host_id),
    )
    return {(Resource(resource), app): sent for resource, app, sent in rows}


def changes(db: Db, project: int, host_id: int) -> list[Change]:
    """Lists the newest first."""
    key = (project, host_id)
    rows = db.execute(
        "SELECT what, old, new, last_seen, first_seen FROM changes"
        " WHERE (project, host_id) = (?, ?)",
        key,
    )
    found = [Change(*row) for row in rows]
    versions = db.execute(
        "SELECT app, resource, version, first_sent FROM app_versions"
        " WHERE (project, host_id) = (?, ?) AND version != '' ORDER BY app, resource, first_sent",
        key,
    )
    for (app, _), group in groupby(versions, key=lambda row: (row[0], row[1])):
        found += [
            Change(f"version of {app}", old[2], new[2], new[3], new[3], app)
            for old, new in pairwise(group)
        ]
    return sorted(found, key=lambda change: -change.before)
