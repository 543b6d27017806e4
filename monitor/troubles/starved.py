"""A machine, or one resource of it, that makes contact and gets no work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from monitor.model import (
    DAY,
    WEEK,
    Ending,
    History,
    HostHistory,
    IncidentKind,
    Over,
    Period,
    Resource,
    State,
    Trouble,
    Verdict,
    Work,
)
from monitor.text import duration
from monitor.troubles import excuses, project_side, silent
from monitor.troubles.gpu_idle import GPU_IDLE
from monitor.troubles.pace import NOTICED_AFTER, return_pace
from monitor.troubles.sampling import may_be_unread
from monitor.troubles.stalled import ASK_FOR_WORK, client_is_idle
from monitor.troubles.suspension import with_suspension

STARVED = IncidentKind(
    40,
    "starved",
    "BoincHostStarved",
    "It makes contact and gets no work, though there is work to be had.",
    "orange",
    status="starved",
    loss="starved",
    explained_by=("failing", "silent", "stalled"),
)
SHORTEST_WAIT = 2 * DAY
FORGOTTEN_AFTER = 30 * DAY  # for a resource that had stopped before we first saw it
REGULAR_TASKS = 10  # fewer, on one day, were a trial of that resource
AFTER_ABORTS = 3 * DAY  # an owner who empties the queue may mean it to stay empty for a while
_ALLOW = 'Check that "No new tasks" is off, and that the project\'s preferences allow this work.'
_FIND_GPU = "Check that the top of the client's event log still lists the GPU."


@dataclass(frozen=True)
class Idleness:
    """A time in which a machine, or one resource of it, has held no task."""

    since: int
    sources: list[tuple[HostHistory, list[Work]]]  # where it would get work from


def detect(history: History, now: float) -> Iterator[Verdict]:
    ongoing = [
        (host, trouble)
        for host in history.visible
        for kind in (STARVED, GPU_IDLE)
        for trouble in history.ongoing(kind.name, host).values()
    ]
    for host, known in ongoing:
        yield _follow(history, host, known, now)
    resources = {history.counts_as(work.resource) for host in history.hosts for work in host.work}
    for resource in (None, *sorted(resources)):
        if not any(known.place.resource in (None, resource) for _, known in ongoing):
            yield from _look(history, resource, now)


def idleness(history: History, resource: Resource | None) -> Idleness | None:
    """Returns None while it holds work, or may hold some where we cannot see."""
    pairs = [(host, _works(history, host, resource)) for host in history.hosts]
    if any(work.held for _, works in pairs for work in works):
        return None
    since = max(_last_had_work(works) for _, works in pairs)
    if not since and resource is None:
        since = int(min(max(h.record.host.created or 0, h.project.watched_since) for h, _ in pairs))
    used = [pair for pair in pairs if _last_had_work(pair[1]) >= since - WEEK] or pairs
    if not since or any(h not in history.visible or may_be_unread(h, w) for h, w in used):
        return None
    asked = [(host, works) for host, works in used if host.last_contact > since + NOTICED_AFTER]
    return Idleness(since, asked or used)


def _works(history: History, host: HostHistory, resource: Resource | None) -> list[Work]:
    """Work that a site gives no resource for may be this one's."""
    unknown = [work for work in host.work if work.resource is Resource.UNKNOWN]
    return list(host.work) if resource is None else history.work_on(host, resource) or unknown


def _last_had_work(works: list[Work]) -> int:
    sent = (time for work in works for time in work.last_sent.values())
    ended = (o.ended for work in works for o in work.outcomes if o.state is not State.TIMED_OUT)
    return max((*sent, *ended), default=0)


