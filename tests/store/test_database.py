"""The store under stress."""

import resource
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from monitor.model import DAY, HOUR, State
from monitor.store import connect, writing
from monitor.store.database import migrate, migrations
from tests.support.processes import COMMAND, cli, running


@pytest.fixture
def busy(make_rig):
    """A site with 300 new tasks since the first poll, at the real time."""
    rig = make_rig(start=time.time() - DAY)
    host = rig.world.add_host("a")
    rig.poll()
    rig.run(host, 290)
    rig.break_gpu(host, 10)
    return rig


def assert_whole(rig):
    assert cli("poll").returncode == 0
    rig.assert_in_step()
    assert (rig.metric("tasks_total"), rig.metric("failures_total")) == ([300], [10])


def test_kill_9_at_any_point_loses_nothing_and_counts_nothing_twice(busy, tmp_path):
    for requests, delay in [(1, 0), (3, 0.005), (4, 0.01), (3, 0.015), (5, 0.02), (4, 0.03)]:
        reached = threading.Event()
        busy.site.requests.clear()
        busy.site.before_answer = lambda _, n=requests, reached=reached: (
            len(busy.site.requests) >= n and reached.set()
        )
        with running([*COMMAND, "poll"], tmp_path / "log") as process:
            while not reached.wait(0.1) and process.poll() is None:
                pass
            time.sleep(delay)
    assert_whole(busy)


def test_a_full_disk_is_reported_and_loses_nothing(busy):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    done = cli("poll", preexec_fn=limit_files)
    assert done.returncode == 1 and "disk full" in done.stderr
    assert_whole(busy)


def test_a_second_poller_is_refused_but_readers_are_not(busy):
    with writing(busy.config.database):
        done = cli("poll")
        assert done.returncode == 1 and "already polling" in done.stderr
        assert [cli(command).returncode for command in ("status", "tasks", "metrics")] == [0] * 3


def scribble(path):
    data = bytearray(path.read_bytes())
    data[4096 * 3 :] = b"\xff" * (len(data) - 4096 * 3)
    path.write_bytes(data)


def run_sql(script):
    def run(path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(script)

    return run


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_text("not a database" * 100), "corrupt"),
        (scribble, "corrupt"),
        (run_sql("PRAGMA user_version = 99"), "newer"),
        (run_sql("PRAGMA application_id = 1"), "another program"),
    ],
)
def test_a_bad_database_is_reported_and_left_untouched(busy, spoil, words):
    path = busy.config.database
    spoil(path)
    before = path.read_bytes()
    for command in ("poll", "status"):
        done = cli(command)
        assert done.returncode == 1 and words in done.stderr
    assert path.read_bytes() == before


def test_an_unwritable_state_folder_gets_one_line(rig):
    rig.settings["database"] = "config.toml/monitor.db"
    rig.write_config()
    done = cli("poll")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "Cannot write" in done.stderr


def test_a_migration_commits_whole_or_not_at_all(busy):
    add = "ALTER TABLE hosts ADD COLUMN colour TEXT;"
    with connect(busy.config.database) as db:
        with pytest.raises(sqlite3.OperationalError):
            migrate(db, [*migrations(), add + "DROP TABLE absent;"])
        assert db.execute("PRAGMA user_version").fetchone()[0] == len(migrations())
        migrate(db, [*migrations(), add])
        assert [tuple(row) for row in db.execute("SELECT name, colour FROM hosts")] == [("a", None)]


def test_stderr_is_stored_compressed(rig, tmp_path):
    rig.run(rig.world.add_host("a"), 3, State.ERROR, stderr="all work and no play\n" * 3000)
    rig.poll()
    with connect(rig.config.database) as db:
        assert [row[0] < 1000 for row in db.execute("SELECT length(stderr) FROM samples")] == [
            1
        ] * 3


def test_pruning_lowers_no_counter_and_old_tasks_do_not_come_back(rig):
    rig.settings["retention"] = "10d"
    host = rig.healthy_host()
    rig.wait(HOUR)
    rig.run(host, 30)
    rig.break_gpu(host, 2)
    rig.poll()
    totals = rig.metric("tasks_total"), rig.metric("failures_total")
    rig.pass_time(14 * 24, lambda: rig.world.contact(host), step=48)
    assert rig.stored() == {}
    assert (rig.metric("tasks_total"), rig.metric("failures_total")) == totals
    assert rig.poll() == 1
