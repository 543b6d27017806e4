"""Opening the database safely: one writer, migrations, and a bad file left as it is."""

import fcntl
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path

from monitor.model import DAY

Db = sqlite3.Connection

APPLICATION_ID = 0x424F4D4F  # "BOMO"
# Checking reads the whole file. That is no cost for a small one, and is done daily for a large one.
ALWAYS_CHECK_BELOW = 8 * 1024 * 1024


class StoreError(Exception):
    pass


@cache
def migrations() -> tuple[str, ...]:
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda file: file.name)
    return tuple(script.read_text("utf-8") for script in scripts)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Claims the database for this process, and brings it up to date. Then use `connect`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = Path(f"{path.resolve()}.lock").open("a")  # noqa: SIM115
    except OSError as error:
        raise StoreError(
            f"Cannot write in {path.parent}: {error.strerror}. "
            "Fix its permissions, or set database in the config."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"The database {path} is locked: another boinc-monitor is already polling into it."
            ) from None
        checked = path.exists() and _check_if_due(path)
        with connect(path) as db:
            db.execute("PRAGMA journal_mode = WAL")
            migrate(db, migrations())
            if checked:
                db.execute("REPLACE INTO meta VALUES ('checked_at', ?)", (time.time(),))
            yield


@contextmanager
def connect(path: Path) -> Iterator[Db]:
    """A connection for one thread of the process that is `writing`."""
    with _opened(path, "rwc") as db:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = NORMAL")  # safe in WAL mode, and kind to SD cards
        yield db


@contextmanager
def reading(path: Path) -> Iterator[Db]:
    """One consistent view. Where there is no database yet, it is of an empty one."""
    try:
        exists = path.exists()
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}. Try sudo.") from None
    if exists:
        with _opened(path, "ro") as db:
            db.execute("BEGIN")
            version = _version(db, path)
            if version == len(migrations()):
                yield db
                return
            if version:
                raise StoreError(f"The database {path} needs an upgrade. Run poll or run once.")
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        migrate(db, migrations())
        yield db


@contextmanager
def transaction(db: Db) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def migrate(db: Db, scripts: Sequence[str]) -> None:
    """Each script commits together with its version, or not at all."""
    done = db.execute("PRAGMA user_version").fetchone()[0]
    for version, script in enumerate(scripts[done:], done + 1):
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version};"
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {script}\n{marks}")


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Db]:
    try:
        uri = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA cache_size = -512")
            yield db
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


def _explained(error: sqlite3.DatabaseError, path: Path) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _corrupt(path)
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StoreError(
            f"Cannot write {path}: {error}. Is the disk full? What was stored is intact."
        )
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        return StoreError(f"Cannot open {path}: {error}. Check its permissions, or try sudo.")
    return StoreError(f"The database {path} failed: {error}.")


def _corrupt(path: Path) -> StoreError:
    return StoreError(
        f"The database {path} is corrupt, and was left untouched. "
        "Restore a backup, or move it away to start afresh."
    )


def _version(db: Db, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations()):
        raise StoreError(
            f"The database {path} is from a newer boinc-monitor, and was left untouched. Upgrade."
        )
    is_ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if not is_ours and db.execute("SELECT 1 FROM sqlite_schema").fetchone():
        raise StoreError(f"{path} is another program's database, and was left untouched.")
    return version


def _check_if_due(path: Path) -> bool:
    with _opened(path, "ro") as db:
        if not _version(db, path):
            return False
        last = db.execute("SELECT value FROM meta WHERE key = 'checked_at'").fetchone()
        if last and time.time() - last[0] < DAY and path.stat().st_size >= ALWAYS_CHECK_BELOW:
            return False
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _corrupt(path)
        return True