def _look(history: History, resource: Resource | None, now: float) -> Iterator[Verdict]:
    idle = idleness(history, resource)
    if not idle or now - idle.since < NOTICED_AFTER or idle.since < (history.accepted_at or 0):
        return
    if resource and not _other_work_goes_on(history, idle, now):
        return
    for host, _ in idle.sources:
        yield from project_side.questions(host)
    # Without its client we would call such a machine silent by now.
    is_overdue = any(client_is_idle(h) for h, _ in idle.sources) and silent.is_overdue(history, now)
    if is_overdue or any(_is_overdue(history, *source, idle.since) for source in idle.sources):
        yield from (_trouble(host, resource, idle.since, now) for host, _ in idle.sources)


def _other_work_goes_on(history: History, idle: Idleness, now: float) -> bool:
    """A queue that is merely the first to run out is no trouble of its own."""
    works = [work for host in history.hosts for work in host.work]
    sent = max((time for work in works for time in work.last_sent.values()), default=0)
    has_lasted = any(work.held for work in works) and now - idle.since > 2 * SHORTEST_WAIT
    good = [task.ended for _, its in idle.sources for work in its for task in work.good]
    has_worked = len(good) >= REGULAR_TASKS or max(good, default=0) - min(good, default=0) > DAY
    is_recent = now - idle.since < FORGOTTEN_AFTER
    return has_worked and is_recent and (has_lasted or sent > now - SHORTEST_WAIT / 2)


def _is_overdue(history: History, host: HostHistory, works: list[Work], since: int) -> bool:
    paces = [pace.longest or 0 for work in works if (pace := return_pace(history, work))]
    wait = max(SHORTEST_WAIT, 1.5 * min(paces, default=0))
    has_work = project_side.latest_status(host) or project_side.others_get_work(host, works, since)
    aborts = [o.ended for work in works for o in work.outcomes if o.state is State.ABORTED]
    excused = project_side.excuses(history, host, works) + excuses.of_kinds(history, "silent")
    excused += [Period(time, time + AFTER_ABORTS) for time in aborts[-1:] if time >= since]
    # After its last contact it may be off, which is silence.
    return excuses.unexcused(since, history.last_contact, excused) >= wait * (1 if has_work else 2)


def _follow(history: History, host: HostHistory, known: Trouble, now: float) -> Verdict:
    resource = known.place.resource and history.counts_as(known.place.resource)
    works = [work for each in history.hosts for work in _works(history, each, resource)]
    if any((work.last_good or 0) > known.started for work in works):
        return Over(*known.key, Ending.RECOVERED, "It gets work again, and has returned some.")
    if any(work.held for work in works):
        if now - _last_had_work(works) >= SHORTEST_WAIT:
            return Over(*known.key, Ending.CLEARED, "It has work again, but has returned none yet.")
        return replace(known, progress="It has work again. Its first good task will end this.")
    return replace(_trouble(host, resource, known.started, now), place=known.place)


def _trouble(host: HostHistory, resource: Resource | None, since: int, now: float) -> Trouble:
    kind = GPU_IDLE if resource and resource.is_gpu else STARVED
    lasted = duration(now - since)
    fact = f"It makes contact, but has had no task for {lasted}."
    if resource:
        fact = f"It has had no {resource.label} task for {lasted}, while other work goes on."
    reason = "The scheduler likely refuses it, for want of disk or memory, or by a preference."
    if kind is GPU_IDLE:
        reason = "The client has likely lost the GPU, or a preference rules its work out."
    advice = (ASK_FOR_WORK, _FIND_GPU if kind is GPU_IDLE else _ALLOW)
    trouble = Trouble(
        kind.name,
        host.place(resource),
        kind,
        since,
        facts=(fact, reason),
        advice=advice,
        resource=resource,
    )
    if host.on_client and host.link_is_up and host.on_client.no_new_work:
        step = 'In BOINC Manager, select the project and press "Allow new tasks".'
        trouble = replace(
            trouble,
            facts=(fact,),
            headline="It is set to fetch no new work",
            advice=(step,),
            cause="preferences",
        )
    return with_suspension(trouble, host, resource or Resource.CPU)
