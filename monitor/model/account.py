"""The account of a machine's output: what goes into it, and one day of it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from monitor.model.tasks import Resource

LOSS_REASONS = ("failing", "silent", "stalled", "starved", "slow", "project")


class Batch(NamedTuple):
    """The good tasks of one app and plan class that a host reported within two hours."""

    project: int
    resource: Resource
    app: str  # the project, the app and the plan class together
    tasks: int
    first_sent: int
    first_ended: int
    last_ended: int
    run_seconds: float
    busy_seconds: float  # core-seconds on a CPU, and run time on a GPU
    held_seconds: float  # from being sent to being reported
    credit: float
    credited_seconds: float  # the busy time of those that have credit


class Comparison(NamedTuple):
    """A task whose work unit was read, to see how long other hosts took."""

    app: str
    ended: int
    ratio: float | None  # of its run time to theirs; None if no other host had finished


class Mean(NamedTuple):
    """The mean logarithm of some measure of tasks."""

    value: float
    tasks: float
    misfit: float = 0  # a CUSUM of how badly it has fitted lately


class Explanation(NamedTuple):
    """One way to explain an app's history, by changes in the machine and in the project."""

    doubt: float  # the log of the odds against it, beside the likeliest one
    slowdown: float  # a logarithm, and 0 at the speed that the machine had when we first saw it
    means: tuple[Mean, ...]  # one for each measure, at that speed


class AppSize(NamedTuple):
    """How long one app's work takes a machine when it is well."""

    day: int  # the last on which it reported any
    explanations: tuple[Explanation, ...]  # the likeliest first
    settled: tuple[int, Explanation] | None = None  # the last day on which its credit fitted

    @property
    def slowdown(self) -> float:
        """How many times longer its work took on that day."""
        return math.exp(self.explanations[0].slowdown)


@dataclass(frozen=True, slots=True)
class Norm:
    """What a resource does on an ordinary day when it is well."""

    output: float
    busy: float
    hours: float  # in which it computes at all
    spread: float  # the standard deviation of its days, as a share of `output`

    @property
    def slowdown(self) -> float:
        """How many times longer its work takes it now than when we first saw it."""
        return self.busy / self.output


@dataclass(frozen=True, slots=True)
class AccountDay:
    """One UTC day of one resource.

    `done`, `usual` and `lost` are in the run time that the work takes the machine when well. On a
    day that is judged in part, they all cover that part.
    """

    day: int  # counted from 1970
    resource: Resource
    done: float
    usual: float | None = None  # None where it is not known, or the day cannot be judged yet
    lost: dict[str, float] = field(default_factory=dict)  # by reason
    speed: float | None = None  # over its usual speed

    # The rest is what the account needs to go on from this day.
    tasks: int = 0
    output: float = 0  # as `done`, but at the speed that the machine had when we first saw it
    busy: float = 0
    hours: float = 0
    judged: float = 0  # the share of the day that no held task can still fill
    excused: float = 0  # the share of its usual that its projects kept it from doing
    is_well: bool = False  # so its usual may be learnt from this day
    is_absence: bool = False  # it was briefly off, which may be a weekly habit
    in_incident: bool = False
    norm: Norm | None = None
    habits: dict[int, float] = field(default_factory=dict)  # its output on weekdays that it is off
    well_days: int = 0  # that the norm has been learnt from, up to this day
    shares: dict[int, float] = field(default_factory=dict)  # of its output, by project
    sizes: dict[str, AppSize] = field(default_factory=dict)
    costs: dict[int, float] = field(default_factory=dict)  # the part of `lost` of each incident
    counted: dict[str, float] = field(default_factory=dict)  # the part that the counters have

    @property
    def owed(self) -> float:
        """The part of its usual that the machine itself answers for."""
        return (self.usual or 0) * (1 - self.excused)
