"""Reading an even spread of the new pages, when there are too many poll after poll."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from monitor.model import Findings, State, Task
from monitor.sources.lists.cursor import Goal, ListState, Walk
from monitor.sources.lists.open_tasks import IDS_PER_CALL
from monitor.sources.lists.pages import PAGE_ROWS, Pages
from monitor.sources.lists.paging import OPEN_FILTERS
from monitor.sources.lists.walker import Walker
from monitor.sources.parse.task_list import Filter, TaskList

# We catch up with one burst. If new rows stay unread at so many more looks, we sample.
OVERRUNS_TO_SAMPLE = 2
# Where we cannot ask about running tasks, the sample starts below them: at this many times their
# number down the list.
ENDED_BELOW = 1.5
HEADROOM = 1.25
OTHER_REQUESTS = 15  # in a poll, for hosts, task pages and other copies


@dataclass
class PageSample:
    """The pages sampled from a stretch of the list. Its end is found while reading."""

    first: int
    expected: int  # pages
    last_of_list: int | None
    until: int  # the sent time at which the stretch ends
    read: dict[int, list[Task]] = field(default_factory=dict)
    beyond: int | None = None  # the first page known to lie past the stretch
    _oldest: dict[int, int] = field(default_factory=dict)  # the last sent time on each page

    def next_page(self) -> int | None:
        """Jumps ahead until the end is found, and then picks the middle of the widest gap."""
        if self.beyond is None:
            page = self.first + max(self.expected, 2 * (max(self.read) - self.first) + 1)
            page = page if self.last_of_list is None else min(page, self.last_of_list)
            return page if page > max(self.read) else None
        spans = pairwise([*sorted(self.read), self.beyond])
        low, high = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
        return (low + high) // 2 if high - low > 1 else None

    def add(self, page: int, listed: TaskList) -> None:
        if listed.tasks:
            self._oldest[page] = min(task.sent or 0 for task in listed.tasks)
        if tasks := [task for task in listed.tasks if (task.sent or 0) >= self.until]:
            self.read[page] = tasks
        if len(tasks) < len(listed.tasks) or not listed.has_next:
            self.beyond = page + bool(tasks)
            self.read = {number: rows for number, rows in self.read.items() if number <= page}

    def widths(self) -> dict[int, int]:
        """Each page that was read stands for itself and for those skipped after it."""
        pages = sorted(self.read)
        ends = [*pages, self._end()] if pages else []
        return {page: following - page for page, following in pairwise(ends)}

    def _end(self) -> int:
        """Estimates the first page past the stretch, from the pace at which tasks were sent."""
        last = max(self.read)
        far = self.beyond if self.beyond is not None and self.beyond in self._oldest else last
        newest = max(task.sent or 0 for task in self.read[min(self.read)])
        pages = (far + 1 - self.first) * (newest - self.until) / max(1, newest - self._oldest[far])
        most = self.beyond or min(2 * (last + 1) - self.first, (self.last_of_list or last) + 1)
        return max(last + 1, min(most, self.first + round(pages)))


class SampleReader:
    def __init__(self, site: Pages) -> None:
        self._site, self._cursor = site, site.progress
        self._skipped_pages = self._is_unfair = False

    def read_if_overrun(self, walkers: list[Walker]) -> Iterator[Findings]:
        """Decides whether this poll samples the lists that have new rows, and does so."""
        cursor = self._cursor
        was_sampling = cursor.sampling
        overrun = any(walker.state.overruns >= OVERRUNS_TO_SAMPLE for walker in walkers)
        if overrun and not (cursor.sampling and self._can_keep_up()):
            yield from self._read_all(walkers)
        if self._skipped_pages and not self._can_keep_up():
            cursor.sampling = True
        elif overrun or cursor.sampling:
            cursor.sampling = False
            for state in cursor.lists:
                state.overruns, state.sampled_to = 0, None
                state.unconfirmed, state.recheck_due = [], True
                _plan_rereading(state)
        if not cursor.sampling:
            yield Findings(requests_needed=0)
            return
        # No sample stands for what the polls before the first one have left.
        polls = int(self._is_unfair) if was_sampling else 1 + OVERRUNS_TO_SAMPLE
        yield Findings(requests_needed=self._requests_needed(), polls_unread=polls)

    @property
    def _follows_open_tasks(self) -> bool:
        return self._cursor.status_missing_at is None

    def _can_keep_up(self) -> bool:
        return self._requests_needed() <= self._site.gate.project.max_requests_per_poll

    def _requests_needed(self) -> int:
        """Estimates the budget that would read every new row and open task in each poll."""
        requests = 0.0
        for state in self._cursor.lists:
            still_open = sum(state.counts.get(list_filter, 0) for list_filter in OPEN_FILTERS)
            requests += 1 + state.new_pages
            if self._follows_open_tasks:
                requests += still_open / IDS_PER_CALL
            elif still_open:
                requests += 2 * state.new_pages + still_open / PAGE_ROWS
        return 10 * math.ceil((HEADROOM * requests + OTHER_REQUESTS) / 10)

    def _read_all(self, walkers: list[Walker]) -> Iterator[Findings]:
        """Shares the budget out evenly, less a part for failures and for open tasks."""
        gate = self._site.gate
        calls = (
            len(self._site.stored.open_tasks()) // IDS_PER_CALL if self._follows_open_tasks else 0
        )
        end = gate.used + gate.remaining * 2 // 3 - min(calls, gate.remaining // 6)
        for done, walker in enumerate(walkers):
            share = (end - gate.used) // (len(walkers) - done)
            yield from self._read(walker, stop_at=gate.used + share)

    def _read(self, walker: Walker, stop_at: int) -> Iterator[Findings]:
        """Samples the rows that have come since the last poll, and notes how many there are."""
        state = walker.state
        running = 0 if self._follows_open_tasks else state.counts.get(Filter.IN_PROGRESS, 0)
        rows = state.counts.get(Filter.ALL)
        last_of_list = (rows - 1) // PAGE_ROWS if rows else None
        number = min(int(ENDED_BELOW * running) // PAGE_ROWS, last_of_list or 0)
        page, until = walker.first_page, state.gaps[0].until or 0
        if number:
            page = walker.fetch(Filter.ALL, number * PAGE_ROWS)
            newest = max((task.sent or 0 for task in page.tasks), default=0)
            until = state.sampled_to or int(newest - (state.looked_at - walker.previous_look))
            state.sampled_to = max(until, newest + 1)
        sample = PageSample(number, state.new_pages, last_of_list, until)
        while True:
            sample.add(number, page)
            yield Findings(tasks=walker.note(page).tasks)
            following = sample.next_page()
            if following is None or self._site.gate.used >= stop_at:
                break
            number, page = following, walker.fetch(Filter.ALL, following * PAGE_ROWS)
        if following is not None:
            self._skipped_pages, state.sampled_from = True, state.sampled_from or until
        # One page says nothing of how many follow. And a site that keeps few finished tasks has
        # purged the quick hosts' by the time that a deep sample reaches them.
        is_too_short = following is not None and number == sample.first
        self._is_unfair |= is_too_short or (rows or math.inf) - running < ENDED_BELOW * running
        widths = sample.widths()
        state.new_pages = sum(widths.values())
        yield Findings(
            weights={
                task.id: width if self._will_be_known(task) else 0
                for number, width in widths.items()
                for task in sample.read[number]
            }
        )

    def _will_be_known(self, task: Task) -> bool:
        """Running tasks that we cannot follow would bias the sample: only failures reappear."""
        return self._follows_open_tasks or task.state is not State.IN_PROGRESS


def _plan_rereading(state: ListState) -> None:
    """The sampled pages are read again with the skipped ones, so that each task counts once."""
    if (until := state.sampled_from) is not None:
        older = [gap for gap in state.gaps if (gap.until or 0) < until]
        state.gaps, state.sampled_from = [Walk(Filter.ALL, Goal.REACH, until=until), *older], None
