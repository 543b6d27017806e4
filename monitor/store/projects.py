"""Projects' records, cursors and outages. A project is known by its site."""

from monitor import codec
from monitor.model import Period, ProjectRecord
from monitor.store.database import Db


def find(db: Db, site: str) -> int:
    """The project's id, or 0, under which nothing is stored."""
    row = db.execute("SELECT id FROM projects WHERE site = ?", (site,)).fetchone()
    return int(row[0]) if row else 0


def ensure(db: Db, site: str) -> int:
    db.execute("INSERT OR IGNORE INTO projects (site) VALUES (?)", (site,))
    return find(db, site)


def record(db: Db, project: int) -> ProjectRecord:
    row = db.execute("SELECT record FROM projects WHERE id = ?", (project,)).fetchone()
    return codec.loads(row[0], ProjectRecord) if row else ProjectRecord()


def save_record(db: Db, project: int, new: ProjectRecord) -> None:
    db.execute("UPDATE projects SET record = ? WHERE id = ?", (codec.dumps(new), project))


def cursor(db: Db, project: int) -> str | None:
    row = db.execute("SELECT cursor FROM projects WHERE id = ?", (project,)).fetchone()
    return row[0] if row else None


def save_cursor(db: Db, project: int, new: str) -> None:
    db.execute("UPDATE projects SET cursor = ? WHERE id = ?", (new, project))


def note_outage(db: Db, project: int, outage: Period) -> None:
    db.execute(
        "REPLACE INTO outages VALUES (?, ?, ?)", (project, int(outage.start), int(outage.end))
    )


def outages(db: Db, project: int) -> list[Period]:
    rows = db.execute("SELECT start, finish FROM outages WHERE project = ?", (project,))
    return [Period(*row) for row in rows]
