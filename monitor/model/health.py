"""How a host is doing, and the alerts about it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from monitor.model.causes import Blame, Cause, Diagnosis
from monitor.model.projects import Host
from monitor.model.tasks import Resource, State


class HostStatus(StrEnum):
    """Worst first."""

    FAILING = auto()
    SILENT = auto()
    UNKNOWN = auto()
    HEALTHY = auto()
    RETIRED = auto()


class Period(NamedTuple):
    start: float
    end: float


class Outcome(NamedTuple):
    """An ended task, as the detector sees it."""

    id: int
    state: State
    ended: int
    verdict_at: int | None = None
    app: str | None = None
    cause: Cause | None = None
    blame: Blame | None = None
    run_seconds: float | None = None
    deadline: int | None = None
    explained: bool = True  # false while neither its page nor a like one has been read


@dataclass(frozen=True, slots=True)
class Trouble:
    """A run of failures on one resource of a host that has not ended."""

    resource: Resource
    apps: tuple[str, ...]
    since: int
    failures: int
    lost_seconds: float
    task_id: int
    diagnosis: Diagnosis
    runs_until: float | None  # when it lapses for want of tasks; None while one is in progress
    single_loss: bool = False

    @property
    def is_bad_batch(self) -> bool:
        return self.diagnosis.blame is Blame.PROJECT


@dataclass(frozen=True, slots=True)
class Activity:
    """When a resource of a host last returned work, and its longest usual pause."""

    last_report: int
    usual_gap: int


@dataclass(frozen=True, slots=True)
class Assessment:
    """What a host's stored tasks say. It holds until one of them changes."""

    troubles: tuple[Trouble, ...] = ()
    activity: dict[Resource, Activity] = field(default_factory=dict)
    undecided: bool = False  # it may be failing, but too little has been read to tell
    reblamed: bool = False  # a trouble ended because its failures were laid on the project


@dataclass(frozen=True, slots=True)
class Silence:
    since: int
    usual_gap: int | None
    tasks_at_risk: int
    next_deadline: int | None


@dataclass(frozen=True, slots=True)
class HostRecord:
    """One host id on one project, as stored."""

    seq: int  # the order in which hosts were first seen, across projects
    host: Host
    checked_at: float | None = None  # when the site last told us its last contact
    gone: bool = False
    tasks_changed: bool = False
    assessment: Assessment = field(default_factory=Assessment)
    silence: Silence | None = None
    quotas: dict[Resource, int] = field(default_factory=dict)
    quotas_read_at: float | None = None
    tasks_total: int = 0
    failures_total: int = 0
    wasted_seconds: float = 0


class AlertName(StrEnum):
    HOST_FAILING = "BoincHostFailing"
    HOST_SILENT = "BoincHostSilent"
    PROJECT_UNREADABLE = "BoincProjectUnreadable"
    BAD_BATCH = "BoincBadBatch"
    GPU_IDLE = "BoincGpuIdle"


@dataclass(frozen=True, slots=True)
class Member:
    """Where an alert's trouble is seen."""

    site: str
    host_id: int | None = None
    resource: Resource | None = None
    apps: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Alert:
    name: AlertName
    members: tuple[Member, ...]
    cause: str = ""
    blame: str = ""
    single_loss: bool = False
    opened: float = 0
    told_at: float | None = None
    id: int | None = None


class Tone(StrEnum):
    FAILURE = auto()
    WARNING = auto()
    SUCCESS = auto()
    INFO = auto()


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    tone: Tone
