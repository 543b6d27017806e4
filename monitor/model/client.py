"""One reading of a BOINC client. Its times have been converted to our clock."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from monitor.model.tasks import Build, Resource, State


class LinkState(StrEnum):
    OK = auto()
    NOT_RUNNING = auto()  # the computer answers, but no client does
    UNREACHABLE = auto()  # the computer does not answer
    NOT_ALLOWED = auto()
    WRONG_PASSWORD = auto()
    HANGING = auto()
    UNREADABLE = auto()
    KEY_REFUSED = auto()  # ssh could not log in
    UNKNOWN_HOST_KEY = auto()


@dataclass(frozen=True, slots=True)
class Gpu:
    """A client shows one maker's GPUs as so many of the best of them."""

    resource: Resource
    model: str
    count: int
    lacks: tuple[str, ...] = ()  # "opencl" or "cuda", if its driver does not offer that


@dataclass(frozen=True, slots=True)
class ClientComputer:
    name: str | None = None
    os: str | None = None
    cpu: str | None = None
    gpus: tuple[Gpu, ...] = ()
    client_version: str | None = None
    cpus: int = 0

    @property
    def gpu_count(self) -> int:
        return sum(gpu.count for gpu in self.gpus)


@dataclass(frozen=True, slots=True)
class ClientProject:
    url: str  # the master URL, which need not be that of the web pages
    name: str
    host_id: int | None  # None before the first contact
    no_new_work: bool
    suspended: bool
    last_contact: int | None
    next_contact: int | None = None  # the client will not contact the project before this
    host_created: int | None = None


class Stage(StrEnum):
    PAUSED = auto()  # started, but it has to wait
    RUNNING = auto()  # throttled too
    UPLOADING = auto()
    UNREPORTED = auto()
    REPORTED = auto()


@dataclass(frozen=True, slots=True)
class ClientTask:
    """A task that has started or ended. The client knows no ids: a name is unique in a project."""

    project_url: str
    name: str
    stage: Stage
    state: State  # a success is PENDING, once it is uploaded
    build: Build
    resource: Resource
    exit_status: int | None = None
    sent: int | None = None
    ended: int | None = None
    reported: int | None = None  # this later time is the one that a site shows
    deadline: int | None = None
    run_seconds: float = 0  # stands still while it is paused
    cpu_seconds: float = 0
    fraction_done: float | None = None  # None unless the app itself tells it
    device: int | None = None  # the client's number for one GPU of several
    sleeps: bool = False  # its app is meant to use next to no CPU
    expected_seconds: float = 0  # by the project's estimate; 0 where there is none

    @property
    def key(self) -> tuple[str, str]:
        return self.project_url, self.name


class QueueState(StrEnum):
    RUNNING = auto()
    WAITING = auto()
    FINISHED = auto()


class Phase(StrEnum):
    """What a task in hand is doing, or waits for."""

    RUNNING = auto()
    QUEUED = auto()
    DOWNLOADING = auto()
    SUSPENDED = auto()  # with all work of its project or resource
    TASK_SUSPENDED = auto()
    POSTPONED = auto()
    SHORT_OF_MEMORY = auto()
    OFFLINE = auto()
    GPU_MISSING = auto()
    GPU_BARRED = auto()  # the client has the GPU, but may not use it
    UPLOADING = auto()
    UNREPORTED = auto()


@dataclass(frozen=True, slots=True)
class TaskGroup:
    """The tasks in hand of one app that are all in the same phase, for the same reason."""

    project_url: str
    app: str | None
    resource: Resource
    phase: Phase
    why: str  # the phase in words, to follow the number of tasks
    tasks: int = 1
    first_deadline: int | None = None
    first_task: str = ""  # the name of the task that is due first
    sleeps: bool = False  # its app is meant to use next to no CPU

    @property
    def state(self) -> QueueState:
        if self.phase in (Phase.UPLOADING, Phase.UNREPORTED):
            return QueueState.FINISHED
        return QueueState.RUNNING if self.phase is Phase.RUNNING else QueueState.WAITING


@dataclass(frozen=True, slots=True)
class LateWork:
    """Tasks of one project and resource that will not be finished by their deadlines."""

    project_url: str
    resource: Resource
    tasks: int
    deadline: int  # the first
    is_held_back: bool  # the user has suspended them


@dataclass(frozen=True, slots=True)
class Transfer:
    project_url: str
    file: str
    is_upload: bool
    since: int  # when the client first wanted to move it
    is_failing: bool  # it has failed or is held up, and is not moving now
    reasons: tuple[str, ...] = ()  # why it failed last, in the event log's words


@dataclass(frozen=True, slots=True)
class Suspension:
    reason: str  # words that follow "suspended because"
    advice: str  # it names the preference behind the suspension
    cause: str = "suspended"
    since: int = 0


@dataclass(frozen=True, slots=True)
class SchedulerReply:
    """One contact with a project's scheduler, as the event log tells it."""

    at: int
    asked_for: tuple[Resource, ...] = ()
    new_tasks: int = 0
    lines: tuple[str, ...] = ()  # what the server said
    notices: tuple[str, ...] = ()  # those of the lines that it marked as important
    failure: str = ""  # why no reply came


@dataclass
class EventLog:
    """What the client's event log has told so far. Projects are keyed by their names."""

    client_start: float = 0  # each start of the client begins a new log
    lines_read: int = 0
    # A task has failed if its project, name and exit status are here, whatever that status says.
    failures: set[tuple[str, str, int]] = field(default_factory=set)
    aborted: set[str] = field(default_factory=set)  # by the user, and yet to end
    transfer_errors: dict[tuple[str, bool], tuple[str, ...]] = field(default_factory=dict)
    network_errors: dict[str, str] = field(default_factory=dict)  # "" stands for all projects
    replies: dict[str, SchedulerReply] = field(default_factory=dict)  # the latest
    work_replies: dict[str, SchedulerReply] = field(default_factory=dict)  # to a request for work
    requests: dict[str, tuple[Resource, ...]] = field(default_factory=dict)  # not yet answered
    remote_desktop: bool = False


@dataclass(frozen=True, slots=True)
class ClientReading:
    at: float
    clock_error: int  # add it to our clock for the client's; 0 while the two agree
    computer: ClientComputer
    projects: tuple[ClientProject, ...]
    groups: tuple[TaskGroup, ...]
    tasks: tuple[ClientTask, ...]
    late: tuple[LateWork, ...] = ()
    transfers: tuple[Transfer, ...] = ()  # oldest first
    computing_suspended: Suspension | None = None
    gpu_suspended: Suspension | None = None
    network_suspended: Suspension | None = None
    log: EventLog = field(default_factory=EventLog, compare=False)

    @property
    def ended(self) -> list[ClientTask]:
        """Oldest first. Each stays for an hour or more after its report, or until a restart."""
        return sorted((t for t in self.tasks if t.ended is not None), key=lambda t: t.ended or 0)


@dataclass(frozen=True, slots=True)
class TaskProgress:
    """Where a started task was when we last saw it move."""

    project_url: str
    name: str
    since: float
    run_seconds: float
    cpu_seconds: float
    fraction_done: float | None
    still_seconds: float = 0  # how long it has run since then, pauses left out
