"""Keeps the stored failures' diagnoses current. It makes no requests."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cache, partial

from monitor.config import Config, Project
from monitor.config.known import master_url
from monitor.diagnosis import sampling
from monitor.diagnosis.advice import Computer
from monitor.diagnosis.blame import OtherApps
from monitor.diagnosis.engine import find_cause
from monitor.diagnosis.groups import FailureGroup, FailureRun, HostFacts, RunFacts
from monitor.diagnosis.rulebook import Rulebook
from monitor.fleet.load import load_fleet
from monitor.model import ALIKE_WITHIN, DAY, Finding, Period, State, Task
from monitor.store import (
    Db,
    failures,
    good_logs,
    hosts,
    samples,
    saving,
    successes,
    tasks,
    transaction,
)
from monitor.store.tasks import Moment

RUN_OF_FAILURES = 3  # fewer say too little to ask how the host's other apps go


class Diagnoser:
    def __init__(
        self, db: Db, config: Config, project: Project, project_id: int, book: Rulebook, at: Moment
    ) -> None:
        self._db, self._config, self._project, self._id = db, config, project, project_id
        self._book = book
        self._at = at
        self._onsets: dict[Hashable, int] = {}

    def find_cause(self, task_id: int, stderr: str) -> Finding:
        """Reads a stored task's log, beside a good run of its app version if we have one."""
        stored = tasks.get(self._db, self._id, task_id)
        task = stored.task if stored else Task(task_id, State.ERROR)
        good = good_logs.get(self._db, self._id, task.build)
        return find_cause(
            self._book,
            stderr,
            task.exit_status,
            task.state,
            good_logs=[good] if good else [],
            task=task,
        )

    def read_logs_again(self, task_ids: Iterable[int]) -> None:
        for task_id in task_ids:
            if page := samples.page(self._db, self._id, task_id):
                finding = self.find_cause(task_id, page[0])
                samples.save_finding(self._db, self._id, task_id, finding, self._book.version)

    def apply_new_rules(self) -> None:
        self.read_logs_again(samples.outdated(self._db, self._id, self._book.version))
        failures.mark_all_stale(self._db, self._id)

    def catch_up(self, *, site_shows_stderr: bool) -> None:
        """Diagnoses the failures that are marked as stale, newest first."""
        db = self._db
        if not failures.newest_stale(db, self._id):
            return
        fleet = load_fleet(db, self._config, self._at.now)
        machines = {host.id: host.name for host in fleet.hosts if host.project.id == self._id}
        known = [record.host for record in hosts.records(db, self._id)]
        changes = {host.id: hosts.changes(db, self._id, host.id) for host in known}
        url = master_url(self._project.url)
        self._onsets.clear()
        while stale := failures.newest_stale(db, self._id):
            task, ended = stale
            lately = Period(ended - ALIKE_WITHIN, ended + ALIKE_WITHIN + DAY)
            with transaction(db):
                facts = {
                    host.id: HostFacts(
                        machines.get(host.id, -host.id),
                        Computer(host.os or task.platform, task.resource, url, host.gpu_count),
                        changes[host.id],
                        successes.latest(db, self._id, task, host.id, lately),
                    )
                    for host in known
                }
                self._diagnose_around(task, ended, facts, site_shows_stderr)

    def _diagnose_around(
        self, task: Task, ended: int, facts: Mapping[int, HostFacts], site_shows_stderr: bool
    ) -> None:
        db, span = self._db, Period(ended - ALIKE_WITHIN, ended + ALIKE_WITHIN)
        near = failures.around(db, self._id, task, ended, span)
        wider = Period(span.start - ALIKE_WITHIN, span.end + ALIKE_WITHIN)
        read = samples.of_build(db, self._id, task.build, wider)
        priorities = sampling.pick(near, read, self._at.now) if site_shows_stderr else {}
        group = FailureGroup(self._book, near, read, site_shows_stderr=site_shows_stderr)
        runs = {run: self._run_facts(run, task, facts[run.host_id]) for run in group.runs.values()}
        diagnosis_id = cache(partial(failures.diagnosis_id, db))
        for failure, found in zip(near, group.diagnose(task.app, facts, runs), strict=True):
            if found.state is not failure.listed:
                corrected = Task(failure.id, found.state)
                saving.save(db, self._id, [corrected], self._at, from_their_pages=True)
            diagnosis = found.diagnosis
            assignment = failures.Assignment(
                diagnosis_id(diagnosis),
                diagnosis.cause,
                diagnosis.blame,
                found.sample_id,
                priorities.get(failure.id),
            )
            failures.assign(db, self._id, failure, assignment)

    def _run_facts(self, run: FailureRun, like: Task, host: HostFacts) -> RunFacts:
        where = (self._db, self._id, like, run.host_id)
        apps, good = OtherApps(), []
        if len(run.ends) >= RUN_OF_FAILURES and like.app:
            apps = OtherApps(*failures.other_apps(*where, run.period))
            good = successes.ends_and_devices(*where, run.period)
        onset = run.ends[0]
        if any(change.after < onset for change in host.changes):
            # Groups come newest first, so an onset that was found holds until we pass it.
            key = (run.host_id, like.build, run.problem.cause)
            if self._onsets.get(key, onset + 1) > onset:
                self._onsets[key] = failures.onset(*where, run.problem.cause, onset)
            onset = self._onsets[key]
        passed = successes.count(*where, run.period, run.most_successes + 1)
        return RunFacts(passed, onset, apps, good)
