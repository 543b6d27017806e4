"""One machine, one name, across projects and changed host ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from monitor.config import HostEntry
from monitor.model import DAY, HostRecord

RETIRED_AFTER = 30 * DAY

HostKey = tuple[str, int]  # project name and host id


@dataclass(frozen=True)
class Identity:
    name: str
    muted: bool
    retired: bool


def identify(
    records: Mapping[HostKey, HostRecord], entries: Sequence[HostEntry], now: float
) -> dict[HostKey, Identity]:
    identities = {}
    taken = {entry.name for entry in entries}
    for entry, keys in _machines(records, entries):
        name = entry.name if entry else _free_name([records[key] for key in keys], taken)
        taken.add(name)
        for key in keys:
            same_project = [records[other] for other in keys if other[0] == key[0] and other != key]
            retired = bool(entry and entry.retire) or _is_retired(records[key], same_project, now)
            identities[key] = Identity(name, bool(entry and entry.mute), retired)
    return identities


def _machines(
    records: Mapping[HostKey, HostRecord], entries: Sequence[HostEntry]
) -> list[tuple[HostEntry | None, list[HostKey]]]:
    """In the order first seen, so that a newcomer never takes an older machine's name."""
    by_id = {key: entry for entry in entries for key in entry.ids}
    by_name = {
        entry.match or entry.name: entry for entry in entries if entry.match or not entry.ids
    }
    by_cpid: dict[object, list[HostKey]] = {}
    for key in sorted(records, key=lambda key: records[key].seq):
        by_cpid.setdefault(records[key].host.cpid or key, []).append(key)
    machines: dict[object, tuple[HostEntry | None, list[HostKey]]] = {}
    for cpid, keys in by_cpid.items():
        named = [by_id.get(key) for key in keys] + [by_name.get(_name(records[k])) for k in keys]
        for key in keys:
            entry = by_id.get(key) or next(filter(None, named), None)
            machines.setdefault(entry or cpid, (entry, []))[1].append(key)
    return list(machines.values())


def _name(record: HostRecord) -> str:
    return record.host.name or str(record.host.id)


def _free_name(records: Sequence[HostRecord], taken: set[str]) -> str:
    name = _name(next((record for record in records if record.host.name), records[0]))
    while name in taken:
        name = f"{name}-{records[0].host.id}"
    return name


def _is_retired(record: HostRecord, same_project: Sequence[HostRecord], now: float) -> bool:
    contact = record.host.last_contact
    if record.gone or contact is None:
        return record.gone
    # Time in which we could not see the project says nothing of the host.
    if min(now, record.checked_at or now) - contact > RETIRED_AFTER:
        return True
    return any(_replaces(other, record) for other in same_project)


def _replaces(new: HostRecord, old: HostRecord) -> bool:
    """Two ids that are both in use are not a replacement, whatever they share."""
    lead = (new.host.last_contact or 0) - (old.host.last_contact or 0)
    born_after = (new.host.created or 0) >= (old.host.last_contact or 0)
    return not new.gone and lead > 0 and (born_after or lead > DAY)
