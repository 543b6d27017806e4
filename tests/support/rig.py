"""The real cycle, on simulated sites, with a clock that the test turns."""

import json
import os
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from monitor.config import load_config
from monitor.demo.story import GPU_FAULT
from monitor.demo.world import CPU_APP, GPU_APP, KEY, USER_ID
from monitor.diagnosis.rulebook import load_rulebook
from monitor.fleet.load import list_incidents
from monitor.model import DAY, HOUR, WEEK, ProjectRecord, State
from monitor.report import data
from monitor.report.metrics import exposition
from monitor.report.period import Report
from monitor.report.snapshot import take_snapshot
from monitor.sources.http.gate import Connections
from monitor.store import connect, listing, reading, writing
from monitor.store.schema import migrations
from monitor.turn import Turns
from monitor.turn.workspace import Workspace, open_gate
from tests.simulators.direct import DirectSite, reading_directly
from tests.simulators.einstein import Einstein
from tests.simulators.server import SimulatedSite
from tests.simulators.stock import Stock
from tests.simulators.wcg import MEMBER, Wcg
from tests.simulators.world import World

IN_CI = os.environ.get("CI") == "true"  # where long tests run in their long form
WITH_KEY = {"account_key": KEY}
# Each kind of site, and the settings by which it is read.
KINDS = {
    "stock": (Stock, WITH_KEY),
    "no status call": (lambda w: Stock(w, status_call=False), WITH_KEY),
    "old filters": (lambda w: Stock(w, status_call=False, old_filters=True), WITH_KEY),
    "oldest lists": (lambda w: Stock(w, status_call=False, oldest_lists=True), WITH_KEY),
    "no key": (lambda w: Stock(w, login_wall=False), {"user_id": USER_ID}),
    "einstein": (Einstein, WITH_KEY),
    "wcg": (Wcg, {"member_name": MEMBER, "verification_code": KEY}),
}
rulebook = cache(load_rulebook)


def in_ci(*cases):
    """Further cases of a long test, which are run only there."""
    return list(cases) if IN_CI else []


def toml(values):
    def lines(table):
        return "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items() if v is not None)

    sections = {k: values.get(k, []) for k in ("project", "host", "client")}
    top = {k: v for k, v in values.items() if k not in (*sections, "alerts")}
    many = "".join(f"[[{name}]]\n{lines(t)}" for name, tables in sections.items() for t in tables)
    return f"{lines(top)}{many}[alerts]\n{lines(values.get('alerts', {}))}"


def samples(text):
    return [s for family in text_string_to_metric_families(text) for s in family.samples]


@cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        with writing(path := Path(folder, "empty.db")):
            pass
        return path.read_bytes()


@contextmanager
def _prepared(database):
    """Skips what `writing` spends on checks and migrations, unless the file is of an old format."""
    if not database.exists() and database.parent.is_dir():
        database.touch(0o600)
        database.write_bytes(_empty_database())
    if database.exists():
        with connect(database) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] == len(migrations()):
                yield
                return
    with writing(database):
        yield


