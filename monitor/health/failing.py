"""Which of a host's tasks count, and whether they show a run of failures that has not ended."""

import statistics
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from monitor.health.cusum import HIGHEST_BASELINE, LOWEST_BASELINE, Cusum
from monitor.model import DAY, FAILURES, HOUR, SUCCESSES, Blame, Outcome, Period, State

# Errors are judged over reported tasks, and invalids apart, over tasks with a verdict.
REPORTED = SUCCESSES | {State.ERROR, State.TIMED_OUT}
WITH_VERDICT = frozenset({State.VALID, State.INVALID})
OUR_FAULT = frozenset({Blame.HOST, Blame.UNCLEAR, None})
THEIR_FAULT = frozenset({Blame.PROJECT})

SPAN = 400  # tasks, for each resource and each app
NO_LONGER_RUNNING_AFTER = 14 * DAY
ENOUGH_FOR_A_RATE = 20
BROKEN_ABOVE = 0.3
LATEST_FAILURES = 20

Baseline = Callable[[str | None], float]


def baseline(others: Iterable[tuple[int, int]]) -> float:
    """From an app's failures and tasks on each other machine. A broken one says nothing of it."""
    usable = [(failed, ran) for failed, ran in others if failed <= BROKEN_ABOVE * ran]
    rates = [failed / ran for failed, ran in usable if ran >= ENOUGH_FOR_A_RATE]
    rate = statistics.median(rates) if rates else 0
    return max(LOWEST_BASELINE, min(HIGHEST_BASELINE, rate))


def is_excused(outcome: Outcome, contacts: Sequence[int], outages: Sequence[Period]) -> bool:
    """A time-out counts only if the host was in touch on the last day, and the project was up."""
    if outcome.state is not State.TIMED_OUT:
        return False
    deadline = min(outcome.deadline or outcome.ended, outcome.ended)
    if any(o.start < deadline + HOUR and o.end > deadline - DAY for o in outages):
        return True
    # A task that is given up at a contact must not vouch for itself.
    return bisect_left(contacts, deadline - DAY) == bisect_left(contacts, deadline - 1)


def current_run(
    outcomes: Sequence[Outcome], blames: frozenset[Blame | None], baseline: Baseline
) -> list[Outcome]:
    """The failures of the trouble that is going on at the end of the stream, if there is any."""
    counted = [o for o in outcomes if o.state not in FAILURES or o.blame in blames]
    cusum = Cusum()
    for outcome in counted:
        cusum.add(outcome.state in FAILURES, baseline(outcome.app))
    return [o for o in counted[-cusum.run :] if o.state in FAILURES] if cusum.failing else []


def by_arrival(verdicts: Sequence[Outcome]) -> list[Outcome]:
    """Verdicts in the order in which we learnt of them, however old their tasks.

    An invalid takes longer to reach than a valid, so within one poll the order of ending would
    bunch them. They are spread evenly instead.
    """
    ordered: list[Outcome] = []
    for _, group in groupby(sorted(verdicts, key=_arrival), key=_arrival):
        batch = list(group)
        totals = Counter(outcome.state for outcome in batch)
        seen: Counter[State] = Counter()
        places = []
        for outcome in batch:
            seen[outcome.state] += 1
            places.append(((seen[outcome.state] - 0.5) / totals[outcome.state], outcome))
        ordered += [outcome for _, outcome in sorted(places, key=lambda place: place[0])]
    return ordered


def _arrival(outcome: Outcome) -> int:
    return outcome.verdict_at or outcome.ended


def long_loss(outcomes: Sequence[Outcome], long_task: float) -> Outcome | None:
    """A failure that wasted so much that it counts alone, until a success a day later."""
    last_success = max((o.ended for o in outcomes if o.state in SUCCESSES), default=0)
    losses = [
        o
        for o in outcomes
        if o.state in FAILURES
        and o.blame in OUR_FAULT
        and (o.run_seconds or 0) >= long_task
        and last_success < _arrival(o) + DAY
    ]
    return losses[-1] if losses else None


def typical(failures: Sequence[Outcome]) -> Outcome | None:
    """The newest failure with the commonest cause. None until any has been looked into."""
    latest = [outcome for outcome in failures if outcome.explained][-LATEST_FAILURES:]
    causes = Counter(outcome.cause for outcome in reversed(latest))
    return next((o for o in reversed(latest) if o.cause is causes.most_common(1)[0][0]), None)
