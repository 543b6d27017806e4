"""The bars of a host's chart of outcomes by day."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from monitor.model import DAY, FAILURES, SUCCESSES, State

DAYS = 30


@dataclass(frozen=True)
class Bar:
    day: str
    failed: int
    succeeded: int
    other: int

    @property
    def total(self) -> int:
        return self.failed + self.succeeded + self.other


def first_day(now: float) -> int:
    return int(now // DAY) - DAYS + 1


def bars(days: Mapping[int, Counter[State]], now: float) -> list[Bar]:
    found = []
    for day in range(first_day(now), first_day(now) + DAYS):
        states = days.get(day, Counter())
        failed, succeeded = (sum(states[s] for s in group) for group in (FAILURES, SUCCESSES))
        date = datetime.fromtimestamp(day * DAY, UTC)
        found.append(
            Bar(f"{date.day} {date:%b}", failed, succeeded, states.total() - failed - succeeded)
        )
    return found
