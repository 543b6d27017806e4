"""What a poll's result means for the project's record, and when to come again."""

from dataclasses import replace

from monitor.model import HOUR, Period, ProjectRecord, ProjectState
from monitor.sources.errors import SiteError

# In a short outage we try at every poll. In a longer one we pause, for a quarter of its length.
SHORT_OUTAGE = 2 * HOUR
LONGEST_PAUSE = 3 * HOUR
JITTER = 0.1


def after_success(record: ProjectRecord, now: float, *, catching_up: bool) -> ProjectRecord:
    return replace(
        record,
        state=ProjectState.OK,
        message=_sampling_notice(record.requests_needed) if record.sampling else "",
        catching_up=catching_up,
        last_attempt=now,
        last_success=now,
        trouble_since=None,
        in_outage=False,
        backoff_until=0,
    )


def _sampling_notice(requests_needed: int) -> str:
    return (
        "Tasks come faster than we may read them, so we sample, and figures are estimates. "
        f"To keep up, set max_requests_per_poll = {requests_needed}."
    )


def after_error(record: ProjectRecord, error: SiteError, now: float, wait: float) -> ProjectRecord:
    """`wait` is how long the gate stays closed."""
    since = min(record.trouble_since or now, now)
    if error.is_outage and not wait and now - since > SHORT_OUTAGE:
        wait = min(LONGEST_PAUSE, (now - since) / 4)
    return replace(
        record,
        state=error.state,
        message=str(error),
        last_attempt=now,
        trouble_since=since,
        in_outage=error.is_outage,
        backoff_until=now + wait if wait else 0,
    )


def outage_until(record: ProjectRecord, now: float) -> Period | None:
    """The outage that the previous poll was in. One before the first good poll excuses nothing."""
    since = min(record.trouble_since or now, now)
    return Period(since, now) if record.in_outage and record.last_success and since < now else None


def backoff_left(record: ProjectRecord, now: float) -> float:
    """After a clock has been set back this is 0, and the gate alone decides."""
    return max(0, record.backoff_until - now) if now >= (record.last_attempt or 0) else 0


def seconds_until_due(record: ProjectRecord, interval: float, now: float, chance: float) -> float:
    """`chance`, from 0 to 1, keeps many monitors from arriving together."""
    left = (record.last_attempt or 0) + interval - now
    # With more than an interval left, the clock has jumped. A poll will find the right time.
    return left + JITTER * interval * chance if 0 < left <= interval else 0
