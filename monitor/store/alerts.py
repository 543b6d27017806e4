"""Open alerts, and the outbox of messages about them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from monitor import codec
from monitor.model import Alert, Message
from monitor.store.database import Db


def open_alerts(db: Db) -> list[Alert]:
    rows = db.execute("SELECT id, json FROM alerts ORDER BY id")
    return [replace(codec.loads(json, Alert), id=id_) for id_, json in rows]


def save(db: Db, alert: Alert) -> int:
    saved = db.execute("REPLACE INTO alerts VALUES (?, ?)", (alert.id, codec.dumps(alert)))
    return saved.lastrowid or 0


def close(db: Db, alert: Alert) -> None:
    db.execute("DELETE FROM alerts WHERE id = ?", (alert.id,))


def queue(db: Db, alert_id: int | None, message: Message, now: float) -> None:
    db.execute(
        "INSERT INTO outbox (alert_id, queued, json) VALUES (?, ?, ?)",
        (alert_id, now, codec.dumps(message)),
    )


def undelivered(db: Db, destination: str) -> list[tuple[int, Message]]:
    rows = db.execute(
        "SELECT id, json FROM outbox WHERE id NOT IN"
        " (SELECT message FROM deliveries WHERE destination = ?) ORDER BY id",
        (destination,),
    )
    return [(id_, codec.loads(json, Message)) for id_, json in rows]


def mark_delivered(db: Db, message_id: int, destination: str) -> None:
    db.execute(
        "INSERT OR IGNORE INTO deliveries SELECT id, ? FROM outbox WHERE id = ?",
        (destination, message_id),
    )


def set_destinations(db: Db, labels: Mapping[str, str]) -> None:
    for (id_,) in db.execute("SELECT id FROM destinations").fetchall():
        if id_ not in labels:
            db.execute("DELETE FROM destinations WHERE id = ?", (id_,))
    db.executemany(
        "INSERT INTO destinations (id, label) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET label = excluded.label",
        labels.items(),
    )


def set_error(db: Db, destination: str, error: str | None) -> None:
    db.execute("UPDATE destinations SET error = ? WHERE id = ?", (error, destination))


def clear_outbox(db: Db, queued_before: float) -> None:
    """Drops what every destination has had, and what is too old to be news."""
    db.execute(
        "DELETE FROM outbox WHERE queued < ? OR NOT EXISTS (SELECT 1 FROM destinations d WHERE"
        " d.id NOT IN (SELECT destination FROM deliveries WHERE message = outbox.id))",
        (queued_before,),
    )


def drop_older_messages(db: Db, alert_id: int) -> None:
    """A reminder says all that they did, so a destination that was down gets only that."""
    db.execute("DELETE FROM outbox WHERE alert_id = ?", (alert_id,))


class Destination(NamedTuple):
    label: str
    error: str | None
    pending: int


def destinations(db: Db) -> list[Destination]:
    rows = db.execute(
        "SELECT label, error, (SELECT count(*) FROM outbox WHERE id NOT IN"
        " (SELECT message FROM deliveries WHERE destination = d.id)) FROM destinations d"
        " ORDER BY label"
    )
    return [Destination(*row) for row in rows]
