"""The evidence that explains failures, in the order in which it is wanted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from monitor.config import Config
from monitor.diagnosis.blame import compare_copies
from monitor.diagnosis.causes import FIXED_BLAME
from monitor.diagnosis.logs import device_in
from monitor.diagnosis.rulebook import Rulebook
from monitor.model import (
    ALIKE_WITHIN,
    DAY,
    HOUR,
    SUCCESSES,
    Blame,
    Build,
    Findings,
    Host,
    State,
    Task,
)
from monitor.model.projects import Workunit
from monitor.sources.errors import Missing, TooLarge, Unreadable
from monitor.store import (
    failures,
    good_logs,
    host_lists,
    hosts,
    incidents,
    put_off,
    samples,
    saving,
    tasks,
)
from monitor.turn.diagnose import Diagnoser
from monitor.turn.evidence import EvidenceQueue, PageKind, WantedPage
from monitor.turn.workspace import Workspace

SUSPECT_FAILURES = 3  # in a day
QUOTAS_EVERY = 12 * HOUR
QUOTAS_PER_POLL = 4
SECOND_LOOKS_PER_POLL = 1
COPIES_FOLLOWED_FOR = 30 * DAY


class Explainer:
    def __init__(self, work: Workspace, config: Config, book: Rulebook) -> None:
        self._work, self._config, self._book = work, config, book
        self._queue = EvidenceQueue(work)
        self._second_looks, self._quotas_left = SECOND_LOOKS_PER_POLL, QUOTAS_PER_POLL
        self._has_new_errors = True  # whose app versions may lack a good log

    @property
    def _diagnoser(self) -> Diagnoser:
        """It is made at each use, by when the site has told us the time.

        In Python 3.11 all polls would share a cached_property's lock, and one that waited here for
        the database would block the poll that holds it.
        """
        work, book = self._work, self._book
        diagnoser = Diagnoser(work.db, self._config, work.gate.project, work.id, book, work.at)
        if work.record.rules_version != book.version:
            diagnoser.apply_new_rules()
            work.record = replace(work.record, rules_version=book.version)
        return diagnoser

    def diagnose(self) -> None:
        self._diagnoser.catch_up(site_shows_stderr=self._work.site.task_url is not None)

    def read_evidence(self) -> None:
        if self._work.site.task_url:
            self._queue.fetch(self._wanted())

    def _wanted(self) -> Iterator[WantedPage]:
        """Each page that is read can change what is wanted next, so this is lazy."""
        work = self._work
        pages: list[int] = put_off.due(work.db, work.id, PageKind.TASK, work.now)
        while True:
            for task_id in pages:
                skip = partial(failures.stop_wanting, work.db, work.id, task_id)
                yield WantedPage(PageKind.TASK, task_id, partial(self._read_task, task_id), skip)
                yield from self._workunits()
            yield from self._workunits()
            yield from self._good_runs()
            self.diagnose()
            if not (pages := [task.id for task in failures.wanted(work.db, work.id, 5)]):
                break
        yield from self._suspect_hosts()
        for host_id in host_lists.needing_their_pages(work.db, work.id, work.now):
            yield WantedPage(
                PageKind.HOST, host_id, partial(self._read_host, host_id), lambda: None
            )

    def _read_host(self, host_id: int) -> None:
        host = self._work.site.read_host(host_id)
        if host.created is None:
            raise Unreadable("The computer's page does not say when it was created.")
        # The list's details are kept, since the two pages word them differently.
        self._work.store([Findings(hosts=[Host(host_id, created=host.created)])])

    def _read_task(self, task_id: int) -> None:
        work, db = self._work, self._work.db
        if not (listed := tasks.get(db, work.id, task_id)):
            return
        try:
            page = work.read_task(task_id)
        except (Missing, TooLarge):  # its cause then comes from similar failures or its status
            work.store([Findings(purged=[task_id])])
            return
        self._has_new_errors = True
        with work.saving():
            saving.save(db, work.id, [page.task], work.at, from_their_pages=True)
            finding = self._diagnoser.find_cause(task_id, page.stderr)
            failures.save_device(db, work.id, task_id, device_in(page.stderr))
            version = self._book.version
            samples.save(db, work.id, task_id, page.stderr, finding, version, work.now)
            has_workunit = page.task.workunit_id or listed.task.workunit_id
            if finding.cause not in FIXED_BLAME and has_workunit:
                samples.plan_look_at_copies(db, work.id, task_id, work.now)

    def _workunits(self) -> Iterator[WantedPage]:
        work = self._work
        retries = put_off.due(work.db, work.id, PageKind.WORKUNIT, work.now)
        for task_id in retries:
            samples.plan_look_at_copies(work.db, work.id, task_id, work.now)
        for task, first_look, never_looked in samples.copies_due(work.db, work.id, work.now):
            if not never_looked:
                if not self._second_looks or first_look == work.now:
                    continue
                self._second_looks -= 1
            skip = partial(samples.plan_look_at_copies, work.db, work.id, task.id, None)
            read = partial(self._read_workunit, task, first_look)
            yield WantedPage(PageKind.WORKUNIT, task.id, read, skip)

    def _read_workunit(self, task: Task, first_look: float) -> None:
        work = self._work
        try:
            workunit = work.site.read_workunit(task.workunit_id or 0)
        except (Missing, TooLarge):
            samples.plan_look_at_copies(work.db, work.id, task.id, None)
            return
        due = None
        if _may_tell_more(task, workunit) and work.now - (task.ended or 0) <= COPIES_FOLLOWED_FOR:
            # The intervals grow. They start short where an alert may be waiting.
            shortest = 0 if task.host_id in self._failing_hosts() else 6 * HOUR
            due = work.now + max(2 * (work.now - first_look), shortest)
        with work.saving():
            samples.save_workunit(work.db, work.id, task.id, workunit)
            samples.plan_look_at_copies(work.db, work.id, task.id, due)

    def _good_runs(self) -> Iterator[WantedPage]:
        """Wants the log of one successful task for each app version that has failed."""
        if not self._has_new_errors:
            return
        work, db = self._work, self._work.db
        errors: dict[Build, list[tuple[Task, list[Task] | None]]] = {}
        for task, copies in samples.errors(db, work.id, work.now - ALIKE_WITHIN):
            errors.setdefault(task.build, []).append((task, copies))
        for build, alike in errors.items():
            if build.app and good_logs.is_wanted(db, work.id, build, work.now):
                own = good_logs.success_like(db, work.id, alike[0][0])
                others = (c for _, copies in alike for c in copies or () if _is_good_run(c, build))
                if good_id := own or next((copy.id for copy in others), None):
                    read = partial(self._read_good_run, good_id, build, [t.id for t, _ in alike])
                    skip = partial(good_logs.save, db, work.id, build, good_id, "", work.now)
                    yield WantedPage(PageKind.GOOD_RUN, good_id, read, skip)
        self._has_new_errors = False

    def _read_good_run(self, task_id: int, build: Build, failed_ids: list[int]) -> None:
        work, db = self._work, self._work.db
        page = work.read_task(task_id)
        stderr = page.stderr if page.task.state in SUCCESSES else ""
        with work.saving():
            good_logs.save(db, work.id, build, task_id, stderr, work.now)
            if stderr:
                failures.save_device(db, work.id, task_id, device_in(stderr))
                self._diagnoser.read_logs_again(failed_ids)
                for failed_id in failed_ids:
                    failures.touch_neighbours(db, work.id, failed_id)

    def _failing_hosts(self) -> set[int]:
        work = self._work
        recent = failures.counts_by_host(work.db, work.id, work.now - DAY)
        return {host_id for host_id, number in recent.items() if number >= SUSPECT_FAILURES}

    def _suspect_hosts(self) -> Iterator[WantedPage]:
        """Wants the quota of each host that may be failing, and the list that shows its changes."""
        work, db = self._work, self._work.db
        suspects = self._failing_hosts() | incidents.hosts_in_trouble(db, work.id)
        read_at = host_lists.keep_quotas_of(db, work.id, suspects)
        due = [id_ for id_, at in read_at.items() if abs(work.now - (at or 0)) >= QUOTAS_EVERY]
        for host_id in due[: self._quotas_left]:
            skip = partial(hosts.save_quotas, db, work.id, host_id, {}, work.now)
            yield WantedPage(PageKind.QUOTAS, host_id, partial(self._read_quotas, host_id), skip)
            self._quotas_left -= 1
        if any(read_at[id_] is None for id_ in due):
            yield WantedPage(
                PageKind.HOST_LIST, 0, lambda: work.store(work.site.read_hosts()), lambda: None
            )

    def _read_quotas(self, host_id: int) -> None:
        work = self._work
        hosts.save_quotas(work.db, work.id, host_id, work.site.read_quotas(host_id), work.now)


def _is_good_run(copy: Task, build: Build) -> bool:
    # We do not read the tasks of a volunteer who hides their computers.
    return copy.state in SUCCESSES and copy.build == build and copy.host_id is not None


def _may_tell_more(task: Task, workunit: Workunit) -> bool:
    verdict = compare_copies(task, workunit.copies)
    if workunit.has_failed or (verdict and verdict.blame is Blame.HOST):
        return False
    undecided = (State.IN_PROGRESS, State.OTHER, State.PENDING, State.INCONCLUSIVE)
    return verdict is None or any(c.state in undecided for c in workunit.copies if c.id != task.id)
