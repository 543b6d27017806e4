"""One machine, one name."""

from monitor.model import HOUR


def test_three_projects_that_see_one_fault_give_one_alert(rig):
    worlds = [rig.world, rig.add_project("beta").world, rig.add_project("gamma", "einstein").world]
    twins = [(world, world.add_host("garage")) for world in worlds]
    for world, host in twins:
        rig.break_gpu(host, world=world)
        rig.poll()
    assert rig.titles == ["garage is failing: GPU fault"]
    assert rig.metric("alert_active") == [1]
    assert rig.metric("host_status", host="garage", status="failing") == [1, 1, 1]


def test_a_replaced_id_retires_and_is_never_silent(rig):
    old = rig.healthy_host()
    rig.world.send(old)
    rig.wait(HOUR)
    new = rig.world.add_host("garage")
    rig.pass_time(96, lambda: rig.run(new), step=12)
    assert [(h.name, h.status) for h in rig.view().hosts] == [
        ("garage", "retired"),
        ("garage", "healthy"),
    ]
    assert rig.titles == []


def test_different_machines_of_one_name_get_a_stable_suffix(rig):
    for cpid in "ab":
        rig.run(rig.world.add_host("localhost", cpid=cpid * 32))
        rig.poll()
    assert [host.name for host in rig.view().hosts] == ["localhost", "localhost-102"]


def test_host_entries_rename_join_mute_and_retire(rig):
    beta = rig.add_project("beta").world
    rig.run(beta.add_host("other-name"), world=beta)
    for name in ("DESKTOP-1", "noisy", "parked"):
        rig.break_gpu(rig.world.add_host(name))
    rig.settings["host"] = [
        {"name": "study", "match": "DESKTOP-1", "ids": ["beta:101"]},
        {"name": "noisy", "mute": True},
        {"name": "parked", "retire": True},
    ]
    rig.poll()
    assert [(host.name, host.status) for host in rig.snapshot().fleet.hosts] == [
        ("study", "failing"),
        ("noisy", "failing"),
        ("parked", "retired"),
        ("study", "healthy"),
    ]
    assert rig.titles == ["study is failing: GPU fault"]
    assert rig.metric("alert_active") == [1]


def test_a_rename_does_not_repeat_the_alert(rig):
    rig.break_gpu(rig.healthy_host())
    rig.poll()
    rig.settings["host"] = [{"name": "shed", "match": "garage"}]
    rig.poll()
    assert len(rig.alerts) == 1
    assert rig.metric("alert_active", host="shed") == [1]


def test_a_project_taken_out_of_the_config_has_no_series_but_keeps_its_data(rig):
    rig.add_project("beta")
    rig.break_gpu(rig.healthy_host())
    rig.poll()
    alpha = rig.settings["project"].pop(0)
    rig.poll()
    assert rig.metric("host_info") == rig.metric("alert_active") == []
    rig.settings["project"].insert(0, alpha)
    assert len(rig.stored()) == 15
