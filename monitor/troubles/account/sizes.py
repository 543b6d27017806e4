"""Tells a machine that has slowed down from an app whose tasks have grown.

A slowdown raises three measures alike: the run time of a task, that of a credit, and the run time
beside other hosts on the same work units. Bigger tasks move only the first, and a change in pay
only the second. One day seldom settles which it was, so we keep a few explanations, each with the
odds against it, and believe the likeliest. The days that follow can thus correct a wrong belief.

All measures are logarithms, and so are all odds.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import pairwise

from monitor.model import DAY
from monitor.model.account import AppSize, Batch, Comparison, Explanation, Mean

# These are standard deviations: of one task, of one day, and of a day's gradual change in speed.
TASK_NOISE, DAY_NOISE, DRIFT = 0.25, 0.06, 0.1
OTHERS_NOISE, OTHERS_NOISE_WEIGHT = 0.5, 6  # until an app's own comparisons outweigh it
MOST_DEVIATIONS = 4.5  # so that one odd day cannot decide
# These are the odds against a sudden change in the machine's speed, and in each measure alone.
NEW_SPEED, NEW_MEASURE = 4.5, (6, 6, 20)
ORDINARY_MISFIT = 1  # of one day
RIVALS_FADE_BY, GIVEN_UP_AT = 0.2, 13
ALIKE, FAR_APART = 0.2, math.log(1.5)  # for two slowdowns
CREDIT_SETTLES_WITHIN = 60  # days
ENOUGH_COMPARED = 3  # work units since then, for other hosts to have had their say
SETTLED_TASKS = 10  # in a mean, so that a few odd tasks do not look like settled credit


def size_after(
    before: AppSize | None,
    batches: Sequence[Batch],
    comparisons: Sequence[Comparison],
    *,
    typical: float,
    usual: float | None,
) -> AppSize:
    """Takes one day's batches of an app, and all of its comparisons, oldest first.

    `typical` is the machine's slowdown lately, for a new app. `usual` is its slowdown when well.
    """
    day = batches[0].last_ended // DAY
    first = Explanation(0, math.log(typical), (Mean(0, 0),) * len(NEW_MEASURE))
    _, known, settled = before or AppSize(day, (first,))
    if not (seen := _measure(batches, [c for c in comparisons if c.ended // DAY == day])):
        return AppSize(day, known, settled)  # its tasks are pending, so only its busy time counts

    noises = (TASK_NOISE, TASK_NOISE, _others_noise(comparisons))
    found = []
    for old in known:
        for slowdown, doubt in _changes_of_speed(old, seen, usual):
            at_full_speed = (Mean(value - slowdown, tasks) for value, tasks, _ in seen)
            means, doubts = zip(
                *map(_fit, old.means, at_full_speed, noises, NEW_MEASURE), strict=True
            )
            doubt += old.doubt + sum(doubts) + RIVALS_FADE_BY * (old is not known[0])
            found.append(Explanation(doubt, slowdown, means))
    size = AppSize(day, _likeliest(sorted(found)), settled)
    return _with_settled_credit(size, comparisons)


def is_in_doubt(size: AppSize) -> bool:
    best, *rivals = size.explanations
    return any(abs(rival.slowdown - best.slowdown) > FAR_APART for rival in rivals)


def _with_settled_credit(size: AppSize, comparisons: Sequence[Comparison]) -> AppSize:
    """BOINC's default scheme pays by run time at first, so a new speed looks like a new size.

    With no other hosts to compare, it shows once a task earns what it did before.
    """
    best = size.explanations[0]
    if min(mean.tasks for mean in best.means[:2]) < SETTLED_TASKS:
        return size
    day, earlier = size.settled or (size.day, best)
    compared = sum(bool(c.ratio) and day < c.ended // DAY <= size.day for c in comparisons)
    if compared < ENOUGH_COMPARED and size.day - day <= CREDIT_SETTLES_WITHIN:
        # These are the changes that the slowdown which we believe leaves unexplained.
        by_time, by_credit = (best.means[n].value - earlier.means[n].value for n in (0, 1))
        if abs(by_credit - by_time) > ALIKE:
            return size
        if abs(by_time) > FAR_APART:
            own = (mean._replace(value=mean.value - by_time) for mean in best.means[:2])
            best = Explanation(0, best.slowdown + by_time, (*own, best.means[2]))
            return AppSize(size.day, (best,), (size.day, best))
    return size._replace(settled=(size.day, best))


def _measure(batches: Sequence[Batch], comparisons: Sequence[Comparison]) -> list[Mean]:
    tasks, seconds = sum(b.tasks for b in batches), sum(b.busy_seconds for b in batches)
    credit, credited = sum(b.credit for b in batches), sum(b.credited_seconds for b in batches)
    if not (credit and credited):
        return []
    ratios = [math.log(c.ratio) for c in comparisons if c.ratio]
    return [
        Mean(math.log(seconds / tasks), tasks),
        Mean(math.log(credited / credit), tasks * credited / seconds),
        Mean(statistics.fmean(ratios or [0]), len(ratios)),
    ]


def _others_noise(comparisons: Sequence[Comparison]) -> float:
    """Steps from one to the next measure noise, where the deviation would include a slowdown."""
    ratios = (math.log(c.ratio) for c in comparisons if c.ratio)
    variances = [(a - b) ** 2 / 2 for a, b in pairwise(ratios)]
    return math.sqrt(statistics.fmean(variances + [OTHERS_NOISE**2] * OTHERS_NOISE_WEIGHT))


def _changes_of_speed(
    old: Explanation, seen: Sequence[Mean], usual: float | None
) -> Iterator[tuple[float, float]]:
    """Yields the slowdowns that its own tasks suggest, each with the odds against that change."""
    yield old.slowdown, 0
    if usual:
        yield math.log(usual), 0
    if old.means[0].tasks:
        by_time, by_credit = (seen[n].value - old.means[n].value - old.slowdown for n in (0, 1))
        by_both = (by_time + by_credit) / 2
        for step in (by_time, by_credit, by_both, by_both / 3):
            yield old.slowdown + step, min(NEW_SPEED, (step / DRIFT) ** 2 / 2)


def _fit(mean: Mean, day: Mean, noise: float, change: float) -> tuple[Mean, float]:
    """Returns the mean after that day, and the odds against the day.

    Once it has fitted so badly that a change is likelier, the mean starts anew.
    """
    if not (day.tasks and mean.tasks):
        return mean if mean.tasks else day, 0
    deviation = math.sqrt(noise**2 * (1 / day.tasks + 1 / mean.tasks) + DAY_NOISE**2)
    off = max(-MOST_DEVIATIONS, min(MOST_DEVIATIONS, (day.value - mean.value) / deviation))
    doubt = off**2 / 2
    misfit = max(0, mean.misfit + doubt - ORDINARY_MISFIT)
    if misfit > change:  # that may have come in the course of the day, which so counts for little
        return Mean(day.value, 1), doubt - (misfit - change)
    tasks = mean.tasks + day.tasks
    return Mean(mean.value + off * deviation * day.tasks / tasks, tasks, misfit), doubt


def _likeliest(ranked: Sequence[Explanation]) -> tuple[Explanation, ...]:
    kept: list[Explanation] = []
    for new in ranked:
        doubt = new.doubt - ranked[0].doubt
        if doubt < GIVEN_UP_AT and all(abs(new.slowdown - k.slowdown) > ALIKE for k in kept):
            kept.append(new._replace(doubt=doubt))
    return tuple(kept)
