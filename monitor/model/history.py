"""All that detectors know of one machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from monitor.model.account import AccountDay, Batch, Comparison
from monitor.model.causes import Diagnosis
from monitor.model.client import Suspension
from monitor.model.incidents import Incident, Place, Trouble
from monitor.model.links import Link, LinkedHost
from monitor.model.machines import HostRecord, Pause
from monitor.model.projects import Change, ServerStatus
from monitor.model.tasks import SUCCESSES, Resource, State


class Period(NamedTuple):
    start: float
    end: float


class Outcome(NamedTuple):
    """A task that has ended."""

    id: int
    state: State
    ended: int
    resource: Resource
    app: str | None = None
    run_seconds: float | None = None
    credit: float | None = None
    verdict_at: int | None = None
    sent: int | None = None
    deadline: int | None = None
    device: int | None = None  # None until its log is read, and -1 if that names none
    others_seconds: float | None = None  # None until its work unit is read, and 0 if none ran
    incident: int | None = None  # the one that has counted it
    sample_id: int | None = None
    diagnosis: Diagnosis | None = None  # None too while its page, or a like one, is still wanted


class Held(NamedTuple):
    """A task in progress."""

    app: str | None
    sent: int | None
    deadline: int | None


class DayTotal(NamedTuple):
    """What the tasks of one app that ended on one UTC day came to."""

    day: int  # counted from 1970
    resource: Resource
    app: str | None
    good: int
    failed: int
    errors: int  # those not blamed on the project
    invalids: int
    good_seconds: float
    lost_seconds: float
    credit: float
    credited_seconds: float
    first_good: int | None
    last_good: int | None


@dataclass(frozen=True)
class Work:
    """What one resource of a host has done and holds."""

    resource: Resource
    outcomes: Sequence[Outcome] = ()  # the latest, oldest first
    held: Sequence[Held] = ()
    days: Sequence[DayTotal] = ()  # oldest first
    last_sent: Mapping[str | None, int] = field(default_factory=dict)  # by app

    @cached_property
    def good(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state in SUCCESSES]

    @property
    def last_good(self) -> int | None:
        if self.good:
            return self.good[-1].ended
        return max((day.last_good for day in self.days if day.last_good), default=None)


class Peer(NamedTuple):
    """One app on one host of the account, over the last week."""

    host_id: int
    resource: Resource
    app: str | None
    tasks: int
    errors: int
    invalids: int
    is_well: bool  # its latest task of that resource was good, and it is not known to be failing
    last_good: int
    last_sent: int


class Supply(NamedTuple):
    """How much the user's hosts did for a project on one day, with one resource."""

    hosts: int  # that returned anything
    ratio: float  # of what they usually do; the median, or the higher of the middle two


class StatusReading(NamedTuple):
    read_at: float
    status: ServerStatus | None  # None where the site has no such page


@dataclass(frozen=True)
class ProjectHistory:
    id: int
    name: str
    is_visible: bool  # its site has just been read, so incidents may open and end on its word
    seen_until: float
    catching_up: bool = False
    sampled_until: int | None = None  # while we sample, the time up to which the sample is whole
    weights: Mapping[int, float] = field(default_factory=dict)  # of a sampled task, by UTC day
    watched_since: float = 0
    is_down: bool = False
    has_site: bool = True
    outages: Sequence[Period] = ()
    readings: Sequence[StatusReading] = ()  # oldest first
    peers: Sequence[Peer] = ()
    unread: Sequence[Period] = ()  # its tasks of these times may have been purged before we looked
    supply: Mapping[tuple[Resource, int], Supply] = field(default_factory=dict)  # by UTC day
    shows_logs: bool = True


