"""The state of all projects and hosts at one moment, worked out from their records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from monitor.config import Config, Project
from monitor.health.machines import identify
from monitor.health.silence import is_idle
from monitor.model import (
    Alert,
    HostRecord,
    HostStatus,
    Member,
    ProjectRecord,
    ProjectState,
    Resource,
    Trouble,
)

STALE_AFTER_INTERVALS = 3


@dataclass(frozen=True, eq=False)
class ProjectView:
    id: int
    settings: Project
    record: ProjectRecord
    state: ProjectState
    hosts: list["HostView"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def is_ok(self) -> bool:
        return self.state is ProjectState.OK

    @property
    def message(self) -> str:
        if self.state is ProjectState.STALE:
            return "No poll has been tried for a while. Is boinc-monitor running?"
        if self.state is ProjectState.NEVER_POLLED:
            return "Not read yet. Start boinc-monitor run, or wait for its first poll."
        return self.record.message

    def task_url(self, task_id: int) -> str | None:
        template = self.record.task_url
        return template.replace("{id}", str(task_id)) if template else None


@dataclass(frozen=True, eq=False)
class HostView:
    project: ProjectView = field(repr=False)
    record: HostRecord
    name: str
    muted: bool
    retired: bool
    now: float

    @property
    def id(self) -> int:
        return self.record.host.id

    @cached_property
    def _running(self) -> list[Trouble]:
        troubles = () if self.retired else self.record.assessment.troubles
        return [t for t in troubles if t.runs_until is None or self._seen_until < t.runs_until]

    @property
    def _seen_until(self) -> float:
        """While we are blind, nothing lapses."""
        return self.project.record.last_success or self.now

    @property
    def troubles(self) -> list[Trouble]:
        """What is wrong with the machine, worst first."""
        return [trouble for trouble in self._running if not trouble.is_bad_batch]

    @property
    def bad_batches(self) -> list[Trouble]:
        return [trouble for trouble in self._running if trouble.is_bad_batch]

    @property
    def headline(self) -> Trouble | None:
        return next(iter(self.troubles + self.bad_batches), None)

    @property
    def idle_gpus(self) -> list[Resource]:
        activity = {} if self.retired else self.record.assessment.activity
        latest = max((a.last_report for a in activity.values()), default=0)
        # A failing GPU gets few tasks, and is already spoken of.
        failing = {trouble.resource for trouble in self.record.assessment.troubles}
        return [
            resource
            for resource, own in activity.items()
            if resource.is_gpu
            and resource not in failing
            and is_idle(own, latest, self._seen_until)
        ]

    @cached_property
    def status(self) -> HostStatus:
        assessment = self.record.assessment
        if self.retired:
            return HostStatus.RETIRED
        if self.troubles:
            return HostStatus.FAILING
        if self.record.silence:
            return HostStatus.SILENT
        unread = self.project.record.catching_up and not assessment.activity
        if not self.project.is_ok or assessment.undecided or unread:
            return HostStatus.UNKNOWN
        return HostStatus.HEALTHY


@dataclass(frozen=True)
class Fleet:
    projects: list[ProjectView]
    alerts: list[Alert]
    now: float

    @cached_property
    def hosts(self) -> list[HostView]:
        return [host for project in self.projects for host in project.hosts]

    @cached_property
    def _by_place(self) -> dict[tuple[str, int | None], HostView]:
        return {(host.project.settings.site, host.id): host for host in self.hosts}

    def host_of(self, member: Member) -> HostView | None:
        return self._by_place.get((member.site, member.host_id))

    def project_of(self, member: Member) -> ProjectView | None:
        return next((p for p in self.projects if p.settings.site == member.site), None)


def project_state(record: ProjectRecord, interval: float, now: float) -> ProjectState:
    if record.last_attempt and now - record.last_attempt > STALE_AFTER_INTERVALS * interval:
        return ProjectState.STALE
    return record.state


def build_fleet(
    config: Config,
    stored: Mapping[str, tuple[int, ProjectRecord, Sequence[HostRecord]]],
    alerts: list[Alert],
    now: float,
) -> Fleet:
    """`stored` has each project's id, record and hosts, by its name."""
    records = {
        (project.name, record.host.id): record
        for project in config.projects
        for record in stored[project.name][2]
        if not project.host_ids or record.host.id in project.host_ids
    }
    views = {}
    for project in config.projects:
        id_, record, _ = stored[project.name]
        state = project_state(record, config.poll_interval, now)
        views[project.name] = ProjectView(id_, project, record, state)
    for (name, host_id), who in sorted(identify(records, config.hosts, now).items()):
        host = HostView(views[name], records[name, host_id], who.name, who.muted, who.retired, now)
        views[name].hosts.append(host)
    return Fleet(list(views.values()), alerts, now)
