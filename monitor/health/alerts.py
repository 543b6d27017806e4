"""Opening, keeping and closing alerts, so that each trouble is told once."""

from dataclasses import dataclass, field, replace

from monitor.config import Alerts
from monitor.health import messages
from monitor.health.conditions import Condition, conditions
from monitor.health.fleet import Fleet, HostView
from monitor.model import Alert, AlertName, Member, Message, Trouble


@dataclass
class Plan:
    """Each message goes with the alerts that it speaks of."""

    kept: list[Alert] = field(default_factory=list)
    told: list[tuple[list[Alert], Message]] = field(default_factory=list)
    closed: list[tuple[Alert, Message | None]] = field(default_factory=list)


def plan_alerts(fleet: Fleet, settings: Alerts) -> Plan:
    plan = Plan()
    current = conditions(fleet, settings)
    pairs, ended, new = _match(fleet, current)
    pairs += [(replace(c.alert, opened=fleet.now), c) for c in new if c.can_open]
    due: dict[object, list[tuple[Alert, Message]]] = {}
    for old, condition in pairs:
        # Members keep their order, so that the alert's labels do not move between projects.
        members = sorted(condition.alert.members, key=lambda m: not _overlap(old.members[:1], (m,)))
        alert = replace(
            condition.alert,
            members=tuple(members),
            id=old.id,
            opened=old.opened,
            told_at=old.told_at,
        )
        message = _due_message(fleet, alert, condition, settings)
        if message:
            key = alert.name, condition.subject, alert.told_at is None
            due.setdefault(key, []).append((replace(alert, told_at=fleet.now), message))
        else:
            plan.kept.append(alert)
    for group in due.values():
        plan.told.append(([a for a, _ in group], messages.joined([m for _, m in group])))
    for alert in ended:
        if _is_unseen(fleet, alert):
            plan.kept.append(alert)
        else:
            plan.closed.append((alert, _farewell(fleet, alert, current, settings)))
    return plan


def is_muted(fleet: Fleet, alert: Alert) -> bool:
    hosts = _hosts(fleet, alert)
    return bool(hosts) and all(host.muted for host in hosts)


def _hosts(fleet: Fleet, alert: Alert) -> list[HostView]:
    return [host for member in alert.members if (host := fleet.host_of(member))]


def _subject(fleet: Fleet, alert: Alert) -> str | None:
    if alert.name in (AlertName.PROJECT_UNREADABLE, AlertName.BAD_BATCH):
        project = fleet.project_of(alert.members[0])
        return project.name if project else None
    return next((host.name for host in _hosts(fleet, alert)), None)


def _match(
    fleet: Fleet, current: list[Condition]
) -> tuple[list[tuple[Alert, Condition]], list[Alert], list[Condition]]:
    """Pairs open alerts with their conditions. Returns those, and what is left of each."""

    def same_cause(alert: Alert, condition: Condition) -> bool:
        return (alert.cause, _subject(fleet, alert)) == (condition.alert.cause, condition.subject)

    def same_place(alert: Alert, condition: Condition) -> bool:
        # The same tasks go on failing, though their commonest cause is now another.
        return _overlap(alert.members, condition.alert.members)

    pairs, alerts, unpaired = [], list(fleet.alerts), list(current)
    for fits in (same_cause, same_place):
        for alert in list(alerts):
            for condition in unpaired:
                if condition.alert.name is alert.name and fits(alert, condition):
                    pairs.append((alert, condition))
                    alerts.remove(alert)
                    unpaired.remove(condition)
                    break
    return pairs, alerts, unpaired


def _overlap(these: tuple[Member, ...], those: tuple[Member, ...]) -> bool:
    return any(
        (a.site, a.host_id, a.resource) == (b.site, b.host_id, b.resource)
        and (not a.apps or not b.apps or not set(a.apps).isdisjoint(b.apps))
        for a in these
        for b in those
    )


def _due_message(
    fleet: Fleet, alert: Alert, condition: Condition, settings: Alerts
) -> Message | None:
    if is_muted(fleet, alert) or not condition.can_open:
        return None
    if alert.told_at is None:
        return condition.message
    is_due = settings.remind_every and fleet.now - alert.told_at >= settings.remind_every
    return messages.reminder(condition.message) if is_due and not alert.single_loss else None


def _is_unseen(fleet: Fleet, alert: Alert) -> bool:
    """No alert clears while we cannot see the hosts that it is about."""
    return any(
        not host.retired and (not host.project.is_ok or host.record.assessment.undecided)
        for host in _hosts(fleet, alert)
    )


def _farewell(
    fleet: Fleet, alert: Alert, current: list[Condition], settings: Alerts
) -> Message | None:
    subject = _subject(fleet, alert)
    hosts = [host for host in _hosts(fleet, alert) if not host.retired]
    continues = any(
        c.alert.name is alert.name and _overlap(alert.members, c.alert.members) for c in current
    )
    if alert.told_at is None or subject is None or continues or is_muted(fleet, alert):
        return None
    if alert.name is AlertName.PROJECT_UNREADABLE:
        return messages.recovered(subject, "Its pages can be read again.")
    if not hosts:
        return None
    if alert.name is AlertName.HOST_SILENT:
        return messages.recovered(subject, f"It is in contact with {hosts[0].project.name} again.")
    if alert.name is AlertName.GPU_IDLE:
        return _gpu_farewell(alert, hosts[0]) if settings.idle_gpus else None
    if alert.name is AlertName.BAD_BATCH:
        return (
            messages.recovered(subject, "The bad batch has ended.")
            if settings.bad_batches
            else None
        )
    return _failing_farewell(alert, hosts)


def _gpu_farewell(alert: Alert, host: HostView) -> Message | None:
    resource = alert.members[0].resource
    activity = host.record.assessment.activity.get(resource) if resource else None
    if resource and activity and activity.last_report > alert.opened:
        return messages.recovered(host.name, f"Its {resource.label} is returning tasks again.")
    return None


def _failing_farewell(alert: Alert, hosts: list[HostView]) -> Message | None:
    def ours(host: HostView, trouble: Trouble) -> bool:
        member = Member(host.project.settings.site, host.id, trouble.resource, trouble.apps)
        return _overlap(alert.members, (member,))

    name = hosts[0].name
    left = [(h, t) for h in hosts for t in h.record.assessment.troubles if ours(h, t)]
    for host, trouble in left:
        place = f"{host.project.name}: {messages.work(trouble)}"
        if trouble.is_bad_batch:
            reason = trouble.diagnosis.blame_reason
            body = f"{place}\nThe failures are the project's fault, not this machine's. {reason}"
            return messages.recovered(name, body, how="the project is at fault")
        if not alert.single_loss:
            body = (
                f"{place} is no longer running: it has had no task for 14 days. "
                "The alert is closed, though no success has shown it fixed."
            )
            return messages.recovered(name, body, how="that work is no longer running")
    if left:
        return None
    projects = ", ".join(dict.fromkeys(host.project.name for host in hosts))
    if any(host.record.assessment.reblamed for host in hosts):
        body = f"{projects}: the failures turned out to be the project's fault, not this machine's."
        return messages.recovered(name, body, how="the project is at fault")
    return messages.recovered(name, f"{projects}: its tasks are succeeding again.")
