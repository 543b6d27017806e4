"""Messages that wait to be sent, and the destinations that have received them."""

from collections.abc import Mapping
from typing import NamedTuple

from monitor import codec
from monitor.model import Message
from monitor.store.database import Db

_UNDELIVERED = "FROM outbox WHERE id NOT IN (SELECT message FROM deliveries WHERE destination = {})"


def queue(db: Db, incident: int | None, message: Message, now: float) -> None:
    if message.event == "reminder":
        # A reminder repeats all that earlier messages said, so it takes their place.
        _drop_messages_of(db, _incidents_of(message))
    db.execute(
        "INSERT INTO outbox (incident, queued, json) VALUES (?, ?, ?)",
        (incident, now, codec.dumps(message)),
    )


def undelivered(db: Db, destination: str) -> list[tuple[int, Message]]:
    rows = db.execute(f"SELECT id, json {_UNDELIVERED.format('?')} ORDER BY id", (destination,))
    return [(id_, codec.loads(json, Message)) for id_, json in rows]


def newest_undelivered(db: Db, destination: str) -> int | None:
    query = f"SELECT max(id) {_UNDELIVERED.format('?')}"
    newest: int | None = db.execute(query, (destination,)).fetchone()[0]
    return newest


def mark_delivered(db: Db, message_id: int, destination: str) -> None:
    db.execute(
        "INSERT OR IGNORE INTO deliveries SELECT id, ? FROM outbox WHERE id = ?",
        (destination, message_id),
    )


def is_empty(db: Db) -> bool:
    return not db.execute("SELECT 1 FROM outbox").fetchone()


def labels(db: Db) -> dict[str, str]:
    """Returns each destination's label by its id."""
    return dict(db.execute("SELECT id, label FROM destinations"))


def set_destinations(db: Db, wanted: Mapping[str, str]) -> None:
    stored = labels(db)
    if wanted and not stored:  # What was told while there was no destination has reached nobody.
        db.execute(
            "UPDATE incidents SET told_at = NULL WHERE closed IS NULL AND id NOT IN (SELECT"
            " json_extract(value, '$.id') FROM outbox, json_each(outbox.json, '$.incidents'))"
        )
    db.executemany("DELETE FROM destinations WHERE id = ?", zip(stored.keys() - wanted.keys()))
    db.executemany(
        "INSERT INTO destinations (id, label) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET label = excluded.label",
        wanted.items() - stored.items(),
    )


def set_error(db: Db, destination: str, error: str | None) -> None:
    db.execute("UPDATE destinations SET error = ? WHERE id = ?", (error, destination))


def drop_delivered(db: Db) -> None:
    """Drops the messages that every destination has received."""
    db.execute(
        "DELETE FROM outbox WHERE NOT EXISTS (SELECT 1 FROM destinations d WHERE"
        " d.id NOT IN (SELECT destination FROM deliveries WHERE message = outbox.id))"
    )


def _drop_messages_of(db: Db, incidents: set[int]) -> None:
    """A message that also reports another incident stays, since no other may report that one."""
    rows = db.execute("SELECT id, incident, json FROM outbox WHERE incident IS NOT NULL")
    for id_, incident, json in rows.fetchall():
        if {incident, *_incidents_of(codec.loads(json, Message))} <= incidents:
            db.execute("DELETE FROM outbox WHERE id = ?", (id_,))


def _incidents_of(message: Message) -> set[int]:
    return {incident["id"] for incident in message.incidents}


class Destination(NamedTuple):
    label: str
    error: str | None
    pending: int


def destinations(db: Db) -> list[Destination]:
    pending = f"SELECT count(*) {_UNDELIVERED.format('d.id')}"
    rows = db.execute(f"SELECT label, error, ({pending}) FROM destinations d ORDER BY label")
    return [Destination(*row) for row in rows]
