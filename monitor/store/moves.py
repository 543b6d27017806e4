"""A project that changed its address: noticing it, and bringing its history along."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace

from monitor.store import apps, projects
from monitor.store.database import Db, transaction
from monitor.store.schema import TOTALS, tables_with

_HOST_COUNTERS = ("tasks_total", "failures_total", "wasted_seconds", "credit_total")


@dataclass(frozen=True)
class MoveOffer:
    name: str  # of the configured project
    old_site: str

    @property
    def text(self) -> str:
        return (
            f"{self.name} looks like the project that was at {self.old_site}. To keep that "
            f"history, stop the daemon and run: boinc-monitor move {shlex.quote(self.name)}"
        )


def offers(db: Db, configured: Mapping[str, str]) -> list[MoveOffer]:
    """`configured` maps each configured project's site to its name."""
    return [
        MoveOffer(name, old)
        for old in left_behind(db, configured)
        for new, name in configured.items()
        if (_look_alike(old, new) if (same := share_hosts(db, old, new)) is None else same)
    ]


def left_behind(db: Db, configured: Mapping[str, str]) -> list[str]:
    """The sites that we have read tasks from, and that are not in the config."""
    rows = db.execute(
        """SELECT site FROM projects p
        WHERE EXISTS (SELECT 1 FROM tallies WHERE project = p.id)"""  # a client's are not tallied
    )
    return [site for (site,) in rows if site not in configured]


def share_hosts(db: Db, old: str, new: str) -> bool | None:
    """Returns None while the new site has shown no host. Ids alone may agree by chance."""
    ids = {"old": projects.find(db, old), "new": projects.find(db, new)}
    if not db.execute("SELECT 1 FROM hosts WHERE project = :new", ids).fetchone():
        return None
    same = db.execute(
        """SELECT 1 FROM hosts a JOIN hosts b USING (id)
        WHERE a.project = :old AND b.project = :new
        AND coalesce(a.created = b.created, a.cpid = b.cpid OR a.name = b.name, TRUE)
        AND coalesce((SELECT max(t.sent = later.sent) FROM tasks later JOIN tasks t USING (id)
            WHERE later.project = :new AND t.project = :old AND id > 0), TRUE)""",
        ids,
    )
    return same.fetchone() is not None


def _look_alike(old: str, new: str) -> bool:
    """Whether the sites share a server, or a last folder such as /milkyway."""

    def parts(site: str) -> set[str]:
        server, *folders = site.lower().removeprefix("www.").split("/")
        return {server.rsplit(":", 1)[0], *folders[-1:]} - {"boinc"}

    return bool(parts(old) & parts(new))


def move(db: Db, old_site: str, new_site: str) -> None:
    """Gives the old site's history the new address, and adds what was read there meanwhile."""
    with transaction(db):
        old, new = projects.find(db, old_site), projects.find(db, new_site)
        before, since = projects.record(db, old), projects.record(db, new)
        if new:
            _absorb(db, {"old": old, "new": new})
        db.execute("UPDATE projects SET site = ? WHERE id = ?", (new_site, old))
        # The old server's robots.txt, task address and back-off do not apply to the new one.
        record = replace(
            before,
            robots=since.robots,
            task_url=since.task_url,
            backoff_until=since.backoff_until,
            requests=before.requests + since.requests,
        )
        projects.save_record(db, old, record)


def _absorb(db: Db, ids: dict[str, int]) -> None:
    """Where both have a row, the old one stays: it has the logs, and polls bring it up to date."""
    db.execute("PRAGMA defer_foreign_keys = ON")
    _join_counts(db, ids)
    apps.join(db, **ids)
    # Inserted anew, so that the triggers add them to the old project's totals, once.
    names = [row["name"] for row in db.execute("PRAGMA table_info(tasks)")]
    values = ", ".join(":old" if name == "project" else name for name in names)
    db.execute(
        f"INSERT INTO tasks SELECT {values} FROM tasks WHERE project = :new ON CONFLICT DO NOTHING",
        ids,
    )
    for totals in TOTALS:
        db.execute(f"DELETE FROM {totals} WHERE project = :new", ids)
    for statement in ("UPDATE OR IGNORE {} SET project = :old", "DELETE FROM {}"):
        for table in tables_with(db, "project"):
            db.execute(f"{statement.format(table)} WHERE project = :new", ids)
    db.execute("DELETE FROM projects WHERE id = :new", ids)


def _join_counts(db: Db, ids: dict[str, int]) -> None:
    """A task that was read at both addresses counts once."""
    db.execute(
        """UPDATE incidents SET failed_tasks = failed_tasks - twice.tasks,
            wasted_seconds = max(0, wasted_seconds - twice.seconds)
        FROM (SELECT later.incident, count(*) AS tasks,
                total(max(0, coalesce(later.run_seconds, later.cpu_seconds))) AS seconds
            FROM tasks JOIN tasks later USING (id)
            WHERE tasks.project = :old AND later.project = :new AND tasks.incident IS NOT NULL
            GROUP BY later.incident) twice
        WHERE id = twice.incident""",
        ids,
    )
    sums = ", ".join(f"{name} = hosts.{name} + later.{name}" for name in _HOST_COUNTERS)
    db.execute(
        f"""UPDATE hosts SET {sums} FROM hosts later
        WHERE hosts.project = :old AND later.project = :new AND later.id = hosts.id""",
        ids,
    )
    db.execute(
        """UPDATE tasks SET counted = max(tasks.counted, later.counted),
            credit_due = min(tasks.credit_due, later.credit_due),
            incident = coalesce(tasks.incident, later.incident) FROM tasks later
        WHERE tasks.project = :old AND later.project = :new AND later.id = tasks.id""",
        ids,
    )
