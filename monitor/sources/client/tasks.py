"""A client's tasks, from its codes to the states that a site would show."""

import math
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from monitor.model import Build, Resource, State
from monitor.model.client import ClientTask, Phase, Stage
from monitor.model.time import plausible_date
from monitor.sources.client.records import Record
from monitor.sources.parse.states import ABORTS

# These are the client's codes for the state of a task.
DOWNLOADING, COMPUTE_ERROR, UPLOADING, UPLOADED, ABORTED = 1, 3, 4, 5, 6


class Program(NamedTuple):
    """The app version that a task runs."""

    build: Build
    resource: Resource
    flops: float = 0
    sleeps: bool = False
    usage: float = 1  # how many CPUs or GPUs a task takes
    fpops: float = 0  # the estimated size of the task


@dataclass(frozen=True)
class ClientClock:
    now: float  # ours
    error: int  # the client's time minus ours

    def ours(self, time: float) -> int | None:
        """Converts a past time of the client. Its clock may have been set back since then."""
        return plausible_date(int(min(time - self.error, self.now))) if time > 0 else None


def parse_task(
    result: Record, url: str, program: Program, phase: Phase, clock: ClientClock
) -> ClientTask | None:
    """Returns None for a task that has not started, since those are only counted."""
    is_computed = phase in (Phase.UPLOADING, Phase.UNREPORTED)
    if not (is_computed or b"<active_task>\n" in result.body):
        return None
    task = ClientTask(
        project_url=url,
        name=result.text("name"),
        stage=Stage.RUNNING if phase is Phase.RUNNING else Stage.PAUSED,
        state=State.IN_PROGRESS,
        build=program.build,
        resource=program.resource,
        exit_status=result.integer("exit_status") if is_computed else None,
        sent=clock.ours(result.number("received_time")),
        deadline=plausible_date(result.integer("report_deadline")),
        run_seconds=result.number("final_elapsed_time" if is_computed else "elapsed_time"),
        cpu_seconds=result.number("final_cpu_time" if is_computed else "current_cpu_time"),
    )
    if phase is Phase.UPLOADING:
        return replace(task, stage=Stage.UPLOADING)
    if phase is Phase.UNREPORTED:
        ended = clock.ours(result.number("completed_time")) or int(clock.now)
        return replace(task, stage=Stage.UNREPORTED, state=_outcome(result), ended=ended)
    match = re.search(rb"\(device (\d{1,3})\)", result.raw("resources"), re.IGNORECASE)
    expected = max(0, program.fpops / program.flops) if program.flops > 0 else 0
    return replace(
        task,
        fraction_done=_own_fraction(result, expected),
        device=int(match[1]) if match else None,
        sleeps=program.sleeps,
        expected_seconds=expected,
    )


def _outcome(result: Record) -> State:
    code, exit_status = result.integer("state"), result.integer("exit_status")
    if code in (UPLOADING, UPLOADED) and exit_status == 0:
        return State.PENDING
    return ABORTS.get(exit_status, State.ERROR) if code == ABORTED else State.ERROR


def _own_fraction(result: Record, expected_seconds: float) -> float | None:
    """If an app reports no progress, the client invents a figure that rises for ever."""
    fraction, elapsed = result.number("fraction_done"), result.number("elapsed_time")
    if expected_seconds and elapsed > 60:
        invented = 1 - math.exp(-elapsed / expected_seconds)
        if abs(fraction - invented) < 1e-6:  # The client prints six decimal places.
            return None
    return fraction if 0 < fraction <= 1 else None


def parse_reported(
    old_result: Record, url: str, program: Program, clock: ClientClock
) -> ClientTask:
    """It has only the exit status to go by, so a missing output file looks like a success."""
    exit_status = old_result.integer("exit_status")
    completed = old_result.number("completed_time")
    reported = clock.ours(old_result.number("create_time")) or int(clock.now)
    if exit_status:
        state = ABORTS.get(exit_status, State.ERROR)
    else:  # A task that was dropped by a reset of its project was never completed.
        state = State.PENDING if completed else State.ABANDONED
    return ClientTask(
        project_url=url,
        name=old_result.text("result_name"),
        stage=Stage.REPORTED,
        state=state,
        build=program.build,
        resource=program.resource,
        exit_status=None if state is State.ABANDONED else exit_status,
        ended=clock.ours(completed) or reported,
        reported=reported,
        run_seconds=old_result.number("elapsed_time"),
        cpu_seconds=old_result.number("cpu_time"),
    )