@dataclass(frozen=True)
class HostHistory:
    project: ProjectHistory
    record: HostRecord
    work: Sequence[Work] = ()
    contacts: Sequence[int] = ()  # the latest in each hour, oldest first
    changes: Sequence[Change] = ()  # newest first
    peers: Sequence[Peer] = ()  # on the user's other machines
    complete_since: int = 0  # before it, failures are known without their successes
    link: Link | None = None
    on_client: LinkedHost | None = None
    link_is_up: bool = False
    unfollowed: Mapping[Resource, int] = field(default_factory=dict)  # sampled, with no end seen

    def suspension(self, resource: Resource) -> Suspension | None:
        is_known = self.on_client and self.link_is_up
        return self.on_client.suspensions.get(resource) if self.on_client and is_known else None

    def may_hold_less(self, works: Sequence[Work]) -> bool:
        """Whether some tasks that it seems to hold may have ended unseen."""
        return any(self.unfollowed.get(work.resource) for work in works)

    def seen_until(self, now: float) -> float:
        """Returns the time up to which we know what it did. A client that is off does nothing."""
        is_off = self.link and self.link.down_since and not self.link.is_broken
        return now if is_off and not self.project.has_site else self.project.seen_until

    @property
    def last_contact(self) -> int:
        return self.record.host.last_contact or 0

    def place(self, resource: Resource | None = None, app: str | None = None) -> Place:
        return Place(self.project.id, self.record.host.id, resource, app)

    def good_at(self, place: Place) -> list[Outcome]:
        return [o for work in self.work_at(place) for o in work.good if place.app in (None, o.app)]

    def work_at(self, place: Place) -> list[Work]:
        return [work for work in self.work if place.resource in (None, work.resource)]


@dataclass(frozen=True)
class History:
    hosts: Sequence[HostHistory]  # none of them retired
    incidents: Sequence[Incident] = ()  # those that are open, or ended lately
    others_last_contacts: Sequence[int] = ()  # of each other machine of the user's
    shared_stops: Sequence[Period] = ()  # the incidents in which several machines were silent
    long_task: float = 0  # one failure that wasted this long is a trouble
    pauses: Sequence[Pause] = ()
    accepted_at: float | None = None
    # These include the work of host ids that it no longer uses.
    host_ids: frozenset[tuple[int, int]] = frozenset()  # each with its project
    batches: Sequence[Batch] = ()  # oldest first
    comparisons: Sequence[Comparison] = ()  # oldest first
    account: Mapping[Resource, Sequence[AccountDay]] = field(default_factory=dict)

    @cached_property
    def projects(self) -> set[int]:
        return {project for project, _ in self.host_ids}

    @cached_property
    def contacts(self) -> list[int]:
        """With any project, oldest first. A host that has made none adds a 0."""
        return sorted(time for host in self.hosts for time in (*host.contacts, host.last_contact))

    def is_ours(self, place: Place) -> bool:
        return (place.project, place.host_id) in self.host_ids

    def counts_as(self, resource: Resource) -> Resource:
        """Some sites do not say which resource ran a task, or which maker's GPU."""
        if resource is Resource.GPU:
            makers = {w.resource for h in self.hosts for w in h.work if w.resource.is_gpu}
            return min(makers - {resource}, default=resource)
        return Resource.CPU if resource is Resource.UNKNOWN else resource

    def work_on(self, host: HostHistory, resource: Resource) -> list[Work]:
        return [work for work in host.work if self.counts_as(work.resource) is resource]

    @property
    def visible(self) -> list[HostHistory]:
        """Those that we can see now, on their sites or through their clients."""
        return [host for host in self.hosts if host.project.is_visible or host.link_is_up]

    @property
    def on_sites(self) -> list[HostHistory]:
        return [host for host in self.hosts if host.project.is_visible]

    @property
    def last_contact(self) -> int:
        """With any project, or with us."""
        read = (int(host.link.last_read or 0) for host in self.hosts if host.link)
        return max((*(host.last_contact for host in self.hosts), *read), default=0)

    def ongoing(self, detector: str, host: HostHistory) -> dict[Place, Trouble]:
        """What the detector has found on the host, and not yet declared over."""
        return {
            trouble.place: trouble
            for incident, trouble in self.troubles_of(host)
            if trouble.detector == detector and not (trouble.ending or incident.closed)
        }

    def incident_of(self, trouble: Trouble) -> Incident:
        return next(i for i in self.incidents if any(t is trouble for t in i.troubles))

    def troubles_of(self, host: HostHistory) -> Iterator[tuple[Incident, Trouble]]:
        whole = host.place()
        for incident in self.incidents:
            yield from ((incident, t) for t in incident.troubles if t.place.overlaps(whole))
