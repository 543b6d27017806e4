"""The command line. Each command imports what it needs, so that the daemon stays small."""

from collections.abc import Sequence
from typing import NoReturn

from monitor.cli.commands import cli


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Runs `boinc-monitor` with these arguments, and exits with its status."""
    cli.main(args, prog_name="boinc-monitor")
