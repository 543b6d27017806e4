"""What the steps of one poll share, and how each of them commits."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from monitor.config import Config, Project
from monitor.model import Findings, Period, ProjectRecord, TaskPage
from monitor.model.time import clocks_agree
from monitor.sources.errors import Missing, SiteError
from monitor.sources.http.gate import Connections, Gate
from monitor.sources.keys import checked_owner
from monitor.sources.kinds import SiteChoice
from monitor.sources.site import Site
from monitor.store import (
    Db,
    clock,
    host_lists,
    hosts,
    output,
    projects,
    saving,
    tasks,
    transaction,
    weights,
)
from monitor.store.refusals import RefusalFile
from monitor.store.tasks import Moment, StoredProject
from monitor.turn import timers


def open_gate(
    project: Project,
    connections: Connections,
    database: Path,
    record: ProjectRecord,
    poll_interval: float = Config.poll_interval,
) -> Gate:
    """Every command gets its gate here, so that they all know of each other's refusals."""
    return Gate(project, connections, RefusalFile(database, project.site), record, poll_interval)


class Workspace:
    def __init__(self, db: Db, gate: Gate) -> None:
        self.db, self.gate = db, gate
        self.id = projects.ensure(db, gate.project.site)
        self.record = projects.record(db, self.id)
        ours, calibration = gate.connections.clock(), clock.calibration(db)
        if calibration.runs_backwards(ours):
            clock.save_calibration(db, calibration.resumed(ours))
        # The site's first reply may correct this, and no finding is stored before that.
        self.now = clock.current_time(db, ours)
        gate.on_first_date = self._calibrate
        self.choice = SiteChoice(
            gate, projects.cursor(db, self.id), StoredProject(db, self.id), lambda: self.now
        )
        self._requests_before = self.record.requests - gate.used

    @property
    def site(self) -> Site:
        return self.choice.site

    @property
    def at(self) -> Moment:
        first_poll = min(self.record.first_poll or self.now, self.now)
        return Moment(self.now, first_poll, self.record.last_success)

    def _calibrate(self, date: float) -> None:
        ours = self.gate.connections.clock()
        is_repeated = clocks_agree(date - ours, self.record.site_ahead_by or 0)
        calibration = clock.calibration(self.db).compared(ours, date, is_repeated=is_repeated)
        clock.save_calibration(self.db, calibration)
        self.now = calibration.time_at(ours)
        ahead = 0 if clocks_agree(date, ours) else date - ours
        self.record = replace(self.record, site_ahead_by=ahead)

    def note_error(self, error: SiteError) -> None:
        wait = self.gate.backoff.seconds_left
        self.record = timers.after_error(self.record, error, self.now, wait)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Commits what a page found together with the place reached."""
        with transaction(self.db):
            yield
            projects.save_cursor(self.db, self.id, self.choice.cursor)
            self.record = replace(
                self.record,
                first_poll=self.at.first_poll,
                task_url=self.site.task_url,
                complete_since=self.site.complete_since,
            )
            self.save_record()

    def save_record(self) -> None:
        self.record = replace(
            self.record,
            requests=self._requests_before + self.gate.used,
            last_request=self.gate.last_request,
            robots=self.gate.robots,
        )
        projects.save_record(self.db, self.id, self.record)

    def read_task(self, task_id: int) -> TaskPage:
        """Raises Missing also where the id is now another task's, which may be a stranger's."""
        page = self.site.read_task(task_id)
        if tasks.is_another(self.db, self.id, page.task):
            raise Missing("The project has used this task's id again.")
        return page

    def store(self, reading: Iterable[Findings]) -> None:
        for findings in reading:
            if findings.owner:
                known = hosts.last_contacts(self.db, self.id) if self.record.last_success else {}
                owner = checked_owner(self.gate.project, self.record.owner, known, findings)
                self.record = replace(self.record, owner=owner)
            with self.saving():
                host_lists.save(self.db, self.id, findings.hosts, self.now)
                hosts.mark_gone(self.db, self.id, findings.hosts_gone)
                self._save_tasks(findings)
                if findings.requests_needed is not None:
                    self.record = replace(self.record, requests_needed=findings.requests_needed)
                if findings.polls_unread:
                    interval = self.now - (self.record.last_success or self.now)
                    unread = Period(self.now - findings.polls_unread * interval, self.now)
                    output.note_unread(self.db, self.id, unread)

    def _save_tasks(self, findings: Findings) -> None:
        db, seen = self.db, findings.tasks
        # A reused id may now be a stranger's task. If it is ours, our list will show it.
        reused = {t.id for t in seen if findings.asked_by_id and tasks.is_another(db, self.id, t)}
        picked = [t.id for t in seen if findings.picked and not tasks.get(db, self.id, t.id)]
        saving.save(db, self.id, [task for task in seen if task.id not in reused], self.at)
        saving.mark_purged(db, self.id, [*findings.purged, *reused])
        weights.save(db, self.id, {**dict.fromkeys(picked, 0), **findings.weights})
