"""Projects, and what their sites say of hosts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

from monitor.model.tasks import Task

GPU_DRIVER = "GPU driver"  # as `Change.what`


class ProjectState(StrEnum):
    OK = auto()
    LOGIN_REQUIRED = auto()
    BLOCKED = auto()
    DOWN = auto()
    UNREADABLE = auto()
    NEVER_POLLED = auto()
    STALE = auto()


@dataclass(frozen=True, slots=True)
class Host:
    id: int
    name: str | None = None
    cpid: str | None = None  # the cross-project id
    created: int | None = None
    last_contact: int | None = None
    os: str | None = None
    cpu: str | None = None
    gpu: str | None = None
    gpu_driver: str | None = None
    client_version: str | None = None
    gpu_count: int | None = None


@dataclass(frozen=True, slots=True)
class HostUsage:
    """What a host's own page says of its habits. Shares are of its time, from 0 to 1."""

    running: float | None = None  # BOINC runs
    computing: float | None = None  # while it runs, it may compute
    using_gpu: float | None = None  # while it runs, it may use the GPU
    turnaround: float | None = None  # seconds from being sent a task to reporting it


@dataclass(frozen=True, slots=True)
class ServerStatus:
    """What a project's status page says. None means that it does not say."""

    scheduler_up: bool | None = None
    upload_up: bool | None = None
    unsent: dict[str, int] = field(default_factory=dict)  # tasks ready to send, by app


@dataclass(frozen=True, slots=True)
class Change:
    """Something on a host that changed between the times `after` and `before`."""

    what: str
    old: str
    new: str
    after: int
    before: int
    app: str | None = None  # set where only one app is affected


@dataclass(frozen=True, slots=True)
class Owner:
    """The user whose account we read. None means that the site does not say."""

    id: int | None = None
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Findings:
    """What one request found."""

    tasks: Sequence[Task] = ()
    purged: Sequence[int] = ()
    hosts: Sequence[Host] = ()
    hosts_gone: Sequence[int] = ()
    owner: Owner | None = None  # of these hosts, in the first reading with new settings
    asked_by_id: bool = False  # the site answers for any volunteer's task that has the id
    picked: bool = False  # read for their state, so that they are no fair sample
    weights: Mapping[int, int] = field(default_factory=dict)  # how many tasks each stands for
    requests_needed: int | None = None  # in a poll, to keep up without sampling; 0 if we do
    polls_unread: int = 0  # of the latest, for whose new tasks the sample does not stand


@dataclass(frozen=True, slots=True)
class Workunit:
    copies: list[Task]  # none while the site hides them
    has_failed: bool = False  # it has ended in error, so no further copy will be sent


@dataclass(frozen=True, slots=True)
class Refusal:
    """A site has refused us, and is left alone for `wait` seconds."""

    at: float  # by this computer's own clock, which every process shares
    wait: float
    in_a_row: int
    state: ProjectState
    message: str
    is_outage: bool
    asks_for_key: bool  # it was a 403 for a visitor, so a request with a key need not wait
    boot: str = ""  # names the start of the computer that `uptime` counts from, where that is known
    uptime: float = 0  # when it was refused


@dataclass(frozen=True, slots=True)
class Robots:
    text: str
    read_at: float


@dataclass(frozen=True, slots=True)
class ProjectRecord:
    """How a project's polls have gone, and every timer that outlives the process.

    `last_request` and the age of `robots` are the gate's, and by this computer's own clock.
    """

    state: ProjectState = ProjectState.NEVER_POLLED
    message: str = ""
    catching_up: bool = False
    requests_needed: int = 0  # while we sample, the budget that would keep up
    first_poll: float | None = None
    last_attempt: float | None = None
    last_success: float | None = None
    trouble_since: float | None = None
    in_outage: bool = False
    backoff_until: float = 0
    requests: int = 0
    last_request: float = 0
    robots: Robots | None = None
    owner: Owner | None = None
    task_url: str | None = None  # with {id} for the task's id
    rules_version: str = ""
    pruned_at: float = 0
    site_ahead_by: float | None = None  # of our clock; 0 if they agree, None if it gives no time
    # While catching up, a host's failures before this time are known without its successes.
    complete_since: dict[int, int] = field(default_factory=dict)

    @property
    def sampling(self) -> bool:
        """Whether tasks come faster than the budget can list them."""
        return self.requests_needed > 0
