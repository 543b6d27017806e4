"""A real Prometheus and Alertmanager, on the shipped files with only ports and periods changed."""

import shutil
from pathlib import Path

import requests

from tests.support import needs
from tests.support.processes import free_port, running, wait_for

SHIPPED = needs.ROOT / "prometheus"


def _start(stack, program, config, changes, flags):
    text = (SHIPPED / config).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    Path(config).write_text(text)
    address = f"127.0.0.1:{free_port()}"
    command = [program, f"--config.file={config}", f"--web.listen-address={address}", *flags]
    stack.enter_context(running(command, Path(f"{config}.log")))
    wait_for(lambda: requests.get(f"http://{address}/-/ready").ok, program)
    return f"http://{address}"


def start_prometheus(stack, monitor, alertmanager=None):
    alerts_to = alertmanager.removeprefix("http://") if alertmanager else f"127.0.0.1:{free_port()}"
    changes = {"127.0.0.1:19737": monitor, "127.0.0.1:9093": alerts_to, ": 1m": ": 1s"}
    shutil.copy(SHIPPED / "alerts.yml", ".")
    flags = ["--storage.tsdb.path=tsdb"]
    return _start(stack, needs.program("prometheus"), "prometheus.yml", changes, flags)


def start_alertmanager(stack, webhook):
    program = needs.program("prometheus-alertmanager", "alertmanager")
    changes = {"http://127.0.0.1:8080/hook": webhook.http_url, "30s": "0s\n  group_interval: 1s"}
    flags = ["--storage.path=alertmanager", "--cluster.listen-address="]
    return _start(stack, program, "alertmanager.yml", changes, flags)
