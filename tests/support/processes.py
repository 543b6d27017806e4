"""Running the product, and the programs around it, as real processes."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import requests

from tests.support.needs import ROOT

COMMAND = [sys.executable, "-m", "monitor"]


def environment(**more):
    return {**os.environ, "PYTHONPATH": str(ROOT), **more}


def cli(*args, stdin=b"", env=None, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=stdin,
        capture_output=True,
        env=environment(**env or {}),
        timeout=120,
        **options,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@contextmanager
def running(command, log, **env):
    with log.open("w") as out:
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=out, env=environment(**env)
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if result := condition():
                return result
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting for {what}")
