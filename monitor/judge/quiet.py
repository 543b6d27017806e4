"""Gathers what is known of each quiet machine, and stores whether it is silent."""

from monitor.health.fleet import Fleet, HostView
from monitor.health.silence import NEVER_WITHIN, PACE_SPAN, Quiet, judge_silence
from monitor.model import Silence
from monitor.store import Db, history, hosts, projects


def judge_quiet_machines(db: Db, fleet: Fleet) -> None:
    machines: dict[str, list[HostView]] = {}
    for host in fleet.hosts:
        if not host.retired and host.record.host.last_contact:
            machines.setdefault(host.name, []).append(host)
    for members in machines.values():
        silence = _silence(db, members, fleet.now)
        for host in members:
            if host.project.is_ok and silence != host.record.silence:
                hosts.save_silence(db, host.record.seq, silence)


def _contact(host: HostView) -> int:
    return host.record.host.last_contact or 0


def _silence(db: Db, members: list[HostView], now: float) -> Silence | None:
    # A machine that is busy on any watched project is not silent.
    latest = max(members, key=_contact)
    contact = _contact(latest)
    # Only a contact ends a silence.
    standing = [h.record.silence for h in members if h.record.silence]
    held = next((silence for silence in standing if silence.since >= contact), None)
    if now - contact < NEVER_WITHIN or not latest.project.is_ok:
        return held
    project = latest.project
    others = [h for h in project.hosts if not h.retired and h.name != latest.name and _contact(h)]
    quiet = Quiet(
        last_contact=contact,
        as_of=latest.record.checked_at or contact,
        contacts=hosts.contacts(db, project.id, latest.id, contact - PACE_SPAN),
        deadlines=[
            task.deadline or 0
            for host in members
            for task in history.in_progress(db, host.project.id, host.id)
        ],
        outages=projects.outages(db, project.id),
        others_contacts=[_contact(host) for host in others],
        project_has_work=any(
            sent > contact + NEVER_WITHIN / 2
            for host in others
            for sent in hosts.last_sent(db, project.id, host.id).values()
        ),
    )
    return judge_silence(quiet, now) or held
