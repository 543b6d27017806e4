"""Healthy is earned: by good work, lately, at about the host's own pace. All else has a reason."""

from collections.abc import Iterator, Sequence

from monitor.model import (
    DAY,
    FAILURES,
    HOUR,
    WEEK,
    Activity,
    CannotTell,
    History,
    HostHistory,
    Question,
    Resource,
    Status,
    Verdict,
)
from monitor.model.client import QueueState
from monitor.text import duration
from monitor.troubles import project_side
from monitor.troubles.counting import is_the_projects
from monitor.troubles.pace import NOTICED_AFTER, at_stake, contact_pace, pace_of, return_paces
from monitor.troubles.slow import speed_ratio
from monitor.troubles.stalled import works_elsewhere
from monitor.troubles.suspension import long_suspensions

NEW_FOR = 3 * DAY
LATELY_DAYS = 14


def activity(
    history: History, host: HostHistory, verdicts: Sequence[Verdict], now: float
) -> Activity:
    whole = host.place()
    doubts = [v.reason for v in verdicts if isinstance(v, CannotTell) and v.place.overlaps(whole)]
    status, reason = (Status.UNKNOWN, doubts[0]) if doubts else _status(history, host, now)
    ratios = {work.resource: speed_ratio(history, host, work) for work in host.work}
    return Activity(
        status,
        reason,
        last_success={work.resource: work.last_good for work in host.work if work.outcomes},
        speed={resource: round(ratio, 3) for resource, ratio in ratios.items() if ratio},
        suspensions=long_suspensions(host, now),
        output=_output_ratios(history),
    )


def questions(history: History, host: HostHistory, now: float) -> Iterator[Question]:
    """To say why a host that had work has none."""
    quiet = now - _last_good(host)
    if NOTICED_AFTER < quiet < 4 * WEEK and not any(work.held for work in host.work):
        paces = return_paces(history, host)
        is_late = not any(pace.is_on_time(now) or pace.is_usual_pause(now) for pace in paces)
        if is_late and not works_elsewhere(history, host, None, _last_good(host)):
            yield from project_side.questions(host)


def _output_ratios(history: History) -> dict[Resource, float]:
    """Returns each resource's good work in its last judged days, over its usual."""
    ratios = {}
    for resource, account in history.account.items():
        days = [day for day in account[-LATELY_DAYS:] if day.usual][-3:]
        if (usual := sum(day.usual or 0 for day in days)) > HOUR:
            ratios[resource] = round(sum(day.done for day in days) / usual, 2)
    return ratios


def _last_good(host: HostHistory) -> int:
    return max((work.last_good or 0 for work in host.work), default=0)


def _status(history: History, host: HostHistory, now: float) -> tuple[Status, str]:
    last = _last_good(host)
    resources = [work.resource for work in host.work if work.held] or [Resource.CPU]
    suspensions = list(filter(None, map(host.suspension, resources)))
    if len(suspensions) == len(resources):
        return Status.IDLE, f"Computing is suspended because {suspensions[0].reason}."
    is_on_time = now - last <= NOTICED_AFTER or any(
        pace.is_on_time(now)
        for work in host.work
        if (pace := pace_of(outcome.ended for outcome in work.good))
    )
    if is_on_time:
        return Status.HEALTHY, "It returns good work at its usual pace."
    if host.project.catching_up or host.project.sampled_until:
        return Status.UNKNOWN, "Its tasks are still being read."
    if reason := _harmless_reason(history, host, last, now):
        return Status.IDLE, reason
    if not last:
        return Status.UNKNOWN, "We have seen no good work from it."
    return Status.UNKNOWN, f"No good work for {duration(now - last)}; it is too early to say why."


def _harmless_reason(history: History, host: HostHistory, last: int, now: float) -> str | None:
    name, status = host.project.name, project_side.latest_status(host)
    holds = any(work.held for work in host.work)
    since = [o for work in host.work for o in work.outcomes if o.ended > last]
    failures = [outcome for outcome in since if outcome.state in FAILURES]
    if host.link and host.link_is_up and host.link.network_suspended:
        return f"Its network is suspended because {host.link.network_suspended}."
    if host.on_client and host.on_client.no_new_work and not holds:
        return f"It is set to fetch no new work from {name}."
    if failures and all(map(is_the_projects, failures)):
        return f"The tasks that {name} sends it fail on other hosts too."
    if part := project_side.what_is_down(status):
        return f"The {part} of {name} is down."
    if other := works_elsewhere(history, host, None, max(last, now - WEEK)):
        return " ".join([f"It works for {other.project.name}.", *at_stake(host, host.place(), now)])
    if not holds and project_side.is_out_of_work(status, host.work):
        return f"{name} has no work for it."
    if any(pace.is_usual_pause(now) for pace in return_paces(history, host)):
        return "It often pauses for this long."
    if any(now - end < DAY for _, end in host.project.outages):
        return f"{name} has just been down."
    if host.link and host.link_is_up and holds and host.link.count(QueueState.RUNNING):
        return "Its client is computing, but has finished no task of late."
    contacts = contact_pace(history)
    in_contact = contacts and (contacts.is_on_time(now) or now - history.last_contact < 1.5 * DAY)
    if not last and not failures and (holds or now - (host.record.host.created or 0) < NEW_FOR):
        return "It is new, and has yet to finish a task." if in_contact else None
    if in_contact and not holds and history.last_contact > last + NOTICED_AFTER / 2:
        return f"It is in contact, but holds no task of {name}."
    return None
