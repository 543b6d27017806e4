"""Works out each resource's latest days, and goes on from the stored days before them."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from monitor.model import DAY, WEEK, History, HostHistory, Period, Resource
from monitor.model.account import AccountDay, Batch, Norm
from monitor.troubles import excuses, project_side, sampling
from monitor.troubles.account.output import DayOutput, daily_output, day_span, spans
from monitor.troubles.account.usual import accepted_norm, norm_after, weekly_habits
from monitor.troubles.excuses import share_of

Account = Mapping[Resource, Sequence[AccountDay]]

OPEN_DAYS = 8  # late verdicts and reports can still change these
MOST_DAYS = 56
LONGEST_WAIT = 14 * DAY  # for a held task to fill a day
LONGER_TASKS = 1.5
WHOLE_DAY = 0.8  # of a typical day; the oldest days on a site are partly purged
UNHINDERED = 0.9  # of its norm; such a day is well, whatever its projects did


def first_open_day(stored: Account, now: float) -> int:
    """Returns the day from which the account must be worked out anew."""
    today = int(now // DAY)
    whole = [max((d.day for d in days if d.judged == 1), default=0) for days in stored.values()]
    return max(today - MOST_DAYS, min(today - OPEN_DAYS, min(whole, default=0) + 1))


def account_of(history: History, now: float) -> Account:
    """`history.account` has the stored days. Losses are booked later, once incidents are known."""
    if any(host.project.catching_up for host in history.hosts):
        return history.account  # work that is unread would look like work not done
    start = first_open_day(history.account, now)
    batches: dict[Resource, list[Batch]] = {resource: [] for resource in history.account}
    for batch in history.batches:
        batches.setdefault(history.counts_as(batch.resource), []).append(batch)
    return {
        resource: _ResourceAccount(history, resource, its_batches, now).days(start)
        for resource, its_batches in batches.items()
    }


class _ResourceAccount:
    def __init__(
        self, history: History, resource: Resource, batches: Sequence[Batch], now: float
    ) -> None:
        self.history, self.resource, self.batches, self.now = history, resource, batches, now
        self.spans = list(spans(batches))
        self.hosts = [host for host in history.hosts if history.work_on(host, resource)]
        self.incidents = excuses.incidents(history, resource) + excuses.shared_absences(history)
        self.absences = excuses.brief_absences(history)
        self.unread = [gap for host in self.hosts for gap in host.project.unread]
        for host in self.hosts:
            if sampling.is_unfollowed(host, history.work_on(host, resource)):
                self.unread += map(day_span, host.project.weights)
        self.horizon = min(map(self._horizon, self.hosts), default=now)
        self.outages = {host.project.id: project_side.outages(history, host) for host in self.hosts}
        self.shortages = {
            host.project.id: project_side.shortages(
                history, host, history.work_on(host, resource), project_side.SCARCE
            )
            for host in self.hosts
        }

    def days(self, start: int) -> list[AccountDay]:
        stored = self.history.account.get(self.resource, ())
        rows = [row for row in stored if row.day < start]
        if not rows and self.batches:
            start = max(start, int(self.spans[0].start // DAY))
        numbers = range(start, int(self.now // DAY) + 1)
        if not numbers:  # the clock is before all its work
            return list(stored)
        timed = list(zip(self.batches, self.spans, strict=True))
        latest = rows[-1] if rows else None
        outputs = daily_output(timed, self.history.comparisons, latest, numbers, self.horizon)
        first_whole = start if rows else self._first_whole_day(outputs)
        counted = {row.day: row.counted for row in stored}
        for number, output in outputs.items():
            row = self._day(number, output, rows, is_read=number >= first_whole)
            rows.append(replace(row, counted=counted.get(number, {})))
        return rows

    def _horizon(self, host: HostHistory) -> float:
        """Returns the time up to which we know all the work that it did for this project."""
        works = self.history.work_on(host, self.resource)
        held = [task for work in works for task in work.held]
        seen = host.project.sampled_until or host.seen_until(self.now)
        if not held and seen - max(work.last_good or 0 for work in works) > WEEK:
            return self.now
        lengths = [span.end - span.start for span in self.spans]
        times = [seen]
        if held and lengths:
            times.append(seen - LONGER_TASKS * statistics.median(lengths[-12:]))
            # A task that it has begun may take as long as one did that spanned a weekend off.
            times.append(max(self.spans[-1].end, seen - min(max(lengths), excuses.LONGEST_HABIT)))
        # The first task of an app may run for any time.
        finished = {outcome.app for work in works for outcome in work.good}
        times += [task.sent for task in held if task.sent and task.app not in finished]
        return max(min(times), seen - LONGEST_WAIT)

    def _first_whole_day(self, outputs: dict[int, DayOutput]) -> int:
        watched = min((host.project.watched_since for host in self.hosts), default=0) // DAY
        first = min(outputs)
        early = sorted(o.output for day, o in outputs.items() if day <= max(watched, first + 2))
        typical = early[len(early) * 3 // 4]
        return next(day for day, found in outputs.items() if found.output >= WHOLE_DAY * typical)

    def _day(
        self, number: int, output: DayOutput, before: Sequence[AccountDay], *, is_read: bool
    ) -> AccountDay:
        span = day_span(number)
        norm, habits, well_days = self._norm(number, before)
        shares = before[-1].shares if before else {}
        shares = {id_: share for id_, share in shares.items() if id_ in self.history.projects}
        if output.output > WHOLE_DAY * (norm.output if norm else 0):
            shares = _blend(shares, output.by_project)

        if norm:
            norm = replace(norm, spread=max(norm.spread, self._sampling_noise(number, shares)))
        judged = share_of(span, [Period(0, self.horizon)])
        paused = self._weighted(shares, span, self._pauses())
        excused = self._excused(shares, span, output, norm)
        is_read = is_read and not share_of(span, self.unread)
        is_free = paused + excused < 1 - UNHINDERED or bool(
            norm and output.output >= UNHINDERED * norm.output
        )
        in_incident = share_of(span, self.incidents) > 0
        is_well = is_read and is_free and judged == 1 and not in_incident
        row = AccountDay(
            number,
            self.resource,
            done=output.busy,
            tasks=output.tasks,
            output=output.output,
            busy=output.busy,
            hours=output.hours(number),
            judged=judged,
            excused=excused,
            is_well=is_well,
            is_absence=is_read and judged == 1 and share_of(span, self.absences) > 0,
            in_incident=in_incident,
            norm=norm,
            habits=habits,
            well_days=well_days + is_well,
            shares=shares,
            sizes=output.sizes,
        )
        if not norm:
            return row
        unit = norm.slowdown
        usual = habits.get(number % 7, norm.output) * unit * max(0, judged - paused)
        speed = None
        if output.busy:  # more tasks at once make each slower, and the machine no slower
            speed = output.output * unit / min(output.busy, norm.busy)
        return replace(
            row,
            done=(output.output - (output.unjudged if 0 < judged < 1 else 0)) * unit,
            usual=usual if is_read and judged else None,
            speed=speed,
        )

    def _norm(
        self, number: int, before: Sequence[AccountDay]
    ) -> tuple[Norm | None, dict[int, float], int]:
        """Returns the norm for a day, its weekly habits, and the well days that they rest on."""
        if not before or before[-1].shares.keys() - self.history.projects:
            return None, {}, 0  # it is new, or a project has left the config with its work
        habits, well_days = weekly_habits(before), before[-1].well_days
        if number == (self.history.accepted_at or 0) // DAY:
            return accepted_norm(before), habits, 0
        well = [row for row in before if row.is_well][-well_days:] if well_days else []
        return norm_after(before[-1].norm, well, well_days, habits), habits, well_days

    def _sampling_noise(self, number: int, shares: dict[int, float]) -> float:
        return sum(
            shares.get(host.project.id, 0)
            * sampling.noise(host, self.history.work_on(host, self.resource), number)
            for host in self.hosts
        )

    def _pauses(self) -> dict[int, list[Period]]:
        return {host.project.id: excuses.pauses(self.history, host) for host in self.hosts}

    def _excused(
        self, shares: dict[int, float], span: Period, output: DayOutput, norm: Norm | None
    ) -> float:
        """A project's shortage is no excuse for a machine that had tasks in hand all day."""
        periods = {}
        for host in self.hosts:
            id_, works = host.project.id, self.history.work_on(host, self.resource)
            held = [Period(task.sent or 0, self.now) for work in works for task in work.held]
            in_hand = output.held[id_] + sum(excuses.covered(span, [period]) for period in held)
            never_ran_out = share_of(span, held + output.holding[id_]) >= UNHINDERED
            had_enough = norm and never_ran_out and in_hand >= norm.busy * shares.get(id_, 0)
            periods[id_] = self.outages[id_] + ([] if had_enough else self.shortages[id_])
        return self._weighted(shares, span, periods)

    @staticmethod
    def _weighted(
        shares: dict[int, float], span: Period, periods: dict[int, list[Period]]
    ) -> float:
        return sum(share * share_of(span, periods.get(id_, ())) for id_, share in shares.items())


def _blend(shares: dict[int, float], outputs: dict[int, float]) -> dict[int, float]:
    """Gives the day as much weight as all before it, and drops shares that have dwindled."""
    total = sum(outputs.values())
    blended = {id_: shares.get(id_, 0) + outputs.get(id_, 0) / total for id_ in {*shares, *outputs}}
    kept = {id_: share for id_, share in sorted(blended.items()) if share > 0.05}
    return {id_: share / sum(kept.values()) for id_, share in kept.items()}
