"""The front page: which machines need attention, since when, and what that has cost."""

from collections import Counter, defaultdict

from monitor.fleet.load import list_incidents
from monitor.fleet.views import Fleet, IncidentView, LinkView, MachineView
from monitor.model import DAY, Ending, Status
from monitor.report.pages.incident import ENDED_SHOWN_FOR, lately_ended
from monitor.report.pages.timeline import start_of
from monitor.report.snapshot import Snapshot
from monitor.store import Db, history
from monitor.store.summaries import Total
from monitor.store.windows import Window
from monitor.troubles.registry import rank
from monitor.troubles.unreadable import UNREADABLE

DAYS = 14
MOST_ENDED = 5


class FrontPage:
    def __init__(self, db: Db, snapshot: Snapshot) -> None:
        fleet = snapshot.fleet
        rows = [(m, _days(db, m, fleet.now), _last_day(snapshot, m)) for m in snapshot.machines]
        self.active = [row for row in rows if row[0].status is not Status.RETIRED]
        self.retired = rows[len(self.active) :]
        self.tally = Counter(machine.status for machine, _, _ in self.active)  # worst first
        self.status = _status(self.tally, is_blind=not all(p.is_ok for p in fleet.projects))

        self.cards = _cards(fleet)
        self.undelivered = [found for found in snapshot.destinations if found.error]
        self.bad_links = _bad_links(fleet)
        has_cards = self.cards or self.undelivered or self.bad_links
        self.is_all_well = self.status is Status.HEALTHY and not has_cards
        # The card of a project that cannot be read already has its message.
        self.notes = {
            project: note.removeprefix("" if project.is_ok else project.message)
            for project, note in snapshot.notes.items()
        }

        recent = list_incidents(db, fleet, since=fleet.now - ENDED_SHOWN_FOR)
        self.ended = lately_ended(recent, fleet.now)[:MOST_ENDED]
        self.recoveries = [
            view
            for view in self.ended
            if view.incident.ending is Ending.RECOVERED
            and fleet.now - (view.incident.closed or 0) < DAY
            and not any(machine.needs_attention for machine in view.machines)
        ]


def _cards(fleet: Fleet) -> list[list[IncidentView]]:
    """A machine's incidents share one card, so that the cards agree with the headline's count."""
    groups: dict[object, list[IncidentView]] = defaultdict(list)
    for view in fleet.incidents:
        # A project that cannot be read has a card of another form.
        if view.kind is not UNREADABLE or not view.projects:
            groups[view.machine or view].append(view)
    return list(groups.values())


def _bad_links(fleet: Fleet) -> list[LinkView]:
    """Returns those that cannot read their data_dir, or have never worked and have no incident."""
    told = {trouble.place for view in fleet.incidents for trouble, _, _ in view.places}
    return [
        view
        for view in fleet.links
        if view.link.folder_error or (view.last_read is None and view.place not in told)
    ]


def _status(tally: Counter[str], *, is_blind: bool) -> str:
    worst = min([*tally, *[Status.UNKNOWN] * (is_blind or not tally)], key=rank)
    return (
        Status.HEALTHY if worst in (Status.PAUSED, Status.IDLE) and tally[Status.HEALTHY] else worst
    )


def _days(db: Db, machine: MachineView, now: float) -> list[Total]:
    since = start_of(DAYS, now)
    totals: dict[int, Total] = defaultdict(Total)
    for host in machine.hosts:
        for day in history.day_totals(db, host.project.id, host.id, since):
            totals[day.day] += Total.of_day(day)
    return [totals[since // DAY + number] for number in range(DAYS)]


def _last_day(snapshot: Snapshot, machine: MachineView) -> Window:
    total = Window()
    for host in machine.hosts:
        total.tasks.update(snapshot.day[host].tasks)
        total.picked.update(snapshot.day[host].picked)
    return total
