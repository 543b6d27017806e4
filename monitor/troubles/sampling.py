"""What a sample can show. Little or no work in it may be chance, the more so with few tasks."""

import math
from collections.abc import Iterator, Sequence

from monitor.model import DAY, WEEK, CannotTell, History, HostHistory, Verdict, Work

SAMPLED_TOGETHER = 5  # a host fetches several tasks at once, and they share a page
MISSED_BY_CHANCE = 12  # such groups of tasks in a row, at the very most
FORGOTTEN_AFTER = 4 * WEEK  # a resource that is no longer used
MOST_NOISE = 0.5  # with more, a loss would take weeks to show
MOST_UNFOLLOWED, UNFOLLOWED_WITHIN = 0.1, 2 * WEEK  # of its tasks


def detect(history: History, now: float) -> Iterator[Verdict]:
    for host in history.visible:
        until = host.project.sampled_until
        if not until:
            continue
        is_patchy = _is_unread(host, until - DAY)
        for work in (work for work in host.work if now - _last_seen([work]) < FORGOTTEN_AFTER):
            is_thin = noise(host, [work], until // DAY - 1) > MOST_NOISE
            if is_patchy or is_thin or is_unfollowed(host, [work]):
                doubt = f"The sample has too few of its {work.resource.label} tasks to judge it."
                yield CannotTell(host.place(work.resource), doubt)


def may_be_unread(host: HostHistory, works: Sequence[Work]) -> bool:
    """Whether it may have got and returned such work since we last saw it do so."""
    project, last = host.project, _last_seen(works)
    weight = max((w for day, w in project.weights.items() if day >= last // DAY), default=0)
    if project.catching_up or not weight:
        return project.catching_up or project.sampled_until is not None
    if _is_unread(host, last):
        return True
    days = ((project.sampled_until or project.seen_until) - last) / DAY
    return days * _tasks_a_day(works) / weight < MISSED_BY_CHANCE * SAMPLED_TOGETHER


def noise(host: HostHistory, works: Sequence[Work], day: int) -> float:
    """Returns the standard deviation of that day's estimate, as a share of its usual work."""
    skipped = host.project.weights.get(day, 1) - 1
    return math.sqrt(skipped * SAMPLED_TOGETHER / max(1, _tasks_a_day(works))) if skipped else 0


def is_unfollowed(host: HostHistory, works: Sequence[Work]) -> bool:
    """Whether we lose sight of so many of its sampled tasks that its output would seem too low."""
    lost = sum(host.unfollowed.get(work.resource, 0) for work in works)
    weight = max(host.project.weights.values(), default=0)
    return lost * weight > MOST_UNFOLLOWED * _tasks_a_day(works) * UNFOLLOWED_WITHIN / DAY


def _is_unread(host: HostHistory, since: float) -> bool:
    return any(period.end > since for period in host.project.unread)


def _last_seen(works: Sequence[Work]) -> int:
    return max((t for w in works for t in (w.last_good or 0, *w.last_sent.values())), default=0)


def _tasks_a_day(works: Sequence[Work]) -> float:
    days = [day for work in works for day in work.days]
    numbers = [day.day for day in days]
    return sum(day.good for day in days) / (max(numbers) - min(numbers) + 1) if days else 0
