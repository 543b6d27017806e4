"""The database's format: which one a file has, and the migrations that lead to today's."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from importlib.resources import files
from pathlib import Path

from monitor.store.errors import StoreError

APPLICATION_ID = 0x424F4D4F  # "BOMO"
TOTALS = ("tallies", "days", "skipped")  # the tables that triggers on `tasks` keep up


@cache
def migrations() -> tuple[str, ...]:
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda file: file.name)
    return tuple(script.read_text("utf-8") for script in scripts if script.name.endswith(".sql"))


def format_of(db: sqlite3.Connection, path: Path) -> int:
    """Returns how many migrations the database has had. Refuses a file that we must not touch."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    is_ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if not is_ours and (version or db.execute("SELECT 1 FROM sqlite_schema").fetchone()):
        raise StoreError(f"{path} is another program's database, and was left untouched.")
    if version > len(migrations()):
        raise StoreError(
            f"The database {path} is from a newer boinc-monitor, and was left untouched. Upgrade."
        )
    return version


def migrate(db: sqlite3.Connection, scripts: Sequence[str]) -> None:
    """Runs the scripts that it has not had. They commit together, or not at all."""
    pending = scripts[db.execute("PRAGMA user_version").fetchone()[0] :]
    if not pending:
        return
    marks = [f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {len(scripts)}"]
    enforced = db.execute("PRAGMA foreign_keys").fetchone()[0]
    # With them on, rebuilding a table would empty those that refer to it. This must precede BEGIN.
    db.execute("PRAGMA foreign_keys = OFF")
    try:
        orphans = _orphans(db)  # deleting by hand leaves some, and they must not bar an upgrade
        with db:
            db.executescript("\n;".join(["BEGIN IMMEDIATE", *pending, *marks]))
            if _orphans(db) > orphans:
                raise sqlite3.IntegrityError(
                    "the upgrade would break a foreign key, and was undone"
                )
    finally:
        db.execute(f"PRAGMA foreign_keys = {enforced}")


def missing_parts(db: sqlite3.Connection) -> list[str]:
    """Names the tables, columns, indexes and triggers of its format that a database lacks."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as whole:
        migrate(whole, migrations()[: db.execute("PRAGMA user_version").fetchone()[0]])
        present = set(_parts(db))
        return [part for part in _parts(whole) if part not in present]


def tables_with(db: sqlite3.Connection, column: str) -> list[str]:
    """Names the tables that have this column of ids."""
    rows = db.execute(
        "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND c.name = ? AND c.type = 'INTEGER'",
        (column,),
    )
    return [name for (name,) in rows]


def _parts(db: sqlite3.Connection) -> list[str]:
    rows = db.execute(
        "SELECT 'the ' || type || ' ' || name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"
        " UNION ALL SELECT 'the column ' || t.name || '.' || c.name"
        " FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    )
    return [row[0] for row in rows]


def _orphans(db: sqlite3.Connection) -> int:
    return sum(1 for _ in db.execute("PRAGMA foreign_key_check"))