class Rig:
    def __init__(self, folder, kind="stock", *, start=None, **project):
        self.path = folder / "config.toml"
        self.settings = {"database": "monitor.db", "project": [], "alerts": {}}
        self.sites = []
        self.alerts = []
        self.clock_error = 0  # of the monitor's clock; the sites' stay right
        self._stack, self._direct = ExitStack(), {}
        self._stack.enter_context(reading_directly(self._direct))
        # By default a year back, so that a test can pass much time and stay in the past.
        # The time of the week is fixed, since verdicts go by whole hours, days and weekdays.
        self._now = int(start or (time.time() - 365 * DAY) // WEEK * WEEK + 5 * HOUR)
        self.site = self.add_project("alpha", kind, **project)
        self.world = self.site.world
        self.project = self.settings["project"][0]
        self.restart()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def add_project(self, name, kind="stock", **settings):
        """The kind "direct" hands over plain values, which is many times faster than HTTP."""
        world = World(self._now)
        if kind == "direct":
            site, login = DirectSite(world, url=f"http://127.0.0.1:9/{name}/"), WITH_KEY
            self._direct[site.url] = site
        else:
            skin, login = KINDS[kind]
            site = self._stack.enter_context(SimulatedSite(world, skin(world)))
        self.sites.append(site)
        project = {"name": name, "url": site.url, "request_delay": "0s", **login, **settings}
        self.settings["project"].append(project)
        return site

    def restart(self):
        """Forgets all that is not in the database."""
        self._connections = Connections(lambda: self._now + self.clock_error, lambda: self._now)
        self._readers = {}

    def write_config(self):
        self.path.write_text(toml(self.settings))
        return self.path

    @property
    def config(self):
        return load_config(self.write_config())

    def wait(self, seconds):
        self._now += int(seconds)
        for site in self.sites:
            site.world.now = self._now

    def cycle(self):
        config = self.config
        return Turns(
            config,
            rulebook(config.rule_files),
            self._connections,
            on_alert=self.alerts.append,
            readers=self._readers,
        )

    def poll(self):
        """Returns the number of requests that the first site got."""
        self.site.requests.clear()
        cycle = self.cycle()
        with _prepared(cycle.config.database):
            cycle.once()
        return len(self.site.requests)

    @contextmanager
    def opened_site(self):
        """The first project's site, as its next poll would find it."""
        config = self.config
        gate = open_gate(config.projects[0], self._connections, config.database, ProjectRecord())
        with writing(config.database), connect(config.database) as db, gate:
            yield Workspace(db, gate).site

    def catch_up(self, most=60):
        for _ in range(most):
            self.poll()
            if all(p.is_ok and not p.record.catching_up for p in self.snapshot().fleet.projects):
                return
        raise AssertionError(f"still behind after {most} polls: {self.view().record}")

    def pass_time(self, hours, each=lambda: None, *, step=6):
        for _ in range(hours // step):
            self.wait(step * HOUR)
            each()
            self.poll()

    def snapshot(self):
        config = self.config
        with reading(config.database) as db:
            return take_snapshot(db, config, self._connections.clock())

    def view(self):
        return self.snapshot().fleet.projects[0]

    def host(self, host):
        return next(view for view in self.view().hosts if view.id == host.id)

    def incidents(self):
        """Newest first, as `incidents --json` prints them."""
        with reading(self.config.database) as db:
            return [data.incident(view) for view in list_incidents(db, self.snapshot().fleet)]

    def report(self):
        with reading(self.config.database) as db:
            return Report(db, self.snapshot().fleet)

    def stored(self):
        project = self.view().id
        with reading(self.config.database) as db:
            found = listing.matching(db, {project: None}, since=None, failed=False, limit=None)
            return {stored.key: stored for stored in found}

    def assert_in_step(self):
        stored = self.stored()
        truth = {r.id: (r.state, r.host) for r in self.world.results.values()}
        seen = {i: (s.task.state, s.task.host_id) for i, s in stored.items() if i in truth}
        if getattr(self.site.skin, "oldest_lists", False):  # they show both as "pending"
            seen, truth = (
                {i: (State.PENDING if s is State.INCONCLUSIVE else s, h) for i, (s, h) in d.items()}
                for d in (seen, truth)
            )
        assert seen == truth

    def metric(self, name, **labels):
        """The values of the series that have these labels."""
        return [
            sample.value
            for sample in samples(exposition(self.snapshot()).decode())
            if sample.name == f"boinc_monitor_{name}" and labels.items() <= sample.labels.items()
        ]

    @property
    def titles(self):
        return [message.title for message in self.alerts]

    def run(self, host, number=1, state=State.VALID, app=CPU_APP, *, copies=(), world=None, **how):
        """Sends tasks, and ends each a minute later."""
        world, results = world or self.world, []
        for _ in range(number):
            result = world.send(host, app)
            self.wait(60)
            results.append(world.end(result, state, **how))
            if copies:
                world.set_copies(result, *copies)
        return results

    def break_gpu(self, host, number=3, **how):
        how = {"stderr": GPU_FAULT, "exit_status": 188, "copies": [State.VALID], **how}
        return self.run(host, number, State.ERROR, GPU_APP, **how)

    def healthy_host(self, name="garage", *, poll=True):
        host = self.world.add_host(name, gpu="GeForce RTX 3060")
        self.run(host, 6)
        self.run(host, 6, app=GPU_APP)
        if poll:
            self.catch_up()
        return host
