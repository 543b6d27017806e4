"""SQLite: the schema, its migrations and every query. A function takes the connection first."""

from monitor.store.database import Db, StoreError, connect, reading, transaction, writing

__all__ = ["Db", "StoreError", "connect", "reading", "transaction", "writing"]
