"""What a client shows goes through the same detectors, into the same incidents."""

import pytest

from monitor.demo.story import GPU_FAULT
from monitor.demo.world import CPU_APP, GPU_APP, KEY
from monitor.model import DAY, HOUR, MINUTE, State
from monitor.store import reading, samples
from tests.simulators.world import World
from tests.support.processes import cli
from tests.support.rig import IN_CI, KINDS

FAILING = "garage is failing: GPU fault"
CLIENT_DOWN = "garage is silent: The computer is on, but BOINC does not answer"


def break_gpu(rig, client, number=3):
    for _ in range(number):
        rig.wait(MINUTE)
        client.fail(GPU_APP, stderr=GPU_FAULT, exit_status=188)


def mend(rig, client, number=8, app=GPU_APP):
    for _ in range(number):
        rig.wait(MINUTE)
        client.finish(app)


def machine(rig):
    (only,) = rig.snapshot().fleet.machines
    return only


def test_a_key_that_an_app_prints_is_not_stored(rig, linked):
    linked(rig).fail(GPU_APP, stderr=f"{GPU_FAULT}\nLogged in with {KEY}", exit_status=188)
    rig.poll()
    with reading(rig.config.database) as db:
        log, _ = samples.page(db, 1, min(rig.stored()))
    assert "Logged in with [secret]" in log


@pytest.mark.parametrize("site_first", [True, False])
def test_like_failures_are_stored_once_whoever_shows_them_first(rig, linked, site_first):
    client = linked(rig)
    cycle = rig.cycle()
    turns = [
        lambda: cycle.turn(cycle.config.projects[0]),
        lambda: cycle.client_turn(cycle.config.clients[0]),
    ]
    break_gpu(rig, client, 5)
    turns[1]()
    rig.wait(HOUR)
    break_gpu(rig, client, 2)
    client.report()
    for turn in turns if site_first else reversed(turns):
        turn()
    rig.restart()
    rig.poll()
    assert len(rig.stored()) == len(rig.world.results)
    assert rig.metric("failures_total") == [7]


@pytest.mark.parametrize("kind", KINDS if IN_CI else ["no status call", "wcg"])
@pytest.mark.parametrize("site_saw_them_sent", [True, False])
def test_failures_seen_on_both_are_one_incident_with_true_totals(
    make_rig, linked, kind, site_saw_them_sent
):
    rig = make_rig(kind)
    client = linked(rig)
    cycle, (counted,) = rig.cycle(), rig.metric("tasks_total")

    def read_client():
        cycle.client_turn(cycle.config.clients[0])

    break_gpu(rig, client, 5)
    mend(rig, client, 2, CPU_APP)
    rig.poll() if site_saw_them_sent else read_client()
    assert rig.titles == [FAILING] and "CUDA error 700" in rig.alerts[0].body
    rig.wait(HOUR)
    break_gpu(rig, client, 2)
    client.report()
    rig.poll()
    rig.restart()
    rig.poll()
    rig.assert_in_step()
    assert len(rig.stored()) == len(rig.world.results)
    ongoing = [i for i in rig.incidents() if not i["closed"]]
    assert [(i["cause"], i["failed_tasks"], i["wasted_seconds"]) for i in ongoing] == [
        ("gpu_fault", 7, pytest.approx(35, abs=0.1))
    ]
    assert (rig.metric("tasks_total"), rig.metric("failures_total")) == ([counted + 9], [7])
    mend(rig, client, 10)
    client.report()
    rig.poll()
    assert rig.titles == [FAILING, "garage recovered"]


def test_tasks_that_the_site_showed_first_are_not_counted_again(rig, linked):
    client = linked(rig)
    client.stop()
    break_gpu(rig, client, 4)
    client.report()
    rig.poll()
    assert rig.view().is_ok and machine(rig).links[0].state == "not_running"
    client.start()
    rig.poll()
    assert (rig.metric("failures_total"), len(rig.stored())) == ([4], len(rig.world.results))


