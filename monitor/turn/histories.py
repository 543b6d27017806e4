"""Loads what the detectors are handed: one machine's history at a time, so memory stays flat."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from monitor.config import Config
from monitor.fleet.views import Fleet, HostView, MachineView, ProjectView
from monitor.model import DAY, Held, History, HostHistory, Incident, Period, ProjectHistory, Work
from monitor.store import Db, account, answers, history, hosts, incidents, output, projects, weights
from monitor.troubles.account.days import MOST_DAYS, first_open_day
from monitor.troubles.failing import FAILING
from monitor.troubles.sampling import UNFOLLOWED_WITHIN

PAST_INCIDENTS_FOR = 90 * DAY
CONTACTS_FOR = 56 * DAY  # so that its weekends from before a long holiday are still known
# The reports just before the first open day show when its first tasks may have begun.
EARLIER_BATCHES = 2 * DAY


class HistoryLoader:
    def __init__(self, db: Db, config: Config, fleet: Fleet, in_mid_poll: Collection[str]) -> None:
        self._db, self._config, self._now, self._in_mid_poll = db, config, fleet.now, in_mid_poll
        self._incidents = list(incidents.newest_first(db, since=fleet.now - PAST_INCIDENTS_FOR))
        self._contacts = {machine: _last_contact(machine) for machine in fleet.machines}
        self._shared_stops = list(_shared_stops(self._incidents, fleet))
        self._projects: dict[ProjectView, ProjectHistory] = {}

    def history(self, machine: MachineView) -> History:
        db, now = self._db, self._now
        ids = frozenset((host.project.id, host.id) for host in machine.hosts)
        stored = account.latest(db, machine.id)
        since = first_open_day(stored, now) * DAY - EARLIER_BATCHES
        batches = (batch for key in ids for batch in output.batches(db, *key, since))
        compared = (output.comparisons(db, *key, now - MOST_DAYS * DAY) for key in ids)
        others = (time for other, time in self._contacts.items() if other is not machine and time)
        return History(
            [self._host(host) for host in machine.hosts if not host.retired],
            [
                incident
                for incident in self._incidents
                if any((t.place.project, t.place.host_id) in ids for t in incident.troubles)
            ],
            [int(time) for time in others],
            self._shared_stops,
            self._config.alerts.long_task,
            machine.pauses,
            machine.accepted_at,
            ids,
            sorted(batches, key=lambda batch: batch.last_ended),
            sorted(chain(*compared), key=lambda comparison: comparison.ended),
            stored,
        )

    def _project(self, view: ProjectView) -> ProjectHistory:
        if view not in self._projects:
            db, record, now = self._db, view.record, self._now
            failing = {host.id for host in view.hosts if host.status == FAILING.status}
            sampled_until = weights.sampled_until(db, view.id) if record.sampling else None
            self._projects[view] = ProjectHistory(
                view.id,
                view.name,
                is_visible=view.has_site and view.is_ok and view.name not in self._in_mid_poll,
                seen_until=record.last_success or 0,
                catching_up=(record.catching_up or record.sampling) and not sampled_until,
                sampled_until=sampled_until,
                weights=weights.by_day(db, view.id, now - MOST_DAYS * DAY),
                has_site=view.has_site,
                watched_since=projects.record(db, view.id).first_poll or 0,
                is_down=record.in_outage,
                outages=projects.outages(db, view.id),
                readings=answers.server_statuses(db, view.id),
                peers=history.peers(db, view.id, failing, now),
                unread=output.unread(db, view.id, now - MOST_DAYS * DAY),
                supply=output.supply(db, view.id, now - history.LONG_VIEW),
                shows_logs=record.task_url is not None,
            )
        return self._projects[view]

    def _host(self, view: HostView) -> HostHistory:
        db, project, link = self._db, self._project(view.project), view.link
        others = {
            h.id for h in view.project.hosts if h.machine is not view.machine and not h.retired
        }
        work = history.work(db, project.id, view.id, self._now)
        last_contact = view.record.host.last_contact or self._now
        return HostHistory(
            project,
            view.record,
            work=_with_clients_queues(work, view),
            contacts=hosts.contacts(db, project.id, view.id, last_contact - CONTACTS_FOR),
            changes=hosts.changes(db, project.id, view.id),
            peers=[peer for peer in project.peers if peer.host_id in others],
            complete_since=view.project.record.complete_since.get(view.id, 0),
            link=link.link if link else None,
            on_client=view.on_client,
            link_is_up=bool(link and link.is_ok) and project.name not in self._in_mid_poll,
            unfollowed=weights.unfollowed(db, project.id, view.id, self._now - UNFOLLOWED_WITHIN)
            if project.weights
            else {},
        )


def _shared_stops(known: Iterable[Incident], fleet: Fleet) -> Iterator[Period]:
    for incident in known:
        stopped = max(trouble.farm_stopped or 0 for trouble in incident.troubles)
        if stopped and (view := fleet.view(incident)) and len(view.machines) > 1:
            yield Period(stopped, incident.closed or math.inf)


def _with_clients_queues(work: list[Work], view: HostView) -> list[Work]:
    """Where no site lists the tasks that it holds, the client does."""
    if view.project.has_site or view.on_client is None:
        return work
    by_resource = {each.resource: each for each in work}
    for group in view.on_client.groups:
        own = by_resource.get(group.resource, Work(group.resource))
        held = [Held(group.app, None, group.first_deadline)] * group.tasks
        by_resource[group.resource] = replace(own, held=[*own.held, *held])
    return list(by_resource.values())


def _last_contact(machine: MachineView) -> float:
    contacts = [host.record.host.last_contact or 0 for host in machine.hosts if not host.retired]
    return max([0, *contacts, *(link.last_read or 0 for link in machine.links)])
