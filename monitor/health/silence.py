"""Whether a host has been quiet for longer than is usual for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from monitor.model import DAY, HOUR, Activity, Period, Silence

NEVER_WITHIN = DAY
SHORTEST_WAIT = 36 * HOUR
WAIT_WITH_NO_HISTORY = 3 * DAY
PACE_SPAN = 28 * DAY
# Enough to switch the machine on and let it finish its tasks.
BEFORE_DEADLINE = DAY
# After a long outage, clients back off for up to a day.
LONG_OUTAGE = 6 * HOUR
GPU_IDLE_AFTER = 2 * DAY


@dataclass(frozen=True)
class Quiet:
    """A machine's last known contact, with what bears on it."""

    last_contact: int
    as_of: float  # when the site last said so
    contacts: Sequence[int]
    deadlines: Sequence[int]
    outages: Sequence[Period]
    others_contacts: Sequence[int]  # of the user's other active hosts on the project
    project_has_work: bool  # it has sent any of those a task since this host went quiet


def usual_gap(times: Sequence[int]) -> int | None:
    """The longest pause that is normal. Among many, the very longest was an outage."""
    gaps = sorted(later - earlier for earlier, later in pairwise(sorted(set(times))))
    if not gaps:
        return None
    return gaps[-2] if len(gaps) >= 8 else gaps[-1]


def judge_silence(quiet: Quiet, now: float) -> Silence | None:
    lasted = quiet.as_of - quiet.last_contact - _outage_time(quiet)
    if lasted < NEVER_WITHIN or _is_the_projects_doing(quiet):
        return None
    gap = usual_gap(quiet.contacts)
    # A single report says nothing of a pace.
    wait = WAIT_WITH_NO_HISTORY if gap is None else max(SHORTEST_WAIT, 1.5 * gap)
    deadline = min((d for d in quiet.deadlines if d > now), default=None)
    at_risk = deadline is not None and deadline - now <= BEFORE_DEADLINE
    back_in_time = lasted < (gap or 0) and quiet.last_contact + (gap or 0) < (deadline or 0)
    if lasted >= wait or (at_risk and not back_in_time):
        return Silence(quiet.last_contact, gap, len(quiet.deadlines), deadline)
    return None


def _outage_time(quiet: Quiet) -> float:
    return sum(
        outage.end - max(outage.start, quiet.last_contact) + (DAY if is_long else 0)
        for outage in quiet.outages
        if outage.end > quiet.last_contact
        for is_long in [outage.end - outage.start >= LONG_OUTAGE]
    )


def _is_the_projects_doing(quiet: Quiet) -> bool:
    """It is out of work, or its scheduler is down behind a working site."""
    all_stopped_together = bool(quiet.others_contacts) and all(
        abs(other - quiet.last_contact) < DAY / 2 and quiet.as_of - other > DAY / 2
        for other in quiet.others_contacts
    )
    return all_stopped_together or not (quiet.deadlines or quiet.project_has_work)


def is_idle(gpu: Activity, rest_last_report: int, now: float) -> bool:
    """The GPU's work has stopped, while the rest of the host's goes on."""
    behind = rest_last_report - gpu.last_report
    return behind > max(GPU_IDLE_AFTER, 3 * gpu.usual_gap) and now - gpu.last_report < 30 * DAY
