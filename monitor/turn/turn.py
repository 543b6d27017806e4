"""The turn of one project or client: read, decide, deliver. `run` and `poll` share it."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from monitor.config import ClientSettings, Config, Project
from monitor.diagnosis.rulebook import Rulebook
from monitor.fleet.load import load_fleet
from monitor.fleet.views import HostView
from monitor.model import HOUR, Message, ProjectRecord, ProjectState
from monitor.model.client import LinkState
from monitor.notify import Sender
from monitor.sources.client.errors import LinkError
from monitor.sources.http.gate import Connections
from monitor.store import connect, links, marks, projects
from monitor.store.clock import current_time
from monitor.text import count, moment
from monitor.turn import runaway
from monitor.turn.decide import Decider
from monitor.turn.link import LinkReader
from monitor.turn.poll import poll_project
from monitor.turn.report import queue_report
from monitor.turn.unread import note_unread_client, note_unread_site

log = logging.getLogger(__name__)

DELIVERY_TIMEOUT = 120
SWEEP_EVERY = HOUR


class _Poll(NamedTuple):
    record: ProjectRecord
    requests_left: int
    changed_state: bool  # or is still not read in full, which concerns all of its hosts


def log_alert(message: Message) -> None:
    log.warning("%s\n%s", message.title, message.body)


@dataclass
class Turns:
    config: Config
    book: Rulebook
    connections: Connections = field(default_factory=Connections)
    sender: Sender = field(default_factory=Sender)
    on_alert: Callable[[Message], None] = log_alert
    readers: dict[ClientSettings, LinkReader] = field(default_factory=dict)
    _swept_at: dict[Project | ClientSettings, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._decider = Decider(self.config, self.connections)

    def turn(self, project: Project) -> ProjectRecord:
        poll = self._poll(project)
        is_sweep = self._is_sweep_due(project) or poll.changed_state
        with connect(self.config.database) as db:
            marked = marks.take(db, projects.find(db, project.site))
        if is_sweep or marked:
            # If judging fails, the marks are gone, so the next turn must be a sweep.
            last = self._swept_at.pop(project, 0)

            def is_due(host: HostView) -> bool:
                return host.project.settings is project and (is_sweep or host.id in marked)

            self._announce(self._decider.after_polls(is_due, {project: poll.requests_left}))
            self._swept_at[project] = self._now() if is_sweep else last
        self.deliver()
        return poll.record

    def client_turn(self, client: ClientSettings) -> None:
        self._read_client(client)
        if self.readers[client].has_news or self._is_sweep_due(client):
            self._swept_at.pop(client, None)
            sees_all = not self._decider.in_mid_poll
            self._announce(self._decider.after_reading(client))
            if sees_all:
                self._swept_at[client] = self._now()
        self.deliver()

    def once(self) -> bool:
        """Reads all sites and clients side by side. Returns False if a site could not be read."""
        config = self.config
        with ThreadPoolExecutor(len(config.projects) + len(config.clients)) as pool:
            try:
                reading = pool.map(self._read_client, config.clients)
                polls = dict(
                    zip(config.projects, pool.map(self._poll, config.projects), strict=True)
                )
                reached = [client for client, ok in zip(config.clients, reading, strict=True) if ok]
            except KeyboardInterrupt:
                self.connections.shut_down()
                raise
        for client in reached:
            self._announce(self._decider.after_reading(client))
        requests_left = {project: poll.requests_left for project, poll in polls.items()}
        self._announce(self._decider.after_polls(lambda host: True, requests_left))
        self.deliver()
        self.sender.wait(DELIVERY_TIMEOUT)
        self.heartbeat()
        states = [poll.record.state for poll in polls.values()]
        return bool(polls or reached) and all(state is ProjectState.OK for state in states)

    def resume(self, name: str) -> str:
        """Returns a sentence that says what it did."""
        with connect(self.config.database) as db:
            fleet = load_fleet(db, self.config, self.connections.clock())
            if (machine := fleet.machine_named(name)) is None:
                return f"No machine is called {name}."
            try:
                return runaway.resume(db, self.config, machine, fleet.now)
            except LinkError as error:
                return str(error)

    def deliver(self) -> None:
        """Sends what is queued, and the regular report if that is due."""
        config, clock = self.config, self.connections.clock()
        with connect(config.database) as db:
            if report := queue_report(db, config, clock):
                self.on_alert(report)
        self.sender.dispatch(config.database, config.alerts.notify)

    def heartbeat(self) -> None:
        self.sender.heartbeat(self.config.alerts.heartbeat_url)

    def _poll(self, project: Project) -> _Poll:
        with self._decider.polling(project), connect(self.config.database) as db:
            before = projects.record(db, projects.find(db, project.site))
            record = poll_project(db, self.config, project, self.book, self.connections)
            note_unread_site(db, project, before, record)
        _log_result(project, record)
        left = project.max_requests_per_poll - (record.requests - before.requests)
        is_steady = record.state is before.state is ProjectState.OK and not before.catching_up
        return _Poll(record, left, changed_state=not is_steady or record.catching_up)

    def _is_sweep_due(self, source: Project | ClientSettings) -> bool:
        """A machine that returns nothing changes nothing, so all are judged now and then."""
        return not 0 <= self._now() - self._swept_at.get(source, 0) < SWEEP_EVERY

    def _now(self) -> float:
        with connect(self.config.database) as db:
            return current_time(db, self.connections.clock())

    def _read_client(self, client: ClientSettings) -> bool:
        reader = self.readers.setdefault(client, LinkReader(client, self.connections))
        with connect(self.config.database) as db:
            before = links.get(db, client.address)
            link = reader.read(db, self.config, self.book)
            note_unread_client(db, self.config, before, link)
        return link.state is LinkState.OK

    def _announce(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.on_alert(message)


def _log_result(project: Project, record: ProjectRecord) -> None:
    if record.state is ProjectState.OK:
        more = ", still catching up" if record.catching_up else ""
        log.info("%s: ok, %s so far%s", project.name, count(record.requests, "request"), more)
    else:
        wait = f" Next try after {moment(record.backoff_until)}." if record.backoff_until else ""
        log.warning("%s: %s. %s%s", project.name, record.state, record.message, wait)
