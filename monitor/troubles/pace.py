"""A machine's own pace, against which the absence of work is measured."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from monitor.model import (
    DAY,
    HOUR,
    SUCCESSES,
    WEEK,
    Ending,
    History,
    HostHistory,
    Period,
    Place,
    Resource,
    State,
    Work,
)
from monitor.text import count, duration, moment
from monitor.troubles import excuses, project_side
from monitor.troubles.excuses import LONGEST_HABIT, covered, of_kinds

ENOUGH_PAUSES = 8
SAME_TIME_OF_WEEK = 12 * HOUR
# No pause that is shorter says anything: a night off, or a slow scheduler.
NOTICED_AFTER = 12 * HOUR
NO_LONGER_RUN_AFTER = 14 * DAY
_RETURNED = SUCCESSES | {State.ERROR, State.INVALID, State.NO_VERDICT}


@dataclass(frozen=True)
class Pace:
    last: int
    typical: float | None = None  # the median pause
    longest: float | None = None  # the longest that is normal, for one that begins at `last`

    def is_on_time(self, now: float) -> bool:
        return now - self.last <= max(NOTICED_AFTER, 2 * (self.typical or 0))

    def is_usual_pause(self, now: float) -> bool:
        return now - self.last <= 1.25 * (self.longest or 0)


def pace_of(
    times: Iterable[int], unwell: Sequence[Period] = (), absences: Sequence[Period] = ()
) -> Pace | None:
    """Times within one hour count as one. A pause in an unwell time is not usual.

    A brief absence is usual where it began at the same time last week, or in two earlier weeks.
    """
    hours = sorted({time // HOUR: time for time in sorted(times)}.values())
    if not hours:
        return None
    usual, weekly, habit = [], [0, 0], 0
    for began, ended in pairwise(hours):
        pause, length = Period(began, ended), ended - began
        is_well = length <= NOTICED_AFTER or not covered(pause, unwell)
        usual += [length] * is_well
        weeks, offset = divmod(hours[-1] - began + SAME_TIME_OF_WEEK, WEEK)
        if weeks and offset <= 2 * SAME_TIME_OF_WEEK and length <= LONGEST_HABIT:
            weekly.append(length)
            if weeks == 1 and (is_well or covered(pause, absences)):
                habit = max(habit, length)
    if not usual:
        return Pace(hours[-1])
    usual.sort()
    # Among many pauses, the very longest was a mishap.
    longest = usual[-2 if len(usual) >= ENOUGH_PAUSES else -1]
    return Pace(hours[-1], usual[len(usual) // 2], max(longest, habit, sorted(weekly)[-2]))


def _unwell(history: History, resource: Resource | None = None) -> list[Period]:
    """Returns the times from which nothing may be learnt."""
    found = [period for _, periods in excuses.by_incident(history, resource) for period in periods]
    for host in history.hosts:
        found += project_side.outages(history, host) + excuses.pauses(history, host)
    return found + excuses.shared_absences(history)


def contact_pace(history: History) -> Pace | None:
    pace = pace_of(filter(None, history.contacts), _unwell(history), of_kinds(history, "silent"))
    computing = _longest_quiet_task(history)
    return replace(pace, longest=computing) if pace and computing > (pace.longest or DAY) else pace


def _longest_quiet_task(history: History) -> float:
    """A client may make no contact while it computes a task, such as those that it holds."""
    runs, contacts = [0.0], history.contacts
    for work in (work for host in history.hosts for work in host.work):
        apps = {task.app for task in work.held}
        for task in (task for task in work.good if task.app in apps and task.run_seconds):
            ran, before = task.run_seconds or 0, bisect_left(contacts, task.ended - HOUR)
            if ran > DAY and before and 0.8 <= (task.ended - contacts[before - 1]) / ran <= 1.25:
                runs.append(ran)
    return max(runs)


def return_pace(history: History, work: Work) -> Pace | None:
    """Days that are further back than the latest tasks still show their long pauses."""
    times = [outcome.ended for outcome in work.outcomes if outcome.state in _RETURNED]
    oldest = min(times, default=float("inf"))
    spans = [(d.first_good, d.last_good) for d in work.days if d.first_good and d.last_good]
    busy = (time for a, b in spans if a < oldest for time in (*range(a, b, 2 * HOUR), b))
    troubled = _unwell(history, history.counts_as(work.resource))
    return pace_of([*times, *busy], troubled, of_kinds(history, "silent"))


def return_paces(history: History, host: HostHistory) -> list[Pace]:
    return [pace for work in host.work if (pace := return_pace(history, work))]


def usual_run_time(history: History, work: Work, app: str | None) -> float | None:
    """Tasks of a slow time that has ended are left out, unless there are no others."""
    past = [period for period in of_kinds(history, "slow") if period.end != math.inf]
    tasks = [task for task in work.good if task.app == app and task.run_seconds]
    well = [t for t in tasks if not any(start <= t.ended <= end for start, end in past)] or tasks
    return statistics.median(task.run_seconds or 0 for task in well[-20:]) if well else None


def next_deadline(works: Iterable[Work], now: float) -> int | None:
    deadlines = (task.deadline for work in works for task in work.held if task.deadline)
    return min((deadline for deadline in deadlines if deadline > now), default=None)


def at_stake(host: HostHistory, place: Place, now: float) -> list[str]:
    works = host.work_at(place)
    held, deadline = sum(len(work.held) for work in works), next_deadline(works, now)
    if not deadline or host.may_hold_less(works):
        return []
    return [f"It holds {count(held, 'task')}; the next deadline is {moment(deadline)}."]


def lapse(
    history: History, host: HostHistory, place: Place, after: float = NO_LONGER_RUN_AFTER
) -> tuple[Ending, str] | None:
    """Says so if that work is no longer run. Time in which the machine was off does not count."""
    works = host.work_at(place)
    if any(place.app in (None, task.app) for work in works for task in work.held):
        return None
    times = [sent for w in works for app, sent in w.last_sent.items() if place.app in (None, app)]
    times += [o.ended for w in works for o in w.outcomes if place.app in (None, o.app)]
    if min(host.project.seen_until, history.last_contact) - max(times, default=0) <= after:
        return None
    return Ending.STOPPED, f"It has had no such task for {duration(after)}, so no fix was seen."