def test_tasks_dropped_by_a_reset_end_no_incident_and_are_stored_once(rig, linked):
    client = linked(rig)
    break_gpu(rig, client)
    client.report()
    dropped = [rig.world.send(client.host, GPU_APP) for _ in range(8)]
    rig.poll()
    counted = rig.metric("tasks_total")
    rig.wait(MINUTE)
    client.reset()
    rig.poll()
    assert (rig.titles, rig.metric("tasks_total")) == ([FAILING], counted)
    assert len(rig.stored()) == len(rig.world.results)
    for task in dropped:
        rig.world.end(task, State.TIMED_OUT)
    rig.poll()
    assert len(rig.stored()) == len(rig.world.results)


@pytest.mark.parametrize("exit_status", [202, 203])
def test_an_app_that_exits_with_the_code_of_an_abort_is_told(rig, linked, exit_status):
    client = linked(rig, site=False, stderr=False)
    for _ in range(12):
        task = client.run()
        rig.wait(10 * MINUTE)
        client.fail(task, exit_status=exit_status)
        client.report()
    rig.poll()
    assert [title.partition(":")[0] for title in rig.titles] == ["garage is failing"]


def test_the_cause_holds_when_more_fail_just_after_a_report(rig, linked):
    client = linked(rig)
    break_gpu(rig, client)
    rig.poll()
    client.report()
    rig.poll()
    break_gpu(rig, client, 6)
    rig.poll()
    assert [(i["cause"], i["failed_tasks"]) for i in rig.incidents()] == [("gpu_fault", 9)]


def test_without_its_folder_the_exit_status_is_the_cause(rig, linked):
    client = linked(rig, stderr=False)
    for _ in range(3):
        client.fail(exit_status=139)
    rig.poll()
    assert rig.titles == ["garage is failing: The app crashed"]


def test_a_config_with_only_a_client_has_alerts_and_metrics(rig, linked):
    client = linked(rig, site=False)
    mend(rig, client)
    rig.poll()
    assert rig.metric("host_status", project="simulated", host="garage", status="healthy") == [1]
    break_gpu(rig, client)
    rig.poll()
    assert rig.titles == [FAILING] and rig.site.requests == []
    assert rig.metric("alert_active", project="simulated", cause="gpu_fault") == [1]
    assert [(s.task.id, s.cause) for s in rig.stored().values()][:3] == [(0, "gpu_fault")] * 3


