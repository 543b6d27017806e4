"""The `run` command."""

import logging
from collections.abc import Callable
from pathlib import Path

import click

from monitor.cli.setup import start_logging, working_config
from monitor.cycle import Cycle
from monitor.daemon import Daemon
from monitor.diagnosis.rulebook import load_rulebook
from monitor.web.server import CannotListen


def run(path: Path | None) -> None:
    def load() -> Cycle:
        config = working_config(path)
        return Cycle(config, load_rulebook(config.rule_files))

    start_logging(logging.INFO, stamped=True)
    serve(Daemon(load))


def serve(daemon: Daemon, on_ready: Callable[[str], None] = lambda url: None) -> None:
    try:
        daemon.run(on_ready)
    except CannotListen as error:
        raise click.ClickException(str(error)) from None
