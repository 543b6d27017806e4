"""Commands and their arguments."""

import sys
from pathlib import Path
from typing import Any

import click

from monitor import __version__
from monitor.config import ConfigError
from monitor.store import StoreError
from monitor.text import printable

_FILE = click.Path(path_type=Path, readable=False)
_config = click.option(
    "--config",
    type=_FILE,
    metavar="FILE",
    help="Default: $BOINC_MONITOR_CONFIG, ./config.toml, your config folder, /etc/boinc-monitor.",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ConfigError, StoreError) as error:
            click.echo(printable(str(error)), err=True)
            sys.exit(2 if isinstance(error, ConfigError) else 1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Tells you when one of your BOINC computers starts failing tasks, and why."""


@cli.command()
@click.argument("url", required=False)
@click.option("--data-dir", type=_FILE, metavar="DIR", help="A BOINC client's data folder.")
@click.option("--config", type=_FILE, metavar="FILE", help="Default: in your config folder.")
@click.option("--force", is_flag=True, help="Overwrite an existing config and its keys.")
def init(url: str | None, data_dir: Path | None, config: Path | None, force: bool) -> None:
    """Write a config, from a BOINC client's data folder or a project's URL."""
    from monitor.cli import init as command

    sys.exit(command.init(url, data_dir, config, force=force))


@cli.command()
@_config
@click.option("--notify", is_flag=True, help="Also send a test alert.")
@click.option("--save-pages", type=_FILE, metavar="DIR", help="Save the pages read, masked.")
def check(config: Path | None, notify: bool, save_pages: Path | None) -> None:
    """Check the config, each project and its key."""
    from monitor.cli import check as command

    sys.exit(command.check(config, save_pages, send_test=notify))


@cli.command()
@_config
def run(config: Path | None) -> None:
    """Poll on schedule, serve /metrics and the status pages, send alerts."""
    from monitor.cli import run as command

    command.run(config)


@cli.command()
@_config
def poll(config: Path | None) -> None:
    """Poll every project once, send alerts, and print the status."""
    from monitor.cli import poll as command

    sys.exit(command.poll(config))


@cli.command()
@_config
@_json
def status(config: Path | None, as_json: bool) -> None:
    """Show hosts, worst first, with cause and advice."""
    from monitor.cli import status as command

    command.status(config, as_json=as_json)


@cli.command()
@_config
@_json
@click.option("--host", type=click.IntRange(0, 2**53), metavar="ID", help="Only this host's.")
@click.option("--failed", is_flag=True, help="Only failures.")
def tasks(config: Path | None, as_json: bool, host: int | None, failed: bool) -> None:
    """Show stored tasks, newest first; with --json, all of them."""
    from monitor.cli import tasks as command

    command.show_tasks(config, host, failed=failed, as_json=as_json)


@cli.command()
@_config
def metrics(config: Path | None) -> None:
    """Print what /metrics would serve."""
    from monitor.cli.setup import stored_snapshot
    from monitor.metrics import exposition

    click.echo(exposition(stored_snapshot(config)), nl=False)


@cli.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@_config
@_json
@click.option("--forum", is_flag=True, help="Print a BBCode report to post on a forum.")
@click.option("--exit-status", type=int, metavar="N", help="The exit status of a bare log.")
def diagnose(
    inputs: tuple[str, ...],
    config: Path | None,
    as_json: bool,
    forum: bool,
    exit_status: int | None,
) -> None:
    """Explain task pages or logs: files, - for standard input, or a task's URL."""
    from monitor.cli import diagnose as command

    if as_json and forum:
        raise click.UsageError("Give --json or --forum, not both.")
    form = "json" if as_json else "forum" if forum else "text"
    sys.exit(command.diagnose(inputs, config, exit_status, form))


@cli.command()
@click.option("--listen", metavar="ADDRESS:PORT", help="Default: 127.0.0.1:19737, or a free port.")
@click.option("--once", is_flag=True, help="Stop after the alert.")
def demo(listen: str | None, once: bool) -> None:
    """Watch a simulated project. Needs no config and no network."""
    from monitor.cli import demo as command

    command.demo(listen, once=once)
