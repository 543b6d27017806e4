"""One task: its cause, its log and the other copies of its work unit."""

from monitor.fleet.views import Fleet
from monitor.report.filters import task_view
from monitor.report.pages.incident import find_incident
from monitor.store import Db, failures, listing, samples, tasks
from monitor.store.tasks import StoredTask


class TaskDetails:
    def __init__(self, db: Db, fleet: Fleet, stored: StoredTask) -> None:
        self.task = task_view(fleet, stored)
        self.diagnosis = diagnosis = failures.diagnosis(db, stored.diagnosis_id)
        incident = listing.incident_of(db, stored)
        self.incident = None if incident is None else find_incident(db, fleet, incident)

        # An inferred cause comes with the log and the copies of a similar failure.
        sample = tasks.get(db, stored.project, stored.sample_id or stored.key)
        self.similar = task_view(fleet, sample) if sample and stored.inferred else None
        # Each of the two is None if it was not read.
        log, copies = (sample and samples.page(db, stored.project, sample.key)) or (None, None)
        self.log = log
        self.copies = [c for c in copies if c.id != sample.task.id] if copies and sample else copies
        self.is_unexplained = log is None and bool(diagnosis and diagnosis.cause == "unknown")
        evidence = diagnosis.finding.evidence if diagnosis and log else ()
        self.marked_lines = [
            n for e in evidence for n in range(e.line, (e.last_line or e.line) + 1)
        ]
