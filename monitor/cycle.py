"""One project's turn: poll, judge, deliver. `run` and `poll` share it."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from monitor import notify
from monitor.config import Config, Project
from monitor.diagnosis.rulebook import Rulebook
from monitor.judge import judge
from monitor.model import Message, ProjectRecord, ProjectState
from monitor.poller import poll_project
from monitor.sites.client import Visits
from monitor.store import connect
from monitor.text import count, moment

log = logging.getLogger(__name__)

DELIVERY_TIMEOUT = 120


def log_alert(message: Message) -> None:
    log.warning("%s\n%s", message.title, message.body)


@dataclass
class Cycle:
    config: Config
    book: Rulebook
    visits: Visits = field(default_factory=Visits)
    courier: notify.Courier = field(default_factory=notify.Courier)
    on_alert: Callable[[Message], None] = log_alert

    def turn(self, project: Project) -> ProjectRecord:
        with connect(self.config.database) as db:
            record = poll_project(db, self.config, project, self.book, self.visits)
            _log_result(project, record)
            for message in judge(db, self.config, project, self.visits.clock()):
                self.on_alert(message)
        self.deliver()
        return record

    def deliver(self) -> None:
        self.courier.dispatch(self.config.database, self.config.alerts.notify, self.visits.clock())

    def heartbeat(self) -> None:
        url = self.config.alerts.heartbeat_url
        if url and (error := notify.ping(url)):
            log.warning("The heartbeat URL was not reached. %s", error)

    def once(self) -> bool:
        """Polls all projects side by side. True if every one was read."""
        with ThreadPoolExecutor(len(self.config.projects)) as pool:
            try:
                records = list(pool.map(self.turn, self.config.projects))
            except KeyboardInterrupt:
                self.visits.shut_down()
                raise
        self.courier.wait(DELIVERY_TIMEOUT)
        self.heartbeat()
        return all(record.state is ProjectState.OK for record in records)


def _log_result(project: Project, record: ProjectRecord) -> None:
    if record.state is ProjectState.OK:
        more = ", still catching up" if record.catching_up else ""
        log.info("%s: ok, %s so far%s", project.name, count(record.requests, "request"), more)
    else:
        wait = f" Next try after {moment(record.backoff_until)}." if record.backoff_until else ""
        log.warning("%s: %s. %s%s", project.name, record.state, record.message, wait)
