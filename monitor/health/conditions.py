"""Which alerts the fleet's state calls for."""

from collections.abc import Iterator
from dataclasses import dataclass

from monitor.config import Alerts
from monitor.health import messages
from monitor.health.fleet import Fleet, HostView, ProjectView
from monitor.model import Alert, AlertName, HostStatus, Member, Message, ProjectState, Trouble


@dataclass(frozen=True)
class Condition:
    subject: str  # the machine's name, or the project's
    alert: Alert
    message: Message
    can_open: bool = True


def conditions(fleet: Fleet, settings: Alerts) -> list[Condition]:
    found = [*_failing(fleet), *_silent(fleet), *_unreadable(fleet, settings)]
    if settings.bad_batches:
        found += _bad_batches(fleet)
    if settings.idle_gpus:
        found += _idle_gpus(fleet)
    return found


def _member(host: HostView, trouble: Trouble | None = None) -> Member:
    site = host.project.settings.site
    return (
        Member(site, host.id, trouble.resource, trouble.apps) if trouble else Member(site, host.id)
    )


def _of_troubles(name: AlertName, subject: str, found: list[tuple[HostView, Trouble]]) -> Condition:
    found = sorted(found, key=lambda pair: -pair[1].failures)
    diagnosis = found[0][1].diagnosis
    alert = Alert(
        name,
        tuple(_member(host, trouble) for host, trouble in found),
        diagnosis.cause,
        diagnosis.blame or "",
        single_loss=all(trouble.single_loss for _, trouble in found),
    )
    can_open = any(host.project.is_ok for host, _ in found)
    return Condition(subject, alert, messages.failing(found), can_open)


def _failing(fleet: Fleet) -> Iterator[Condition]:
    groups: dict[tuple[str, str], list[tuple[HostView, Trouble]]] = {}
    for host in fleet.hosts:
        for trouble in host.troubles:
            groups.setdefault((host.name, trouble.diagnosis.cause), []).append((host, trouble))
    for (machine, _), found in groups.items():
        yield _of_troubles(AlertName.HOST_FAILING, machine, found)


def _bad_batches(fleet: Fleet) -> Iterator[Condition]:
    groups: dict[tuple[str, str], list[tuple[HostView, Trouble]]] = {}
    for host in fleet.hosts:
        for trouble in [] if host.muted else host.bad_batches:
            groups.setdefault((host.project.name, trouble.diagnosis.cause), []).append(
                (host, trouble)
            )
    for (project, _), found in groups.items():
        yield _of_troubles(AlertName.BAD_BATCH, project, found)


def _silent(fleet: Fleet) -> Iterator[Condition]:
    # A failing machine gets so few tasks that its silence is no further news.
    failing = {host.name for host in fleet.hosts if host.status is HostStatus.FAILING}
    machines: dict[str, list[HostView]] = {}
    for host in fleet.hosts:
        if host.status is HostStatus.SILENT:
            machines.setdefault(host.name, []).append(host)
    for machine, hosts in machines.items():
        if silence := hosts[0].record.silence:
            alert = Alert(AlertName.HOST_SILENT, tuple(map(_member, hosts)))
            can_open = machine not in failing and any(host.project.is_ok for host in hosts)
            yield Condition(machine, alert, messages.silent(hosts, silence, fleet.now), can_open)


def _idle_gpus(fleet: Fleet) -> Iterator[Condition]:
    for host in fleet.hosts:
        for resource in host.idle_gpus:
            member = Member(host.project.settings.site, host.id, resource)
            message = messages.silent_gpu(host, resource)
            alert = Alert(AlertName.GPU_IDLE, (member,))
            yield Condition(f"{host.name} {member}", alert, message, host.project.is_ok)


def _unreadable(fleet: Fleet, settings: Alerts) -> Iterator[Condition]:
    for project in fleet.projects:
        record = project.record
        if record.trouble_since is not None:
            alert = Alert(
                AlertName.PROJECT_UNREADABLE, (Member(project.settings.site),), record.state
            )
            lasted = (record.last_attempt or 0) - record.trouble_since
            can_open = lasted >= _patience(project, settings)
            yield Condition(project.name, alert, messages.unreadable(project), can_open)


def _patience(project: ProjectView, settings: Alerts) -> float:
    if project.record.state is ProjectState.LOGIN_REQUIRED:
        return 0
    return settings.down_after if project.record.in_outage else settings.unreadable_after
