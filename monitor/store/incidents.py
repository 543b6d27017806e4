"""Incidents, open and ended, and the failed tasks that make up their totals."""

import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import groupby

from monitor import codec
from monitor.model import Ending, Incident, IncidentKind, Trouble
from monitor.model.incidents import Counts
from monitor.store.database import Db
from monitor.store.listing import Hosts, is_on
from monitor.store.sql import FAILED, RUN_SECONDS, SUCCEEDED
from monitor.troubles.registry import KINDS

_PLAIN = ("id", "started", "opened", "closed", "failed_tasks", "wasted_seconds", "told_at")
_AT_PLACE = (
    "(project, host_id) = (:project, :host_id) AND resource = coalesce(:resource, resource)"
    " AND (:app IS NULL OR app = :app)"
)
_IS_THE_PROJECTS = (
    "(blame IS 'project' AND NOT EXISTS (SELECT 1 FROM diagnoses d"
    " WHERE d.id = diagnosis AND json_extract(d.json, '$.blame_is_guess')))"
)
_SHARES = (
    "(SELECT json_group_object(machine, seconds) FROM (SELECT machine, total(seconds) AS seconds"
    " FROM costs WHERE incident = i.id GROUP BY machine))"
)
_LOSSES = {
    Counts.NONE: "FALSE",
    Counts.OWN_FAILURES: f"{FAILED} AND NOT {_IS_THE_PROJECTS}",
    Counts.PROJECTS_FAILURES: f"{FAILED} AND {_IS_THE_PROJECTS}",
    Counts.UNFINISHED: "(state = 'timed_out' OR (state = 'aborted' AND run_seconds > 0))",
}
codec.store_by_name(IncidentKind, KINDS)


def open_incidents(db: Db) -> list[Incident]:
    return list(_read(db, "closed IS NULL", "id"))


def newest_first(
    db: Db, *, since: float = 0, only_open: bool = False, hosts: Hosts | None = None
) -> Iterator[Incident]:
    """Those that were open at any time since. With `hosts`, no other host's are read."""
    condition = "closed IS NULL" if only_open else f"(closed IS NULL OR closed >= {float(since)})"
    if hosts is not None:
        condition += f" AND id IN (SELECT incident FROM incident_places WHERE {is_on(hosts)})"
    return _read(db, condition, "started DESC, id DESC")


def get(db: Db, id_: int) -> Incident:
    return next(_read(db, f"id = {int(id_)}", "id"))


def _read(db: Db, condition: str, order: str) -> Iterator[Incident]:
    rows = db.execute(
        f"SELECT i.*, project, host_id, trouble, {_SHARES} AS shares"
        " FROM incidents i JOIN incident_places ON incident = i.id"
        f" WHERE {condition} ORDER BY {order}, position"
    )
    for _, group in groupby(rows, key=lambda row: row["id"]):
        places = list(group)
        row = places[0]
        shares = codec.loads(row["shares"], dict[int, float])
        yield Incident(
            kind=KINDS[row["kind"]],
            troubles=tuple(map(_trouble, places)),
            ending=Ending(row["ending"]) if row["ending"] else None,
            lost_seconds=sum(shares.values()) if shares else row["lost_seconds"],
            shares=shares,
            **{name: row[name] for name in _PLAIN},
        )


def _trouble(row: sqlite3.Row) -> Trouble:
    """The columns follow a project that moves, and a host whose id is used again."""
    trouble = codec.loads(row["trouble"], Trouble)
    place = replace(trouble.place, project=row["project"], host_id=row["host_id"])
    return replace(trouble, place=place)


def save(db: Db, incident: Incident) -> int:
    """All but its totals, which only `count_losses` and `join` change."""
    id_: int = db.execute(
        "INSERT INTO incidents (id, kind, started, opened, closed, ending, told_at)"
        " VALUES (nullif(:id, 0), :kind, :started, :opened, :closed, :ending, :told_at)"
        " ON CONFLICT DO UPDATE SET (started, closed, ending, told_at)"
        " = (:started, :closed, :ending, :told_at) RETURNING id",
        {name: getattr(incident, name) for name in _PLAIN}
        | {"kind": incident.kind.name, "ending": incident.ending},
    ).fetchall()[0][0]
    db.execute("DELETE FROM incident_places WHERE incident = ?", (id_,))
    db.executemany(
        "INSERT INTO incident_places VALUES (?, ?, ?, ?, ?)",
        [
            (id_, position, trouble.place.project, trouble.place.host_id, codec.dumps(trouble))
            for position, trouble in enumerate(incident.troubles)
        ],
    )
    return id_


def mark_told(db: Db, id_: int, now: float | None) -> None:
    db.execute("UPDATE incidents SET told_at = ? WHERE id = ?", (now, id_))


def count_losses(db: Db, id_: int, trouble: Trouble) -> None:
    """Each task is counted once, so the totals outlive the tasks."""
    where = (
        f"WHERE is_bad AND incident IS NULL AND ended >= :since AND {_AT_PLACE}"
        f" AND {_LOSSES[trouble.kind.counts]}"
    )
    values = asdict(trouble.place) | {"since": trouble.started, "id": id_}
    db.execute(
        "UPDATE incidents SET (failed_tasks, wasted_seconds) = (SELECT failed_tasks + count(*),"
        f" wasted_seconds + total({RUN_SECONDS})"
        f" FROM tasks INDEXED BY tasks_bad {where}) WHERE id = :id",
        values,
    )
    db.execute(f"UPDATE tasks INDEXED BY tasks_bad SET incident = :id {where}", values)


def join(db: Db, id_: int, home: int) -> None:
    """Hands its totals over to another incident."""
    db.execute(
        "UPDATE incidents SET (failed_tasks, wasted_seconds) = (SELECT sum(failed_tasks),"
        " total(wasted_seconds) FROM incidents WHERE id IN (?1, ?2)) WHERE id = ?2",
        (id_, home),
    )
    db.execute("UPDATE incidents SET failed_tasks = 0, wasted_seconds = 0 WHERE id = ?", (id_,))
    db.execute(
        "UPDATE tasks INDEXED BY tasks_bad SET incident = ? WHERE is_bad AND incident = ?",
        (home, id_),
    )


def tasks_before(db: Db, trouble: Trouble) -> Iterator[tuple[int, bool]]:
    """When each ended and whether it was such a loss, newest first, back to an earlier incident."""
    if trouble.place.resource is None:
        return
    rows = db.execute(
        "SELECT ended, is_bad, incident FROM tasks INDEXED BY tasks_by_host"
        f" WHERE resource = :resource AND ended < :since AND {_AT_PLACE}"
        f" AND ({SUCCEEDED}"
        f" OR (state != 'timed_out' AND {_LOSSES[trouble.kind.counts]}))"
        " ORDER BY ended DESC",
        asdict(trouble.place) | {"since": trouble.started},
    )
    for ended, failed, incident in rows:
        if incident:
            return
        yield ended, bool(failed)


def hosts_in_trouble(db: Db, project: int) -> set[int]:
    """Those whose tasks are failing, whoever is to blame."""
    rows = db.execute(
        "SELECT host_id FROM incidents JOIN incident_places ON incident = id"
        " WHERE closed IS NULL AND kind IN ('failing', 'bad_batch') AND project = ?"
        " AND json_extract(trouble, '$.ending') IS NULL",
        (project,),
    )
    return {host_id for (host_id,) in rows}
