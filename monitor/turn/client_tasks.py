"""Stores a client's ended tasks where a site's would go, as evidence for the same detectors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from monitor.config import Config, Project
from monitor.diagnosis.rulebook import Rulebook
from monitor.model import DAY, Host, ProjectRecord, ServerStatus
from monitor.model.client import ClientReading, ClientTask
from monitor.model.links import Link, LinkedHost
from monitor.store import (
    Db,
    answers,
    hosts,
    projects,
    retention,
    samples,
    saving,
    tasks,
    transaction,
)
from monitor.store.tasks import Moment
from monitor.text import redact
from monitor.troubles.project_side import ASK_EVERY
from monitor.turn.diagnose import Diagnoser

LOGS_PER_KIND = 3  # This many are stored in an hour for each app and exit status.
ASSUMED_UNSENT = 1000  # A scheduler does not say how many tasks it has.


def store_project(
    db: Db,
    config: Config,
    book: Rulebook,
    project: Project,
    reading: ClientReading,
    shown: LinkedHost,
    ended: Sequence[ClientTask],
    logs: Mapping[str, str],
) -> None:
    host_id, has_site, now = shown.host_id, project in config.projects, reading.at
    if host_id not in (project.host_ids or [host_id]):
        return
    with transaction(db):
        id_ = projects.ensure(db, project.site)
        record = before = projects.record(db, id_)
        at = Moment(now, record.first_poll or now, record.last_success)
        diagnoser = Diagnoser(db, config, project, id_, book, at)
        if has_site:
            hosts.name_if_unnamed(db, id_, host_id, reading.computer.name)
        else:
            hosts.save(db, id_, _host(reading, shown), now)
            _note_supply(db, id_, shown, now)
            if record.rules_version != book.version:
                diagnoser.apply_new_rules()
            record = replace(record, first_poll=at.first_poll, rules_version=book.version)
            if (record := _pruned(db, id_, record, reading, config.retention)) != before:
                projects.save_record(db, id_, record)
        its_own = [task for task in ended if task.project_url == shown.url]
        for name, key in saving.save_from_client(db, id_, host_id, its_own, at).items():
            if name in logs and tasks.logs_of_similar_failures(db, id_, key) < LOGS_PER_KIND:
                log = redact(logs[name], config.secrets)
                finding = diagnoser.find_cause(key, log)
                samples.save(db, id_, key, log, finding, book.version, now)
    diagnoser.catch_up(site_shows_stderr=not has_site or record.task_url is not None)


def note_contact(db: Db, config: Config, link: Link, now: float) -> None:
    """Where no site shows a host's contacts, its habits are learnt from when its client answers."""
    sites = {project.site for project in config.projects}
    with transaction(db):
        for host in (host for host in link.hosts if host.site not in sites):
            hosts.note_contact(db, projects.find(db, host.site), host.host_id, int(now))


def _note_supply(db: Db, project: int, shown: LinkedHost, now: float) -> None:
    """With no site to read, the scheduler's last reply takes the place of the status page."""
    status = ServerStatus(unsent={"": 0 if shown.has_no_work else ASSUMED_UNSENT})
    readings = answers.server_statuses(db, project)
    last = readings[-1] if readings else None
    if shown.has_no_work:
        is_news = not last or last.status != status or now - last.read_at >= ASK_EVERY / 2
    else:
        is_news = bool(last and last.status != status and shown.groups)
    if is_news:
        answers.save_server_status(db, project, status, now)


def _pruned(
    db: Db, project: int, record: ProjectRecord, reading: ClientReading, kept_for: float
) -> ProjectRecord:
    """Prunes daily. The server sets deadlines, so they keep a fast clock from pruning early."""
    deadlines = [group.first_deadline for group in reading.groups if group.first_deadline]
    if not deadlines or abs(reading.at - record.pruned_at) < DAY:
        return record
    surely_past = min(reading.at, *deadlines)
    retention.prune(db, project, before=surely_past - kept_for, now=surely_past)
    return replace(record, pruned_at=reading.at)


def _host(reading: ClientReading, attached: LinkedHost) -> Host:
    computer = reading.computer
    return Host(
        attached.host_id,
        computer.name,
        created=next(p.host_created for p in reading.projects if p.url == attached.url),
        last_contact=int(reading.at),  # we hear from the client, and not from the project
        os=computer.os,
        cpu=computer.cpu,
        gpu=", ".join(gpu.model for gpu in computer.gpus),
        client_version=computer.client_version,
        gpu_count=computer.gpu_count,
    )
