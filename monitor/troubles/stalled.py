"""A machine that makes contact and holds work for a resource, but returns none of it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from monitor.model import (
    DAY,
    HOUR,
    WEEK,
    Ending,
    History,
    HostHistory,
    IncidentKind,
    Over,
    Question,
    Resource,
    State,
    Topic,
    Trouble,
    Verdict,
    Work,
)
from monitor.model.client import QueueState
from monitor.text import duration, percent
from monitor.troubles import excuses, project_side, sampling, silent
from monitor.troubles.pace import (
    NOTICED_AFTER,
    Pace,
    at_stake,
    lapse,
    next_deadline,
    return_pace,
    usual_run_time,
)
from monitor.troubles.suspension import with_suspension

STALLED = IncidentKind(
    30,
    "stalled",
    "BoincHostStalled",
    "It makes contact and holds work, but returns none.",
    "orange",
    status="stalled",
    loss="stalled",
    explained_by=("failing", "silent"),
)
NAME = "stalled"
SHORTEST_WAIT = 30 * HOUR
BIGGER_TASKS = 5  # times the usual: a project may send such without a word
LONGER_IN_DOUBT = 2.5
BEFORE_DEADLINE = 2 * DAY
LONG_OFF = 20 * HOUR
EMPTY_FOR = 2 * DAY
SELDOM = 0.5

ASK_FOR_WORK = (
    "In BOINC Manager, press Update for the project. The event log then says why it gets none."
)
_TRANSFERS = "In BOINC Manager, look under Transfers for stuck uploads, and retry them."
_TASKS = "Look for a task whose progress stands still, and check that computing is not suspended."
_GPU = "Check that the client may use the GPU and that its event log still finds it; then reboot."
_ELSEWHERE = "Check in BOINC Manager that this project and its tasks are not suspended."


def detect(history: History, now: float) -> Iterator[Verdict]:
    for host in history.visible:
        ongoing = history.ongoing(NAME, host)
        for work in host.work:
            place = host.place(work.resource)
            if known := ongoing.get(place):
                if (work.last_good or 0) > known.started:
                    yield Over(NAME, place, Ending.RECOVERED, "It is returning good work again.")
                elif ending := lapse(history, host, place, EMPTY_FOR):
                    yield Over(NAME, place, *ending)
                else:
                    yield _trouble(history, host, work, known.started, now)
            elif work.held and not sampling.may_be_unread(host, [work]):
                yield from _look(history, host, work, now)


def works_elsewhere(
    history: History, host: HostHistory, resource: Resource | None, since: float
) -> HostHistory | None:
    """Its host on another project, if the resource has done good work there."""
    for other in history.hosts:
        kinds = (resource, Resource.UNKNOWN)
        works = [
            w for w in other.work if resource in (None, Resource.UNKNOWN) or w.resource in kinds
        ]
        if other is not host and any((work.last_good or 0) > since for work in works):
            return other
    return None


def client_is_idle(host: HostHistory) -> bool:
    return bool(host.link and host.link_is_up and not host.link.count(QueueState.RUNNING))


def _look(history: History, host: HostHistory, work: Work, now: float) -> Iterator[Verdict]:
    until = min(now, host.project.seen_until) if host.project.is_visible else now
    if until - (work.last_good or 0) < NOTICED_AFTER:
        return
    pace, suspension = _pace_with_work(history, work), host.suspension(work.resource)
    last = pace.last if pace else 0
    # Tasks that timed out and were replaced are part of the same stall.
    expired = [o for o in work.outcomes if o.state is State.TIMED_OUT and o.ended > last]
    sent = [task.sent or 0 for task in work.held] + [task.sent or 0 for task in expired]
    starts = [last, min(sent)]
    since = int(max(filter(None, starts), default=suspension.since if suspension else until))
    if client_is_idle(host) and silent.is_overdue(history, now):
        # Without its client we would call it silent by now.
        yield _trouble(history, host, work, since, now)
        return
    if not host.project.is_visible and not (suspension or client_is_idle(host)):
        return  # its client is computing, and would itself show a task that is stuck

    wait, usual_wait = _wait(history, host, work, pace), _usual_wait(history, work, pace)
    if suspension and wait == math.inf:
        wait = silent.WAIT_WITH_NO_PACE
    deadline = next_deadline([work], now)
    # This is the last moment at which the user can still save the tasks.
    last_call = deadline is not None and deadline - now <= BEFORE_DEADLINE
    if last_call and until - since >= usual_wait:
        wait = min(wait, max(DAY, usual_wait))
    if until - since < min(wait, SHORTEST_WAIT) / 2 or (pace and pace.is_usual_pause(until)):
        return
    if works_elsewhere(history, host, work.resource, since + NOTICED_AFTER) and not last_call:
        return  # a client takes its projects in turns, and comes back in time
    if history.last_contact - since < min(wait, until - since) / 2:
        return  # it is off, which is silence
    if _has_just_returned(history, work, since, now):
        return

    yield from project_side.questions(host)
    if host.project.is_visible and until - (host.record.usage_read_at or 0) > WEEK:
        yield Question(host.project.id, Topic.HOST_USAGE, host.record.host.id)
    if _holds_only_lost_tasks(host, work):
        return
    if _may_be_the_project(host, since) and not suspension:
        wait *= LONGER_IN_DOUBT
    excused = project_side.excuses(history, host, [work])
    excused += excuses.of_kinds(history, "silent", "starved", "no_work")
    if excuses.unexcused(since, until, excused) >= wait:
        yield _trouble(history, host, work, since, now)


def _pace_with_work(history: History, work: Work) -> Pace | None:
    """A pause for want of tasks says nothing of how long it may sit on those that it has."""
    pace, good = return_pace(history, work), work.good
    if not (pace and pace.longest and good) or good[-1].ended - good[0].ended <= WEEK:
        return pace
    held_longest = max(task.ended - (task.sent or 0) for task in good)
    return replace(pace, longest=min(pace.longest, held_longest))


def _has_just_returned(history: History, work: Work, since: int, now: float) -> bool:
    """After one long time off, it must first finish what it was working on.

    Many such gaps show only that it makes contact seldom, or that we look seldom.
    """
    contacts = sorted(time for host in history.hosts for time in host.contacts)
    # Of the time before our first poll, a site shows too few contacts to tell that it was off.
    watched = min(host.project.watched_since for host in history.hosts)
    back = [b for a, b in pairwise(contacts) if b > since and b - max(a, watched) >= LONG_OFF]
    run = max(usual_run_time(history, work, task.app) or 0 for task in work.held)
    return len(back) == 1 and now - back[0] < min(max(NOTICED_AFTER / 2, 2 * run), LONG_OFF)


def _usual_wait(history: History, work: Work, pace: Pace | None) -> float:
    runs = [usual_run_time(history, work, app) or 0 for app in {task.app for task in work.held}]
    return 1.5 * max(*runs, (pace and pace.longest) or 0)


def _wait(history: History, host: HostHistory, work: Work, pace: Pace | None) -> float:
    runs = [usual_run_time(history, work, app) for app in {task.app for task in work.held}]
    if None in runs:  # it has never finished such a task, so only the deadline says how long
        turnaround = host.record.usage.turnaround
        return max(WEEK, BIGGER_TASKS * turnaround) if turnaround else math.inf
    typical = max(*filter(None, runs), _latest_pace(work), (pace and pace.typical) or 0)
    return max(SHORTEST_WAIT, BIGGER_TASKS * typical, _usual_wait(history, work, pace))


def _latest_pace(work: Work) -> float:
    """Its last two tasks show that tasks have grown, long before the medians do."""
    last = pairwise(work.good[-3:])
    return min((max(b.run_seconds or 0, b.ended - a.ended) for a, b in last), default=0)


def _holds_only_lost_tasks(host: HostHistory, work: Work) -> bool:
    """A site can list tasks that never reached the client. They show when the work runs out."""
    newest_done = max((outcome.sent or 0 for outcome in work.good), default=0)
    passed_over = all((task.sent or 0) < newest_done for task in work.held)
    return passed_over and project_side.is_out_of_work(project_side.latest_status(host), [work])


def _may_be_the_project(host: HostHistory, since: float) -> bool:
    """Its uploads are the likelier cause if every machine has stopped, whatever its page says."""
    peers = [peer.last_good for peer in host.peers if peer.last_good > since - NOTICED_AFTER]
    latest = max([*peers, *(work.last_good or 0 for work in host.work)])
    if latest >= since + NOTICED_AFTER / 2:
        return False
    return bool(peers) or project_side.latest_status(host) is None


def _trouble(history: History, host: HostHistory, work: Work, since: int, now: float) -> Trouble:
    place, pace = host.place(work.resource), return_pace(history, work)
    seen = f"No {work.resource.label} task has come back for {duration(now - since)}"
    if pace and pace.typical:
        seen += f"; one usually does every {duration(pace.typical)}"
    facts = [f"{seen}.", "Its uploads are likely stuck, or a task hangs."]
    advice = [_TRANSFERS, _TASKS]
    if host.may_hold_less([work]):
        facts[1] = "Its tasks may be stuck, or it may get none: a sample cannot show which."
        advice = [_TRANSFERS, ASK_FOR_WORK, _TASKS]
    elif other := works_elsewhere(history, host, work.resource, since + NOTICED_AFTER):
        facts[1] = f"It goes on working for {other.project.name}, so this project may be suspended."
        advice = [_ELSEWHERE, _TRANSFERS]
    elif any((w.last_good or 0) > since + NOTICED_AFTER for w in host.work):
        facts[1] = "Its other work goes on, so a task has likely hung."
        advice = [_TASKS, _GPU] if work.resource.is_gpu else [_TASKS, _TRANSFERS]
    usage = host.record.usage
    allowed = usage.using_gpu if work.resource.is_gpu else usage.computing
    if allowed is not None and allowed < SELDOM:
        facts.append(f"The site says that BOINC may use it only {percent(allowed)} of the time.")
    trouble = Trouble(
        NAME,
        place,
        STALLED,
        started=since,
        facts=(*facts, *at_stake(host, place, now)),
        advice=tuple(advice),
        resource=work.resource,
    )
    return with_suspension(trouble, host, work.resource)
