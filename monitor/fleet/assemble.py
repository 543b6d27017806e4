"""Puts the fleet together from what is stored and what the config says."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import replace

from monitor.config import ClientSettings, Config, HostEntry, Project
from monitor.config.known import project_at
from monitor.fleet.grouping import as_configured, merged
from monitor.fleet.identity import free_name
from monitor.fleet.lapses import is_out_of_use
from monitor.fleet.views import Fleet, HostView, LinkView, MachineView, ProjectView
from monitor.model import Activity, Host, HostRecord, Incident, Machine, ProjectRecord, ProjectState
from monitor.model.links import Link, LinkedHost
from monitor.model.machines import AnswerKind, OwnerAnswer
from monitor.text import slug

STALE_AFTER_INTERVALS = 3


def project_state(record: ProjectRecord, interval: float, now: float) -> ProjectState:
    if record.last_attempt and abs(now - record.last_attempt) > STALE_AFTER_INTERVALS * interval:
        return ProjectState.STALE
    return record.state


def link_view(link: Link, client: ClientSettings, poll_interval: float, now: float) -> LinkView:
    # `poll` from cron reads clients only as often as sites.
    interval = max(client.poll_interval, poll_interval)
    if link.state is None:
        return LinkView(link, ProjectState.NEVER_POLLED)
    is_stale = abs(now - (link.last_attempt or 0)) > STALE_AFTER_INTERVALS * interval
    return LinkView(link, ProjectState.STALE if is_stale else link.state)


def client_projects(
    config: Config, links: Sequence[LinkView], stored: Callable[[str], tuple[int, ProjectRecord]]
) -> list[ProjectView]:
    """Returns the projects that only clients show. `stored` gives a site's id and record."""
    shown: dict[str, list[tuple[LinkView, LinkedHost]]] = {}
    configured = {project.site for project in config.projects}
    for link in links:
        for host in link.link.hosts:
            if host.site not in configured:
                shown.setdefault(host.site, []).append((link, host))
    views, taken = [], {project.name for project in config.projects}
    for site, pairs in sorted(shown.items()):
        (id_, record), first = stored(site), pairs[0][1]
        settings = project_at(first.url, ())
        name = settings.name or slug(first.title) or slug(site)
        name = slug(site) if name in taken else name
        taken.add(name)
        states = {link.state for link, _ in pairs}
        state = next(
            (s for s in (ProjectState.OK, ProjectState.STALE) if s in states), ProjectState.DOWN
        )
        read = max(link.last_read or 0 for link, _ in pairs)
        views.append(
            ProjectView(
                id_,
                replace(settings, name=name, host_ids=tuple(host.host_id for _, host in pairs)),
                ProjectRecord(last_success=read or None, requests=record.requests),
                state,
                has_site=False,
            )
        )
    return views


def add_machines(
    fleet: Fleet,
    config: Config,
    machines: Sequence[Machine],
    answers: Sequence[OwnerAnswer],
    open_incidents: Set[int],
) -> None:
    said = defaultdict(list)
    for answer in answers:
        said[answer.machine].append(answer)

    def add(name: str, ids: Iterable[int], entry: HostEntry | None) -> MachineView:
        entry, ids = entry or HostEntry(name), tuple(sorted(ids))
        own = sorted((answer for id_ in ids for answer in said[id_]), key=lambda answer: answer.id)
        standing = [answer for answer in own if _holds(answer, entry, open_incidents, fleet.now)]
        fleet.machines.append(MachineView(name, ids, entry, own, standing))
        return fleet.machines[-1]

    projects = fleet.project_by_id
    order = {id_: position for position, id_ in enumerate(projects)}
    linked = {(h.site, h.host_id): (view, h) for view in fleet.links for h in view.link.hosts}
    actions = {(action.project, action.host_id): action for action in fleet.actions}
    merges = [a for a in answers if a.kind is AnswerKind.MERGE and a.stands(fleet.now)]
    groups = as_configured(machines, config.hosts, {p.id: p.name for p in fleet.projects})
    for group in merged(groups, merges):
        records = [r for r in group.records if _is_watched(r, projects.get(r.project))]
        if not records:
            continue
        machine = add(group.name, (record.seq for record in group.records), group.entry)
        for record in sorted(records, key=lambda record: (order[record.project], record.seq)):
            retired = machine.is_retired_by_owner or is_out_of_use(
                record, records, machine.pauses, fleet.now
            )
            project, id_ = projects[record.project], record.host.id
            link, on_client = linked.get((project.settings.site, id_), (None, None))
            action = actions.get((project.id, id_))
            host = HostView(project, machine, record, retired, link, on_client, action)
            machine.hosts.append(host)
            project.hosts.append(host)
    for project in fleet.projects:
        project.hosts.sort(key=lambda host: host.id)

    runs_on = {host.link: host.machine for host in fleet.hosts}
    for link in fleet.links:
        machine = runs_on.get(link) or add(_name_of(link, fleet), [-link.id], None)
        machine.link_hosts.append(_link_host(link, machine))


def add_incidents(fleet: Fleet, incidents: Iterable[Incident]) -> None:
    for incident in sorted(incidents, key=lambda i: (i.kind, i.id)):
        if shown := fleet.view(incident):
            fleet.incidents.append(shown)
            for machine in shown.machines:
                machine.incidents.append(shown)


def _is_watched(record: HostRecord, project: ProjectView | None) -> bool:
    id_ = abs(record.host.id)  # it is negative once another host has taken it
    return project is not None and id_ in (project.settings.host_ids or [id_])


def _holds(answer: OwnerAnswer, entry: HostEntry, open_incidents: Set[int], now: float) -> bool:
    """A snooze whose incidents are over, or a `retire = true` that is gone, ends at once."""
    if answer.kind is AnswerKind.SNOOZE and answer.until is None:
        return answer.stands(now) and not open_incidents.isdisjoint(answer.incidents)
    return answer.stands(now) and (entry.retire or not answer.in_config)


def _name_of(link: LinkView, fleet: Fleet) -> str:
    """Names a machine of which we know only the address of its client."""
    name = re.sub(rf".*[/@]|:{ClientSettings.port}$", "", link.address)
    taken = {machine.name for machine in fleet.machines}
    return free_name(f"{name}-client" if name in taken else name, taken)


def _link_host(link: LinkView, machine: MachineView) -> HostView:
    """Gives the troubles of the link itself a host, on a project that stands for the client."""
    state = ProjectState.OK if link.is_ok else ProjectState.DOWN
    settings = Project(link.address, url="")
    client = ProjectView(link.place.project, settings, ProjectRecord(), state, has_site=False)
    activity = Activity(reason="Its client shows no project that we watch.")
    record = HostRecord(0, client.id, Host(link.id), activity=activity)
    return HostView(client, machine, record, machine.is_retired_by_owner, link)
