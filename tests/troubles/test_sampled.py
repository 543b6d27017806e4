"""A farm that returns several times the tasks that its budget can list."""

import pytest

from monitor.model import HOUR, MINUTE
from tests.support.rig import in_ci
from tests.support.stories import START, Story

TASKS_A_WEEK = 7 * 24 * 12


def flooded(rig, *names, queue=3):
    """Each of the named machines returns a task every 5 minutes, and a Pi one every 6 hours."""
    story = Story(rig)
    story.kept_for = 26 * HOUR
    machines = [story.add(name, cpu=0, gpu=5 * MINUTE, length=queue) for name in names]
    story.add("pi", cpu=6 * HOUR, gpu=0)
    rig.catch_up()
    return story, machines


@pytest.mark.parametrize("kind", ["stock", *in_ci("einstein")])
def test_its_counts_are_estimated_and_a_stall_and_a_slowdown_are_told(make_rig, kind):
    rig = make_rig(kind, start=START, max_requests_per_poll=15)
    story, (_, jammed, hot) = flooded(rig, "well", "jammed", "hot")
    assert story.watch(11 * 24, step=12) == []
    assert rig.view().record.sampling and len(rig.stored()) < 3 * TASKS_A_WEEK
    week = rig.metric("host_tasks", host="well", window="7d", state="valid")
    assert week == [pytest.approx(TASKS_A_WEEK, rel=0.1)]
    assert rig.report().rows[-1].figures.total.good == pytest.approx(TASKS_A_WEEK, rel=0.1)
    assert story.statuses == dict.fromkeys(("well", "jammed", "hot"), "healthy") | {"pi": "unknown"}
    assert story.machines["pi"].reason == "The sample has too few of its CPU tasks to judge it."

    jammed.uploads, hot.gpu.slowdown = False, 2
    assert story.watch(3 * 24, step=12) == ["jammed is stalled"]
    assert story.watch(3 * 24, step=12) == ["hot is slow: It does half of its usual work"]


def test_a_sample_that_comes_after_the_purge_judges_nobody(make_rig):
    rig = make_rig("einstein", start=START, max_requests_per_poll=15)
    story, _ = flooded(rig, "a", "b", "c", "d", queue=300)
    assert story.watch(4 * 24, step=12) == []
    assert rig.view().record.sampling
    assert set(story.statuses.values()) == {"unknown"}


def test_tasks_that_we_cannot_follow_are_not_said_to_be_held(make_rig):
    rig = make_rig("einstein", start=START, max_requests_per_poll=15)
    story, (*_, dry) = flooded(rig, "a", "b", "dry")
    story.watch(6 * 24, step=12)
    dry.gpu.length = 0
    assert len(story.watch(3 * 24, step=12)) == 1
    assert "or it may get none" in story.body and "press Update" in story.body
    assert "It holds" not in story.body


def test_tasks_that_were_purged_unread_stay_counted_once_the_flood_is_over(make_rig):
    rig = make_rig(start=START, max_requests_per_poll=15)
    story, _ = flooded(rig, "a", "b", "c")
    story.watch(10 * 24, step=12)
    rig.project["max_requests_per_poll"] = 200
    assert story.watch(24, step=12) == []
    record = rig.view().record
    assert not (record.sampling or record.catching_up)
    rig.assert_in_step()
    assert rig.report().farm.figures.total.good == pytest.approx(3 * TASKS_A_WEEK, rel=0.1)