@pytest.mark.parametrize(("always_on", "hours"), [(True, 4), (False, 96)])
def test_a_client_that_stops_is_silent_with_a_link_alone(rig, linked, always_on, hours):
    client = linked(rig, site=False, always_on=always_on)
    mend(rig, client)
    rig.poll()
    client.stop()
    rig.poll()
    rig.pass_time(hours // 4, step=hours // 4)
    assert (machine(rig).status, rig.titles) == ("unknown", [])
    rig.pass_time(hours, step=hours // 2)
    assert rig.titles == [CLIENT_DOWN]


def test_the_sites_verdict_stands_while_the_client_is_off(rig, linked):
    client, other = linked(rig), World(rig.world.now)
    client.attach(other, other.add_host("garage"), "http://127.0.0.1/other/", "Other")
    rig.poll()
    client.stop()
    rig.poll()
    assert [host.status for host in machine(rig).hosts] == ["healthy", "unknown"]
    assert machine(rig).status == "healthy"
    rig.pass_time(96, step=24)
    assert rig.titles == [CLIENT_DOWN]


def test_what_only_the_client_showed_ends_when_the_link_is_removed(rig, linked):
    client = linked(rig)
    client.hang()
    rig.poll()
    rig.pass_time(3, step=3)
    rig.settings["client"].clear()
    rig.poll()
    assert [incident["ending"] for incident in rig.incidents()] == ["cleared"]


def test_a_client_joins_its_hosts_whatever_the_sites_call_them(rig, linked):
    beta = rig.add_project("beta")
    twin = beta.world.add_host("other-name")
    client = linked(rig)
    assert len(rig.snapshot().fleet.machines) == 2
    client.attach(beta.world, twin, beta.url, "Beta")
    rig.poll()
    assert [host.project.name for host in machine(rig).hosts] == ["alpha", "beta"]


def test_a_task_that_stands_still_is_one_trouble_with_the_sites_stall(rig, linked):
    client = linked(rig)
    task = client.hang(GPU_APP)
    rig.poll()
    rig.pass_time(3, step=1)
    assert rig.titles == ["garage is stalled: A task stands still"]
    assert task.name in rig.alerts[0].body
    rig.pass_time(48, lambda: (mend(rig, client, 1, CPU_APP), client.report()), step=12)
    client.abort(task)
    mend(rig, client, 1)
    rig.poll()
    assert rig.titles[1:] == ["garage recovered"] and len(rig.incidents()) == 1


@pytest.mark.parametrize("server_is_up", [True, False])
def test_jammed_uploads_are_told_unless_the_server_is_down(rig, linked, server_is_up):
    client = linked(rig)
    rig.world.upload_up = server_is_up
    client.jam_uploads("certificate has expired")
    client.finish()
    rig.pass_time(4, step=1)
    assert rig.titles == ["garage is stalled: Its uploads are stuck"] * server_is_up
    assert all("certificate has expired" in alert.body for alert in rig.alerts)
    client.jam_uploads(None)
    rig.poll()
    assert rig.titles[1:] == ["garage recovered"] * server_is_up


def test_a_gpu_that_tasks_need_is_missing(rig, linked):
    client = linked(rig)
    rig.world.send(client.host, GPU_APP)
    client.gpu_missing = True
    rig.poll()
    assert rig.metric("alert_active", cause="gpu_missing", resource="nvidia") == [1]
    client.gpu_missing = False
    mend(rig, client, 1)
    rig.poll()
    assert rig.titles == ["garage is failing: A GPU has gone missing", "garage recovered"]


def test_a_suspension_is_idle_until_it_is_told_with_its_preference(rig, linked):
    client = linked(rig)
    task = client.run()
    client.suspend(2)
    rig.pass_time(12, step=12)
    assert (machine(rig).status, rig.titles) == ("idle", [])
    assert "suspended because" in machine(rig).reason
    rig.pass_time(4 * 24, step=12)
    assert "Suspend when computer is in use" in rig.alerts[0].body
    client.suspend(0)
    rig.wait(HOUR)
    client.finish(task)
    client.report()
    rig.poll()
    assert rig.titles[1:] == ["garage recovered"]


def test_no_command_is_sent_without_stop_runaway(rig, linked):
    client = linked(rig)
    break_gpu(rig, client, 30)
    rig.poll()
    assert (rig.titles, client.commands) == ([FAILING], [])


def test_a_runaway_is_stopped_once_and_resumed(rig, linked):
    client = linked(rig, stop_runaway=True)
    break_gpu(rig, client)
    rig.poll()
    assert client.project.no_new_work and rig.titles == [FAILING]
    assert "boinc-monitor resume garage" in rig.alerts[0].body
    assert "may fetch work from alpha again" in cli("resume", "garage").stdout
    break_gpu(rig, client)
    rig.poll()
    assert [name for name, _ in client.commands] == ["project_nomorework", "project_allowmorework"]
    assert len(rig.incidents()[0]["actions"]) == 2 and rig.titles == [FAILING]


@pytest.mark.parametrize("user_set_it", ["before", "again afterwards"])
def test_what_the_user_set_is_never_undone(rig, linked, user_set_it):
    client = linked(rig, stop_runaway=True)
    client.project.no_new_work = user_set_it == "before"
    break_gpu(rig, client)
    rig.poll()
    if user_set_it != "before":
        client.project.no_new_work = False
        rig.poll()
        client.project.no_new_work = True
    assert "stopped nothing" in rig.cycle().resume("garage") and client.project.no_new_work


@pytest.mark.parametrize(
    ("stderr", "apart"), [("SIGSEGV: segmentation violation", MINUTE), (GPU_FAULT, DAY / 4)]
)
def test_only_quick_failures_of_the_hosts_own_are_a_runaway(rig, linked, stderr, apart):
    client = linked(rig, stop_runaway=True)
    for _ in range(3):
        rig.wait(apart)
        client.fail(GPU_APP, stderr=stderr, exit_status=193)
    rig.poll()
    assert (len(rig.alerts), client.commands) == (1, [])
