"""How far the reading of a site has come. It is stored as JSON with each page's findings."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from monitor.sources.parse.task_list import Filter


class Goal(StrEnum):
    """When a walk may stop before the list ends."""

    REACH = auto()  # once past the sent time `until`
    SKIM = auto()  # at the first page that shows no unconfirmed task
    CONFIRM = auto()  # once past the oldest unconfirmed task
    SWEEP = auto()  # as CONFIRM, or once its misses outnumber the unconfirmed tasks
    REPAIR = auto()  # once the store lacks no more than `lacking` of the list's rows


@dataclass
class Walk:
    """A reading of one filter's pages in order, which may take several polls."""

    filter: Filter
    goal: Goal
    offset: int = 0
    length: int | None = None  # of the list, when `offset` was the next row
    reached: int | None = None  # the sent time of the last row read
    until: int | None = None
    lacking: int = 0
    misses: int = 0  # pages that showed no unconfirmed task
    is_newest: bool = False  # the gap that the latest look found


@dataclass
class ListState:
    """One list: the user's, or a host's."""

    host_id: int | None
    fingerprint: str = ""
    counts: dict[Filter, int] = field(default_factory=dict)
    filter_numbers: dict[Filter, int] = field(default_factory=dict)
    known_from: int | None = None  # all rows sent before this have been seen, gaps aside
    looked_at: float = 0
    contact: int | None = None  # the host's last contact, at that look
    gaps: list[Walk] = field(default_factory=list)
    overruns: int = 0  # looks in a row that found new rows before the last ones were all read
    new_pages: int = 0  # as the latest sample estimated them
    sampled_from: int | None = None  # the sent time at which the first sample ended
    sampled_to: int | None = None  # the sent time at which the next deep sample ends
    # The lists to search for new failures, each with how much longer it has grown, if known.
    failures_due: dict[Filter, int | None] = field(default_factory=dict)
    searched_at: float = 0  # for new failures
    recheck_due: bool = False  # the open tasks are to be asked about again
    unconfirmed: list[int] = field(default_factory=list)
    searches: list[Walk] = field(default_factory=list)
    audit_due: bool = False  # the site's counts are to be compared with the store's
    lacking: dict[Filter, int] = field(default_factory=dict)
    repairs: list[Walk] = field(default_factory=list)
    review_offset: int = 0  # of the pages that are reread at times, as a safety net
    review_pages: int = 0

    @property
    def behind(self) -> bool:
        return bool(self.gaps or self.recheck_due or self.unconfirmed or self.repairs)


@dataclass
class Roster:
    """How far the reading of the account's hosts has come."""

    user_id: int | None = None
    list_read_at: float = 0
    list_page: int = 0
    listed: list[int] = field(default_factory=list)  # on the pages read so far
    unlisted: list[int] = field(default_factory=list)  # in the previous reading
    host_read_at: dict[int, float] = field(default_factory=dict)


@dataclass
class ListCursor:
    roster: Roster = field(default_factory=Roster)
    lists: list[ListState] = field(default_factory=list)
    per_host: bool = False  # the user's list does not say which host ran a task
    status_missing_at: float | None = None
    reviewed_at: float | None = None
    looked_last_poll: bool = False
    complete_since: dict[int, int] = field(default_factory=dict)
    # The hosts whose successes are yet to be read, each with the failures that wait for that.
    suspects: dict[int, int] = field(default_factory=dict)
    sampling: bool = False
    app_names: dict[int, str] = field(default_factory=dict)  # by id, as the lists name them
