from dataclasses import replace

import pytest

from monitor.model import DAY, HOUR
from monitor.sources.client.progress import track_progress
from tests.simulators.client_work import TASK_SECONDS
from tests.sources.client.simulated import START


def watch(link, marks=(), hours=3):
    for _ in range(hours):
        marks = track_progress(marks, link.read())
        link.wait(HOUR)
    return track_progress(marks, link.read())


@pytest.mark.parametrize("tells_progress", [True, False])
@pytest.mark.parametrize("throttled", [True, False])
def test_only_the_task_that_hangs_stands_still(link, tells_progress, throttled):
    link.suspend(64 if throttled else 0)
    good, bad = (link.run(tells_progress=tells_progress) for _ in range(2))
    marks = watch(link, hours=1)
    link.hang(bad)
    marks = watch(link, marks)
    assert {mark.name: (mark.since, mark.still_seconds) for mark in marks} == {
        good.name: (START + 4 * HOUR, 0),
        bad.name: (START + HOUR, 3 * HOUR),
    }
    link.run(bad, tells_progress=tells_progress)
    assert [mark.still_seconds for mark in watch(link, marks, hours=1)] == [0, 0]


def test_a_suspension_neither_counts_nor_makes_us_forget(link):
    link.hang()
    marks = watch(link, hours=1)
    link.suspend()
    (mark,) = watch(link, marks)
    assert mark.still_seconds == HOUR
    link.wait(DAY)
    link.suspend(0)
    (mark,) = watch(link, [mark], hours=1)
    assert (mark.since, mark.still_seconds) == (START, 2 * HOUR)


@pytest.mark.parametrize("tells_progress", [True, False])
def test_a_task_that_spins_stands_still_once_it_is_far_past_its_estimate(link, tells_progress):
    link.run(tells_progress=tells_progress)
    link.wait(9 * TASK_SECONDS)
    assert [mark.still_seconds for mark in watch(link)] == [0]
    link.wait(TASK_SECONDS)
    assert [mark.still_seconds for mark in watch(link)] == [3 * HOUR]


@pytest.mark.parametrize(
    ("change", "still"),
    [
        ({"cpu_seconds": HOUR + 2}, [HOUR]),  # a timer thread ticks
        ({"cpu_seconds": HOUR + 40}, [0]),  # a GPU task needs little more
        ({"fraction_done": 0.100001}, [0]),
        ({"run_seconds": 600}, [0]),  # from a checkpoint
        ({"sleeps": True}, []),
    ],
)
def test_what_counts_as_moving(link, change, still):
    link.run()
    link.wait(HOUR)
    first = link.read()
    task = replace(first.tasks[0], **{"run_seconds": 2 * HOUR, **change})
    marks = track_progress(track_progress((), first), replace(first, tasks=(task,)))
    assert [mark.still_seconds for mark in marks] == still
