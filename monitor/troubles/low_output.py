"""A resource that does much less than its usual, for a reason that no other detector knows."""

import statistics
from collections.abc import Iterator, Sequence

from monitor.model import (
    DAY,
    WEEK,
    CannotTell,
    Ending,
    History,
    HostHistory,
    Over,
    Period,
    Question,
    Resource,
    State,
    Topic,
    Trouble,
    Verdict,
)
from monitor.model.account import AccountDay
from monitor.troubles import excuses, project_side, shortfall_words
from monitor.troubles.account.days import OPEN_DAYS
from monitor.troubles.account.output import day_span
from monitor.troubles.account.sizes import is_in_doubt
from monitor.troubles.account.usual import ABSENT_BELOW
from monitor.troubles.pace import usual_run_time
from monitor.troubles.slow import SLOW
from monitor.troubles.stalled import BIGGER_TASKS
from monitor.troubles.suspension import long_suspensions

NAME = "low_output"
SHORT, BACK = 0.7, 0.8  # of its usual
# The days of usual work that must be lost below SHORT: more, the more its days vary.
LEAST_LOSS, LOSS_PER_VARIANCE = 0.4, 20
SPREAD_OF_SPEED = 0.2
FEWEST_DAYS, FEWEST_EMPTY_DAYS = 3, 5
FAILURES_SHOW_WITHIN = 10  # days
SAME_START_WITHIN = 1.5 * DAY
STEADY_SPREAD = 0.08  # one good day is a recovery for a machine whose days vary this little
COMPARED_EVERY = 3 * DAY  # so that there are some from before a change, which a site may purge
FEWEST_COMPARED = 12  # so that it is known early how it compares when well
COMPARED_IN_DOUBT = 4  # for each day


def detect(history: History, now: float) -> Iterator[Verdict]:
    for resource, account in history.account.items():
        days = [day for day in account if day.judged == 1 and day.usual]
        hosts = [host for host in history.visible if history.work_on(host, resource)]
        if not (days and hosts) or any(host.project.catching_up for host in history.hosts):
            continue
        for host in hosts:
            yield from _comparisons_wanted(history, host, resource, account[-1], now)
            if days[-1].done < SHORT * (days[-1].usual or 0) and host.project.id in days[-1].shares:
                yield from project_side.questions(host)
        known = [t for h in hosts if (t := history.ongoing(NAME, h).get(h.place(resource)))]
        if known:
            yield from (_follow(history, trouble, days, now) for trouble in known)
        elif not _is_old_news(account):
            yield from _look(history, hosts, resource, days, now)


def ratio(days: Sequence[AccountDay]) -> float:
    owed = sum(day.owed for day in days)
    return sum(day.done for day in days) / owed if owed >= 1 else 1


def _is_old_news(account: Sequence[AccountDay]) -> bool:
    """Whether its latest day, even if only partly judged, was back to usual or in an incident."""
    known = [day for day in account if day.in_incident or (day.usual and day.judged > 0.5)]
    return known[-1].in_incident or ratio(known[-1:]) >= BACK


def _look(
    history: History,
    hosts: Sequence[HostHistory],
    resource: Resource,
    days: Sequence[AccountDay],
    now: float,
) -> Iterator[Verdict]:
    run, loss = _shortfall(days)
    if len(run) < 2 or ratio(run[-FEWEST_DAYS:]) >= SHORT:
        return
    if history.last_contact < run[-2].day * DAY:
        return  # it is off, which is silence
    spread = run[0].norm.spread if run[0].norm else 0
    if statistics.median([day.speed for day in run if day.speed] or [1]) < SHORT:
        spread = min(spread, SPREAD_OF_SPEED)  # irregular hours do not hide how long its work takes
    if loss < max(LEAST_LOSS, LOSS_PER_VARIANCE * spread**2):
        return
    hosts = [host for host in hosts if host.project.id in run[-1].shares] or hosts
    unknown = (w for host in history.hosts for w in host.work if w.resource is Resource.UNKNOWN)
    if resource.is_gpu and any((w.last_good or 0) > run[0].day * DAY for w in unknown):
        return  # it may be working for a site that does not say what ran a task
    if not _has_lasted(history, hosts, resource, run) or _is_part_of_another(history, run):
        doubt = "It has done less than usual lately; it is too early to say why."
        yield from (CannotTell(host.place(resource), doubt) for host in hosts)
        return
    # The fall likely came during the day before.
    before = [day for day in days if day.day == run[0].day - 1 and not day.in_incident]
    started = run[0].day * DAY - int(DAY * max(0, 1 - ratio(before)) / (1 - ratio(run)))
    for host in hosts:
        new = Trouble(NAME, host.place(resource), SLOW, started, resource=resource)
        yield shortfall_words.describe(new, run, long_suspensions(host, now).get(resource))


