"""The `tasks` command."""

from pathlib import Path

from monitor.cli import terminal
from monitor.cli.setup import reading_config
from monitor.cli.terminal import plain, styled
from monitor.model import Cause
from monitor.store import projects, reading, tasks
from monitor.text import duration, moment

SHOWN = 40


def show_tasks(path: Path | None, host_id: int | None, *, failed: bool, as_json: bool) -> None:
    config = reading_config(path)
    with reading(config.database) as db:
        names = {projects.find(db, project.site): project.name for project in config.projects}
        limit = None if as_json else SHOWN + 1
        found = tasks.newest_first(db, list(names), host_id=host_id, failed=failed, limit=limit)
        if not as_json:
            _print_table(list(found), names)
            return
        for stored in found:
            more = {"cause": stored.cause, "blame": stored.blame, "inferred": stored.inferred}
            terminal.print_json(
                terminal.task_json(stored.task) | {"project": names[stored.project]} | more
            )


def _print_table(found: list[tasks.StoredTask], names: dict[int, str]) -> None:
    out = terminal.console()
    if not found:
        out.print("No such tasks are stored.")
        return
    grid = terminal.table(
        "TASK", "PROJECT", "HOST", "ENDED", "STATE", "RAN", "APP", "CAUSE", right=["RAN"]
    )
    for stored in found[:SHOWN]:
        task = stored.task
        cause = "" if stored.cause in (None, Cause.NONE) else f"{stored.cause} ({stored.blame})"
        grid.add_row(
            str(task.id),
            plain(names[stored.project]),
            str(task.host_id),
            moment(task.ended).removesuffix(" UTC") if task.ended else "",
            styled(task.state),
            duration(task.run_seconds) if task.run_seconds else "",
            plain(task.app or ""),
            plain(cause + ("*" if stored.inferred else "")),
        )
    out.print(grid)
    notes = ["Times are UTC."]
    if any(stored.inferred for stored in found[:SHOWN]):
        notes.append("* inferred from like failures.")
    if len(found) > SHOWN:
        notes.append(f"These are the newest {SHOWN}; --json prints all.")
    out.print(plain(" ".join(notes), "dim"))
