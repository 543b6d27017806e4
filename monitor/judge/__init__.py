"""After any poll, one at a time and across all projects: statuses and alerts."""

from monitor.config import Config, Project
from monitor.health.alerts import plan_alerts
from monitor.judge.assessor import Assessor
from monitor.judge.quiet import judge_quiet_machines
from monitor.model import Message
from monitor.snapshot import load_fleet
from monitor.store import Db, alerts, hosts, transaction


def judge(db: Db, config: Config, polled: Project, now: float) -> list[Message]:
    """Queues the messages that are due, and returns them."""
    with transaction(db):
        fleet = load_fleet(db, config, now)
        # Another project may be in mid-poll, with its failures stored but not yet its successes.
        project = next(p for p in fleet.projects if p.settings is polled)
        if project.is_ok:
            assessor = Assessor(db, project, config.alerts.long_task, now)
            for host in project.hosts:
                if host.record.tasks_changed or host.record.assessment.undecided:
                    hosts.save_assessment(db, host.record.seq, assessor.assess(host))
        judge_quiet_machines(db, fleet)
        return _raise_alerts(db, config, now)


def _raise_alerts(db: Db, config: Config, now: float) -> list[Message]:
    plan = plan_alerts(load_fleet(db, config, now), config.alerts)
    queued = []
    for alert in plan.kept:
        alerts.save(db, alert)
    for alert, farewell in plan.closed:
        alerts.close(db, alert)
        if farewell:
            alerts.queue(db, None, farewell, now)
            queued.append(farewell)
    for told, message in plan.told:
        ids = [alerts.save(db, alert) for alert in told]
        alerts.drop_older_messages(db, ids[0])
        alerts.queue(db, ids[0], message, now)
        queued.append(message)
    return queued