def _shortfall(days: Sequence[AccountDay]) -> tuple[list[AccountDay], float]:
    """A CUSUM. Returns the days since it left 0, and the days of usual work lost in them."""
    run: list[AccountDay] = []
    loss = 0.0
    for day in days:
        if day.in_incident or not day.norm:
            run, loss = [], 0
            continue
        if day.owed < ABSENT_BELOW * day.norm.busy:
            continue  # an excused day, or a day off, neither lengthens a shortfall nor ends it
        loss = max(0, loss + (SHORT * day.owed - day.done) / day.norm.busy)
        run = [*run, day] if loss else []
    return run, loss


def _has_lasted(
    history: History, hosts: Sequence[HostHistory], resource: Resource, run: Sequence[AccountDay]
) -> bool:
    """Days with no work at all may be a weekend off, or go into tasks that have grown."""
    works = [work for host in hosts for work in history.work_on(host, resource)]
    task = max(usual_run_time(history, w, w.good[-1].app) or 0 if w.good else 0 for w in works)
    wasted = sum(d.lost_seconds for work in works for d in work.days if d.day >= run[0].day)
    if wasted > sum(day.owed - day.done for day in run) / 2:
        return len(run) >= FAILURES_SHOW_WITHIN  # a `failing` incident would name their cause
    partial = [day.day for day in run if day.done and ratio([day]) < SHORT]
    if len(partial) >= FEWEST_DAYS and partial[-1] - run[0].day >= 2 * task / DAY:
        return True
    return len(run) >= max(FEWEST_EMPTY_DAYS, BIGGER_TASKS * task / DAY)


def _is_part_of_another(history: History, run: Sequence[AccountDay]) -> bool:
    """A loss that began with another resource's trouble must first outlast that, or a week."""
    began, lately = run[0].day * DAY, run[-FEWEST_DAYS:][0].day * DAY
    return any(
        abs(start - began) < SAME_START_WITHIN and lately < min(end, start + WEEK)
        for start, end in excuses.incidents(history)
    )


def _follow(history: History, known: Trouble, days: Sequence[AccountDay], now: float) -> Verdict:
    since = [day for day in days if day.day >= known.started // DAY and day.owed]
    if not (since and since[-1].norm):
        return known
    needed = min(7, 1 + int((since[-1].norm.spread / STEADY_SPREAD) ** 2))
    usual = sum(day.usual or 0 for day in since[-needed:])
    if sum(day.done for day in since[-needed:]) >= BACK * usual:
        return Over(*known.key, Ending.RECOVERED, "It does its usual work again.")
    if ratio(since[-1:]) >= BACK:
        return known  # figures from its recovery would no longer say what the trouble was
    host = next(host for host in history.hosts if host.place().overlaps(known.place))
    suspension = long_suspensions(host, now).get(since[-1].resource)
    return shortfall_words.describe(known, since, suspension)


def _comparisons_wanted(
    history: History, host: HostHistory, resource: Resource, today: AccountDay, now: float
) -> Iterator[Question]:
    """Only other hosts can show whether tasks that take longer have grown."""
    if not (today.norm and host.project.is_visible and host.project.shows_logs):
        return
    valid = [o for w in history.work_on(host, resource) for o in w.good if o.state is State.VALID]
    for app, size in today.sizes.items():
        tasks = [o for o in valid if app.startswith(f"{host.project.id}/{o.app or ''}/")]
        read = [c.ended for c in history.comparisons if c.app == app]
        wanted = [(Period(now - COMPARED_EVERY, now + DAY), 1), (Period(0, now), FEWEST_COMPARED)]
        if is_in_doubt(size):
            wanted += [(day_span(today.day - n), COMPARED_IN_DOUBT) for n in range(OPEN_DAYS)]
        for (start, end), number in wanted:
            lacking = number - sum(start <= time < end for time in read)
            unread = [
                o for o in reversed(tasks) if start <= o.ended < end and o.others_seconds is None
            ]
            for task in unread[: max(0, lacking)]:
                yield Question(host.project.id, Topic.OTHER_COPIES, task.id)
