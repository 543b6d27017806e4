"""A project resets its database, and uses its ids again."""

from functools import partial
from itertools import count

import pytest

from monitor.demo.world import GPU_APP
from monitor.model import DAY, HOUR, State
from monitor.store import listing, reading, samples
from tests.simulators.client import SimulatedClient

DISK_FULL = "write: No space left on device"


def reset(rig):
    world = rig.world
    world._ids = count(min(world.results))
    world.results.clear()
    world.copies.clear()
    rig.wait(HOUR)


def history(rig):
    """Each stored task's id, state, cause and log, oldest first."""
    with reading(rig.config.database) as db:
        found = listing.matching(db, {1: None}, since=None, failed=False, limit=None)
        return [
            (s.task.id, s.task.state, s.cause, samples.page(db, 1, s.sample_id or s.key))
            for s in reversed(list(found))
        ]


@pytest.mark.parametrize("kind", ["stock", "oldest lists", "einstein", "wcg"])
def test_they_are_new_tasks_and_the_old_ones_stay(make_rig, kind):
    rig = make_rig(kind)
    host = rig.world.add_host("a")
    rig.catch_up()
    rig.break_gpu(host, 6, copies=())
    rig.catch_up()
    for resets in (1, 2):
        before = history(rig)
        reset(rig)
        new = rig.run(host, 6)
        rig.catch_up()
        assert history(rig) == before + [(r.id, State.VALID, "none", None) for r in new]
        assert rig.metric("tasks_total") == [6 + 6 * resets]
        assert rig.metric("failures_total") == [6]


def test_a_new_failure_gets_a_diagnosis_of_its_own(rig):
    host = rig.world.add_host("a")
    rig.break_gpu(host, 4, copies=())
    rig.catch_up()
    reset(rig)
    rig.run(host, 4, State.ERROR, GPU_APP, stderr=DISK_FULL, exit_status=188)
    rig.catch_up()
    assert [cause for _, _, cause, _ in history(rig)] == ["gpu_fault"] * 4 + ["disk_full"] * 4
    assert [DISK_FULL in page[0] for *_, page in history(rig)] == [False] * 4 + [True] * 4


@pytest.mark.parametrize("kind", ["stock", "no status call"])
def test_a_strangers_task_with_the_id_of_an_open_one_is_not_ours(make_rig, kind):
    rig = make_rig(kind)
    host = rig.world.add_host("a")
    lost = rig.world.send(host)
    rig.catch_up()
    reset(rig)
    (strangers,) = rig.run(host, 1, State.ERROR)
    strangers.host = 9001

    def list_it_for_its_owner_only(request):
        rig.world.results = {} if request.path == "results.php" else {lost.id: strangers}

    rig.site.before_answer = list_it_for_its_owner_only
    rig.catch_up()
    assert [(id_, state) for id_, state, *_ in history(rig)] == [(lost.id, State.OTHER)]
    assert rig.metric("failures_total") == [0]


def test_a_task_that_is_sent_again_is_the_same_task(rig):
    host = rig.world.add_host("a")
    result = rig.world.send(host)
    rig.catch_up()
    rig.wait(DAY)
    result.sent = rig.world.now
    rig.world.end(result)
    rig.catch_up()
    assert history(rig) == [(result.id, State.VALID, "none", None)]


def machines(rig):
    """Each machine's status, and the tasks of the last week on each of its hosts."""
    week = partial(rig.metric, "host_tasks", window="7d")
    return {
        machine.name: (machine.status, {h.id: sum(week(host_id=str(h.id))) for h in machine.hosts})
        for machine in rig.snapshot().fleet.machines
    }


def reset_hosts(rig, *names):
    reset(rig)
    rig.wait(2 * DAY)
    rig.world.hosts.clear()
    return [rig.world.add_host(name) for name in names]


@pytest.mark.parametrize("kind", ["stock", "einstein"])
def test_a_host_id_that_is_used_again_is_a_new_host(make_rig, kind):
    rig = make_rig(kind)
    rig.catch_up()
    rig.break_gpu(rig.healthy_host("old"), 4)
    rig.catch_up()
    rig.run(*reset_hosts(rig, "new"), 3)
    rig.catch_up()
    assert machines(rig) == {"old": ("retired", {-101: 16}), "new": ("healthy", {101: 3})}
    assert rig.metric("tasks_total", host="new") == [3]
    assert [(i["machine"], i["ending"]) for i in rig.incidents()] == [("old", "retired")]
    with reading(rig.config.database) as db:
        days = db.execute("SELECT host_id, sum(good), sum(failed) FROM days GROUP BY 1")
        assert list(map(tuple, days)) == [(-101, 12, 4), (101, 3, 0)]

    rig.run(*reset_hosts(rig, "newer"), 2)
    rig.catch_up()
    assert [list(hosts.values()) for _, hosts in machines(rig).values()] == [[16], [3], [2]]


def test_machines_that_swap_ids_keep_their_own_histories(rig):
    attic, garage = rig.world.add_host("attic"), rig.world.add_host("garage")
    rig.run(attic, 5)
    rig.run(garage, 7)
    rig.catch_up()
    garage, attic = reset_hosts(rig, "garage", "attic")
    rig.run(attic, 1)
    rig.run(garage, 2)
    rig.catch_up()
    assert machines(rig) == {
        "attic": ("healthy", {-101: 5, 102: 1}),
        "garage": ("healthy", {-102: 7, 101: 2}),
    }


def test_without_a_key_the_date_of_creation_shows_a_new_host(make_rig):
    rig = make_rig("no key", user_id=None, host_ids=[101])
    old = rig.healthy_host("old")
    (new,) = reset_hosts(rig, "old")
    assert (new.cpid, new.cpu) == (old.cpid, old.cpu)
    rig.run(new, 3)
    rig.catch_up()
    assert [(host.id, host.retired) for host in rig.view().hosts] == [(-101, True), (101, False)]


@pytest.mark.parametrize(("what", "value"), [("name", "shed"), ("cpid", "b" * 32), ("cpu", "M4")])
def test_one_change_alone_leaves_it_the_same_host(rig, what, value):
    host = rig.healthy_host()
    setattr(host, what, value)
    rig.wait(5 * HOUR)
    rig.catch_up()
    assert list(machines(rig).values()) == [("healthy", {101: 12})]


def test_a_client_shows_a_new_host_by_its_date_of_creation(rig, stack):
    host = rig.world.add_host("garage")
    client = stack.enter_context(SimulatedClient(rig.world, host))
    rig.settings["project"] = []
    rig.settings["client"] = [{"address": client.address, "password": client.password}]
    rig.poll()
    rig.wait(2 * DAY)
    host.created = rig.world.now
    rig.poll()
    (machine,) = rig.snapshot().fleet.machines
    assert [(host.id, host.retired) for host in machine.hosts] == [(-101, True), (101, False)]
