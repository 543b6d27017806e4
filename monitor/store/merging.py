"""Merges what a page shows with what is stored, unless its id now names something else."""

from dataclasses import fields, replace

from monitor.model import CLIENT_ENDED, DAY, FAILURES, Build, Host, Resource, State, Task

# A task that timed out can still be reported, and succeed.
LATE_REPORTS_FOR = 30 * DAY
_FIELDS = [field.name for field in fields(Task)]


def is_another(old: Task, seen: Task) -> bool:
    """Whether the id now names another task, as after a project has reset its database."""
    if _differs(old.workunit_id, seen.workunit_id):
        return True
    # Merging hosts changes only the host. A lost task is sent again, but only while in progress.
    sent_again = _differs(old.sent, seen.sent)
    was_over = old.ended is not None and old.ended < (seen.sent or 0)
    return sent_again and (was_over or _differs(old.host_id, seen.host_id))


def is_another_host(old: Host, seen: Host) -> bool:
    """Lists show no date of creation. There, one change alone is a rename or an upgrade."""
    if old.created and seen.created:
        return seen.created > old.created + DAY  # some sites give the day alone
    return sum(map(_differs, (old.name, old.cpid, old.cpu), (seen.name, seen.cpid, seen.cpu))) > 1


def _differs(before: object, after: object) -> bool:
    return None not in (before, after) and before != after


def merge(old: Task, seen: Task, *, from_its_page: bool) -> Task:
    given = {name: value for name in _FIELDS if (value := getattr(seen, name)) is not None}
    if seen.resource is Resource.UNKNOWN:
        del given["resource"]
    # Where lists name no app, only failures would get one, and so seem to have no successes.
    if old.app is None:
        given = {name: given[name] for name in given.keys() - {*Build._fields, "resource"}}
    if not from_its_page and _stored_state_is_better(old, seen):
        del given["state"]
    # Some lists round to whole seconds, and so do task pages.
    for name in ("run_seconds", "cpu_seconds"):
        if name in given and abs(given[name] - (getattr(old, name) or -2)) < 1:
            del given[name]
    return replace(old, **given)


def _stored_state_is_better(old: Task, seen: Task) -> bool:
    if old.state in CLIENT_ENDED and seen.state in CLIENT_ENDED:
        bare_abort = seen.state is State.ABORTED and seen.exit_status is None
        return old.exit_status is not None or (bare_abort and old.state is State.ERROR)
    # A verdict is never taken back, but the oldest lists do not show it.
    return (
        seen.state is State.PENDING
        and old.state not in (State.IN_PROGRESS, State.OTHER)
        and (old.received is not None)
    )


def is_open(task: Task, now: float) -> bool:
    if task.state is State.TIMED_OUT:
        return task.received is None and now - (task.deadline or 0) < LATE_REPORTS_FOR
    return task.state in (State.IN_PROGRESS, State.PENDING, State.INCONCLUSIVE)


def has_cause(state: State) -> bool:
    return state in FAILURES or state in (State.ABORTED, State.CANCELLED, State.ABANDONED)
