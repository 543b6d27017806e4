"""Pieces of SQL that several queries of tasks share."""

from collections.abc import Iterable

from monitor.model import FAILURES, SUCCESSES, Resource


def any_of(words: Iterable[str]) -> str:
    return "(" + ", ".join(f"'{word}'" for word in sorted(words)) + ")"


def estimated(value: str) -> str:
    """The sum over the tasks that these stand for, and never less than over those seen."""
    return f"max(sum({value}), sum(weight * {value}))"


SUCCEEDED = f"(state IN {any_of(SUCCESSES)})"
FAILED = f"(state IN {any_of(FAILURES)})"
SAME_BUILD = "app IS ? AND app_version IS ? AND plan_class IS ? AND platform IS ?"
RUN_SECONDS = "max(0, coalesce(run_seconds, cpu_seconds, 0))"
# Naming every resource lets SQLite seek to a host's recent tasks of each.
ANY_RESOURCE = f"resource IN {any_of(Resource)}"
TASKS_OF_RESOURCE = (
    "tasks t INDEXED BY tasks_by_host WHERE (project, host_id, resource) = (?, ?, ?)"
)
