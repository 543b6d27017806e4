"""Short forms for lists, the same in the terminal and on the pages."""

from collections.abc import Iterable, Iterator

from monitor.fleet.views import Fleet, IncidentView, MachineView, ProjectView
from monitor.incidents import wording
from monitor.text import ago, duration
from monitor.troubles.failing import FAILING
from monitor.troubles.unreadable import UNREADABLE


def label(view: IncidentView) -> str:
    """Returns a title with no tense, since the incident may have ended."""
    return f"{wording.subject(view)} {what(view)}"


def what(view: IncidentView) -> str:
    detail = view.trouble.headline or wording.work(view.trouble)
    return view.kind.label + (f": {detail}" if detail else "")


def where(view: IncidentView) -> str:
    """Leaves out the apps where there are several projects."""
    if len(view.projects) == 1:
        return wording.where(view)
    resources = {trouble.resource for trouble, _, _ in view.places}
    only = resources.pop() if len(resources) == 1 else None
    projects = ", ".join(sorted(project.name for project in view.projects))
    return f"{only.label} tasks on {projects}" if only else projects


def tags(machine: MachineView) -> list[str]:
    """Says why no message is sent about it."""
    return ["muted"] * machine.muted + ["snoozed"] * (machine.snooze is not None)


def contact(machine: MachineView, now: float, doubt: str = ", or later") -> str:
    """Says when it last made contact, and adds `doubt` if a project cannot be read."""
    last = max((host.record.host.last_contact or 0 for host in machine.hosts), default=0)
    if not last:
        return "unknown"
    return ago(last, now) + ("" if is_fully_read(machine) else doubt)


def due(deadline: float, now: float) -> str:
    return f"in {duration(deadline - now)}" if deadline > now else "overdue"


def is_fully_read(machine: MachineView) -> bool:
    """Its figures are complete only while all of its projects can be read."""
    return bool(machine.hosts) and all(host.is_seen or host.retired for host in machine.hosts)


def unreadable_incident(fleet: Fleet, project: ProjectView) -> IncidentView | None:
    return next(
        (v for v in fleet.incidents if v.kind is UNREADABLE and project in v.projects), None
    )


def gaps(projects: Iterable[ProjectView]) -> Iterator[str]:
    """Says why sums of their work may not be exact."""
    for project in projects:
        if not project.is_ok:
            yield f"{project.name} is not being watched, so its work may be missing."
        elif project.record.sampling:
            yield f"{project.name} is sampled, so its figures are estimates."
        elif project.record.catching_up:
            yield f"{project.name} is still being read, so some of its work is missing."


def progress(view: IncidentView) -> list[str]:
    """Says how near it is to its end, for each project where that differs."""
    said = [(t, project) for t, project, _ in view.places if t.progress and not t.ending]
    if view.incident.closed or view.machine is None:
        return []
    by_words: dict[str, dict[str, None]] = {}
    for trouble, project in said:
        by_words.setdefault(trouble.progress, {})[project.name] = None
    if len(by_words) == 1:
        return list(by_words)
    return [f"{', '.join(names)}: {words}" for words, names in by_words.items()]


def is_recovering(view: IncidentView) -> bool:
    """Says whether each failing resource has done good work, anywhere, since it last failed."""
    if view.kind is not FAILING or not view.machine or not progress(view):
        return False
    successes = [host.record.activity.last_success for host in view.machine.hosts]
    return all(
        t.resource and any((last.get(t.resource) or 0) > t.last_seen for last in successes)
        for t, _, _ in view.places
    )
