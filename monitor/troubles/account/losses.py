"""Gives every lost hour one reason, and every incident its cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from monitor.model import DAY, History, Period, Resource
from monitor.model.account import AccountDay
from monitor.troubles import excuses
from monitor.troubles.account.days import Account
from monitor.troubles.account.output import day_span

# Outside an incident, a day falls short once it is this far below its usual.
LEAST_SHORTFALL, DEVIATIONS = 0.2, 2.5
# By then an incident would have explained a loss, so its reason is final.
FINAL_AFTER = 7  # days
_ORDER = ("failing", "silent", "stalled", "starved", "project", "slow")


class _Claim(NamedTuple):
    reason: str
    share: float  # of the day's usual
    incident: int | None = None
    is_last: bool = False  # it gets only what the others leave


def book_losses(history: History, now: float) -> Account:
    watched = min(host.project.watched_since for host in history.hosts) // DAY
    booked = {}
    for resource, days in history.account.items():
        rows = (_booked(day, list(_claims(history, resource, day))) for day in days)
        booked[resource] = [_counted(row, now) if row.day >= watched else row for row in rows]
    return booked


def _claims(history: History, resource: Resource, day: AccountDay) -> Iterator[_Claim]:
    if not day.usual:
        return
    start = day_span(day.day).start
    judged, excused = Period(start, start + day.judged * DAY), day.excused
    for incident, periods in excuses.by_incident(history, resource):
        reason = incident.kind.loss
        if reason and (share := excuses.share_of(judged, periods)):
            if reason == "project":
                share, excused = excused, 0
            yield _Claim(reason, share, incident.id)
        if reason and incident.kind.status and incident.failed_tasks:
            # It starts when a task fails, but that task's hours were lost before.
            ran = incident.wasted_seconds / incident.failed_tasks
            before = [Period(period.start - ran, period.start) for period in periods]
            if share := excuses.share_of(judged, before):
                yield _Claim(reason, share, incident.id, is_last=True)
    if excused:
        yield _Claim("project", excused)


def _booked(day: AccountDay, claims: Sequence[_Claim]) -> AccountDay:
    usual, costs = day.usual or 0, {c.incident: 0.0 for c in claims if c.incident}
    left = max(0, usual - day.done)
    noise = usual * max(LEAST_SHORTFALL, DEVIATIONS * (day.norm.spread if day.norm else 0))
    if not claims and (left <= noise or day.judged < 1):
        left = 0

    parts = []
    for claim in sorted(claims, key=lambda claim: (claim.is_last, _ORDER.index(claim.reason))):
        parts.append((claim, min(left, claim.share * usual)))
        left -= parts[-1][1]
    # A machine's hours are not all alike, so a small rest belongs with the claims.
    parts.append((parts[0][0] if parts and left <= noise else _Claim("slow", 1), left))
    lost: dict[str, float] = defaultdict(float)
    for claim, seconds in parts:
        if seconds:
            lost[claim.reason] += seconds
            if claim.incident:
                costs[claim.incident] += seconds
    return replace(day, lost=dict(lost), costs=costs)


def _counted(day: AccountDay, now: float) -> AccountDay:
    """Counters never fall, so they get a loss only once its reason is known, and only once."""
    is_final = now // DAY - day.day >= FINAL_AFTER
    known = sum(day.lost.values()) if is_final else sum(day.costs.values())
    counted = dict(day.counted)
    for reason in _ORDER:
        room = known - sum(counted.values())
        if (more := min(room, day.lost.get(reason, 0) - counted.get(reason, 0))) > 0:
            counted[reason] = counted.get(reason, 0) + more
    return replace(day, counted=counted)
