"""The real daemon on a year of tasks from 100 hosts: memory, scrapes and idle polls. Linux only."""

import random
import re
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import requests

from benchmarks.report import median_ms, print_table
from monitor.demo.world import SimHost
from monitor.model import DAY, HOUR, State, Task
from monitor.sites.parse.values import with_app
from monitor.store import connect, tasks, transaction
from tests.support.processes import COMMAND, free_port, running, wait_for
from tests.support.receivers import Webhook
from tests.support.rig import Rig, samples

HOSTS = 100
YEAR = 365 * DAY
APPS = ["Orbit Fit v1.02 x86_64-pc-linux-gnu", "Pulsar Search v2.10 (cuda_102) x86_64-pc-linux-gnu"]


def store_a_year(rig: Rig, hosts: list[SimHost], number: int) -> None:
    """Tasks that the site has long purged, one in a hundred of them failed."""
    chance, now, project = random.Random(1), rig.world.now, rig.view().id
    valid = Task(0, State.VALID, exit_status=0, run_seconds=1800, cpu_seconds=1790)
    kinds = [with_app(valid, app) for app in APPS]

    def task(id_: int) -> Task:
        ended, host = now - YEAR + YEAR * id_ // number, chance.choice(hosts)
        done = replace(
            chance.choice(kinds), id=id_, name=f"orbit_fit_2026_batch_{id_}_1", workunit_id=id_,
            host_id=host.id, sent=ended - HOUR, received=ended, deadline=ended + 9 * DAY,
        )  # fmt: skip
        return replace(done, state=State.ERROR, exit_status=137) if chance.random() < 0.01 else done

    year = map(task, range(1, number + 1))
    with connect(rig.config.database) as db:
        while batch := list(islice(year, 10_000)):
            with transaction(db):
                tasks.save(db, project, batch, tasks.Moment(now, now))
                tasks.mark_purged(db, project, [t.id for t in batch if t.state is State.ERROR])


def measure(number: int) -> dict[str, str]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Webhook() as webhook,
        Rig(Path(folder), start=time.time() - 10 * HOUR) as rig,
    ):
        hosts = [rig.world.add_host(f"node{n}", gpu="GeForce RTX 3060") for n in range(HOSTS)]
        for host in hosts:
            rig.run(host, 2)
            rig.world.send(host)
        rig.catch_up()
        store_a_year(rig, hosts, number)
        explained = median_ms(rig.catch_up, 1)
        idle = median_ms(rig.poll, 21)

        url = f"http://127.0.0.1:{free_port()}"
        rig.settings.update(listen=url.removeprefix("http://"), poll_interval="2s")
        rig.settings["alerts"]["notify"] = [webhook.url]
        for stderr in ("No space left on device", "std::bad_alloc"):
            rig.run(hosts[0], 1, State.ERROR, stderr=stderr)
        rig.break_gpu(hosts[0], 30)
        command = [*COMMAND, "run", "--config", rig.write_config()]
        with running(command, Path(folder, "log")) as daemon:
            wait_for(lambda: any("node0 " in title for title in webhook.titles), "the alert")
            for page in ("", "host/alpha/101", f"task/alpha/{max(rig.world.results)}"):
                requests.get(f"{url}/{page}").raise_for_status()
            scrape = median_ms(lambda: requests.get(f"{url}/metrics"), 41)
            series = Counter(
                s.labels.get("host") for s in samples(requests.get(f"{url}/metrics").text)
            )
            status = Path(f"/proc/{daemon.pid}/status").read_text()
        peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024
        return {
            "Peak resident memory (target: 80 MB)": f"{peak / 1e6:.0f} MB",
            "`/metrics` (target: at most twice as long)": f"{scrape:.0f} ms",
            "Idle poll (target: at most twice as long)": f"{idle:.0f} ms",
            "Series of a host with two resources and at least three causes (target: 100)": str(
                series["node0"]
            ),
            "The poll that diagnoses every stored failure": f"{explained / 1000:.0f} s",
            "Database": f"{rig.config.database.stat().st_size / 1e6:.0f} MB",
        }


def run() -> None:
    small, large = measure(100_000), measure(1_000_000)
    print_table(["Stored tasks", "100,000", "1,000,000"], [[k, small[k], large[k]] for k in small])
