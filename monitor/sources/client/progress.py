"""Notes since when each started task has made no progress."""

import math
from collections.abc import Iterable
from dataclasses import replace

from monitor.model import DAY
from monitor.model.client import ClientReading, ClientTask, Stage, TaskProgress

# BOINC's timer thread goes on ticking in an app that hangs, and uses a little CPU time.
_IDLE_CPU_SHARE = 0.002
_TIMES_ITS_ESTIMATE = 10  # estimates are often wrong by several times


def track_progress(
    marks: Iterable[TaskProgress], reading: ClientReading
) -> tuple[TaskProgress, ...]:
    """Returns each task's progress, to be handed in again with the next reading.

    `still_seconds` counts the task's own run time, which stops while it is suspended or throttled
    and while the computer sleeps. So neither those nor a gap between readings look like a hang.
    """
    earlier = {(mark.project_url, mark.name): mark for mark in marks}
    return tuple(
        _updated(task, earlier.get(task.key), reading.at)
        for task in reading.tasks
        if task.stage in (Stage.RUNNING, Stage.PAUSED) and not task.sleeps
    )


def _updated(task: ClientTask, mark: TaskProgress | None, now: float) -> TaskProgress:
    if mark is None or _has_moved(task, mark):
        mark = TaskProgress(*task.key, now, task.run_seconds, task.cpu_seconds, task.fraction_done)
    return replace(mark, still_seconds=task.run_seconds - mark.run_seconds)


def _has_moved(task: ClientTask, mark: TaskProgress) -> bool:
    ran = task.run_seconds - mark.run_seconds
    # Going back to a checkpoint is a new start too.
    if ran < 0 or task.fraction_done not in (None, mark.fraction_done):
        return True
    if task.run_seconds > max(DAY, _TIMES_ITS_ESTIMATE * task.expected_seconds or math.inf):
        return False  # by now it spins, whatever CPU time it uses
    return abs(task.cpu_seconds - mark.cpu_seconds) > _IDLE_CPU_SHARE * ran
