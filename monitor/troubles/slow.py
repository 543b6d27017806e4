"""The same work takes a machine several times as long as it did."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

from monitor.model import (
    DAY,
    HOUR,
    Ending,
    History,
    HostHistory,
    IncidentKind,
    Outcome,
    Over,
    Question,
    Topic,
    Trouble,
    Verdict,
    Work,
)
from monitor.model.incidents import Counts
from monitor.text import duration
from monitor.troubles import speed
from monitor.troubles.pace import at_stake, lapse
from monitor.troubles.shortfall_words import slower_advice
from monitor.troubles.speed import FEWEST, Timing

SLOW = IncidentKind(
    50,
    "slow",
    "BoincHostSlow",
    "It does much less work than it did.",
    "yellow",
    status="slow",
    counts=Counts.NONE,
    loss="slow",
    explained_by=("failing", "silent", "stalled", "starved", "gpu_idle"),
)
NAME = "slow"
SLOWEST, SLOWER, BACK_TO_SPEED = 2.5, 1.8, 1.5  # times its usual
LASTS = 18 * HOUR  # an evening's game or a night's backup is not a fault
# Running several at once makes each slower, and the machine no slower.
LESS_WORK = 0.7
COPIES = 5  # work units compared, of the slow tasks and of those before


def detect(history: History, now: float) -> Iterator[Verdict]:
    for host in history.visible:
        ongoing = history.ongoing(NAME, host)
        for work in host.work:
            work = speed.when_well(history, work)
            by_app = speed.timed(work)
            for app, tasks in by_app.items():
                if host.place(work.resource, app) not in ongoing:
                    yield from _look(history, host, work, tasks, now)
            for place, known in ongoing.items():
                if place.resource is work.resource:
                    yield _follow(history, host, known, by_app.get(place.app, []), now)


def speed_ratio(history: History, host: HostHistory, work: Work) -> float | None:
    """Lately over usual, for the app that it ran last."""
    work = speed.when_well(history, work)
    tasks = max(speed.timed(work).values(), key=lambda tasks: tasks[-1].ended, default=None)
    if not tasks:
        return None
    lately = speed.latest(tasks)
    known = history.ongoing(NAME, host).get(host.place(work.resource, tasks[-1].app))
    usual = _remembered(known) if known else speed.usual_timing(work, tasks, lately[0].ended)
    return 1 / speed.timing(lately).slowdown(usual) if usual else None


def _look(
    history: History, host: HostHistory, work: Work, tasks: list[Outcome], now: float
) -> Iterator[Verdict]:
    lately = speed.latest(tasks)
    usual = speed.usual_timing(work, tasks, lately[0].ended)
    if host.project.catching_up:  # work that is unread would look like work not done
        return
    if usual is None or speed.timing(lately).seconds < BACK_TO_SPEED * usual.seconds:
        return
    slow = _slow_tail(tasks, usual)
    place = host.place(work.resource, tasks[-1].app)
    if len(slow) < FEWEST or lapse(history, host, place):
        return
    started = int(slow[0].ended - (slow[0].run_seconds or 0))
    timing = speed.timing(slow)
    if slow[-1].ended - started < LASTS or timing.slowdown(usual) < SLOWEST:
        return
    before = speed.tasks_a_day(work, place.app, started)
    size = timing.seconds / usual.seconds / timing.slowdown(usual)
    done = size * (len(slow) - 1) * DAY / max(1, slow[-1].ended - slow[0].ended)
    if before is None or done > LESS_WORK * before:
        return
    # The account knows of its other apps and projects too.
    days = history.account.get(history.counts_as(work.resource), ())
    days = [day for day in days if day.usual and day.day > started // DAY]
    if sum(day.done for day in days) > LESS_WORK * sum(day.owed for day in days):
        return
    earlier = [task for task in tasks if task.ended <= started]
    yield from _questions(host, slow)
    yield from _questions(host, earlier)
    # Tasks may have grown. Credit or other hosts must show that they have not, and neither deny.
    by_others = _slowdown_beside_others(earlier, slow)
    by_credit = bool(timing.per_credit and usual.per_credit)
    if by_credit if by_others is None else by_others >= (BACK_TO_SPEED if by_credit else SLOWEST):
        remembered = {"seconds": usual.seconds, "per_credit": usual.per_credit or 0}
        new = Trouble(NAME, place, SLOW, started, usual=remembered)
        yield _describe(host, new, slow, now)


def _slow_tail(tasks: Sequence[Outcome], usual: Timing) -> list[Outcome]:
    """The latest tasks, back to where they likeliest began to be slow."""
    score = best = length = 0
    for number, task in enumerate(reversed(tasks), 1):
        score += 1 if speed.timing([task]).slowdown(usual) >= SLOWER else -2
        if score > best:
            best, length = score, number
        elif score < best - 6:
            break
    return list(tasks[len(tasks) - length :])


def _questions(host: HostHistory, tasks: Sequence[Outcome]) -> Iterator[Question]:
    lacking = COPIES - sum(task.others_seconds is not None for task in tasks)
    unread = [task for task in reversed(tasks) if task.others_seconds is None and task.credit != 0]
    for task in unread[: max(0, lacking)]:
        yield Question(host.project.id, Topic.OTHER_COPIES, task.id)


def _slowdown_beside_others(earlier: Sequence[Outcome], slow: Sequence[Outcome]) -> float | None:
    before, after = (
        [(task.run_seconds or 0) / task.others_seconds for task in tasks if task.others_seconds]
        for tasks in (earlier, slow)
    )
    if min(len(before), len(after)) < FEWEST:
        return None
    return statistics.median(after) / statistics.median(before)


def _remembered(trouble: Trouble) -> Timing:
    return Timing(trouble.usual["seconds"], trouble.usual["per_credit"] or None)


def _follow(
    history: History, host: HostHistory, known: Trouble, tasks: list[Outcome], now: float
) -> Verdict:
    if ending := lapse(history, host, known.place):
        return Over(NAME, known.place, *ending)
    if not tasks:
        return known
    lately, usual = speed.latest(tasks), _remembered(known)
    are_back = [
        speed.timing(t).slowdown(usual) <= BACK_TO_SPEED for t in (lately, lately[-FEWEST:])
    ]
    if all(are_back):
        took = duration(speed.timing(lately).seconds)
        return Over(NAME, known.place, Ending.RECOVERED, f"Its tasks take {took} again.")
    # Figures from its recovery would no longer say what the trouble was.
    return known if any(are_back) else _describe(host, known, lately, now)


def _describe(host: HostHistory, trouble: Trouble, tasks: list[Outcome], now: float) -> Trouble:
    place, usual, timing = trouble.place, _remembered(trouble), speed.timing(tasks)
    times = timing.slowdown(usual)
    fact = (
        f"A task now takes {duration(timing.seconds)}; it used to take {duration(usual.seconds)}."
    )
    if timing.per_credit and usual.per_credit:
        now_, before = (HOUR / cost for cost in (timing.per_credit, usual.per_credit))
        fact += f" It earns {now_:,.0f} credits an hour, down from {before:,.0f}."
    return replace(
        trouble,
        headline=f"Its work takes {times:.1f} times as long",
        facts=(fact, *at_stake(host, place, now)),
        advice=slower_advice(place.resource),
        resource=place.resource,
        apps=(place.app,) if place.app else (),
        example_task=tasks[-1].id,
        last_seen=tasks[-1].ended,
    )
