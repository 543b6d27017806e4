"""The key travels as a cookie, and only its own account's hosts are read."""

import shutil
from pathlib import Path

import pytest

from monitor.demo.world import GPU_APP, KEY
from monitor.model import DAY, HOUR
from monitor.model.projects import Owner
from monitor.store import projects, reading
from tests.simulators import faults

OTHER_KEY = "6b" * 16


def break_host_list(rig):
    def fault(answer):
        return faults.redesign(answer) if rig.site.requests[-1].path == "hosts_user.php" else answer

    rig.site.fault = fault


@pytest.mark.parametrize("kind", ["stock", "einstein"])
def test_the_key_is_in_no_address(make_rig, kind):
    rig, addresses = make_rig(kind), []
    rig.site.before_answer = lambda request: addresses.append(f"{request.path}{request.query}")
    rig.break_gpu(rig.healthy_host())
    rig.pass_time(24, step=24)
    assert rig.alerts and KEY not in "".join(addresses)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_tasks_are_read_though_the_list_of_computers_is_not_understood(rig, from_the_start):
    host = rig.healthy_host(poll=not from_the_start)
    break_host_list(rig)
    rig.run(host, 3)
    rig.pass_time(6)
    rig.assert_in_step()
    assert rig.view().is_ok and not rig.host(host).retired


def change_to_another_account(rig):
    rig.world.results.clear()
    mine = list(rig.world.hosts)
    theirs = rig.healthy_host("their-pc", poll=False)
    for host_id in mine:
        del rig.world.hosts[host_id]
    vars(rig.site.skin).update(key=OTHER_KEY, user_id=9, user_name="Grace")
    rig.project["account_key"] = OTHER_KEY
    return theirs


@pytest.mark.parametrize(
    ("kind", "names"), [("stock", ["Grace (user 9)", "simulated-user"]), ("einstein", ["their-pc"])]
)
def test_another_accounts_key_is_refused_until_it_is_confirmed(make_rig, kind, names):
    rig = make_rig(kind)
    mine = rig.healthy_host()
    rig.break_gpu(mine)
    rig.poll()
    before, theirs = rig.stored(), change_to_another_account(rig)
    for _ in range(2):
        rig.pass_time(6)
        assert rig.view().state == "login_required"
    assert all(words in rig.view().message for words in (*names, "set user_id ="))
    assert [(host.id, host.status) for host in rig.view().hosts] == [(mine.id, "failing")]
    assert rig.stored() == before
    rig.project["user_id"] = 9
    rig.poll()
    assert rig.view().is_ok and rig.host(mine).retired and not rig.host(theirs).retired


@pytest.mark.parametrize("kind", ["stock", "einstein"])
def test_a_new_key_of_the_same_account_is_taken(make_rig, kind):
    rig = make_rig(kind)
    rig.healthy_host()
    rig.site.skin.key = rig.project["account_key"] = OTHER_KEY
    rig.poll()
    assert rig.view().is_ok


@pytest.mark.parametrize(("host_ids", "state"), [([101, 999], "ok"), ([999], "unreadable")])
def test_with_a_key_a_strangers_host_is_not_read(make_rig, host_ids, state):
    rig = make_rig(host_ids=host_ids)
    rig.healthy_host(poll=False)
    rig.poll()
    assert rig.view().state == state
    assert "999" not in str([request.query.values() for request in rig.site.requests])


def test_a_hosts_own_page_is_read_once_where_its_age_matters(rig):
    old = rig.healthy_host()
    rig.wait(DAY)
    new = rig.healthy_host()
    assert [rig.host(host).record.host.created for host in (old, new)] == [old.created, new.created]
    rig.wait(HOUR)
    assert rig.poll() == 1


def test_a_machine_that_stops_is_told_of_while_the_list_of_hosts_cannot_be_read(rig):
    working, _ = rig.healthy_host("working"), rig.healthy_host("stopped")
    break_host_list(rig)
    rig.pass_time(72, lambda: (rig.run(working), rig.run(working, app=GPU_APP)), step=12)
    assert rig.titles == ["stopped is silent"]


def test_a_host_that_a_list_of_several_pages_lacks_twice_is_gone(make_rig):
    rig = make_rig("einstein")
    gone, *_ = [rig.world.add_host(f"node{number}") for number in range(25)]
    rig.catch_up()
    del rig.world.hosts[gone.id]
    rig.pass_time(6)
    assert not rig.host(gone).retired
    rig.pass_time(6)
    assert rig.host(gone).retired


@pytest.mark.parametrize("release", ["86f06af", "569aafa"])
def test_an_upgraded_database_knows_its_owner(release, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released" / release / "database.sqlite", "old.db")
    with reading(tmp_path / "old.db") as db:
        assert projects.record(db, 1).owner == Owner(7)
