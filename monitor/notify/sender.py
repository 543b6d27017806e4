"""Delivers the outbox. Each destination has a thread, so a stalled one holds up no other."""

import hashlib
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from monitor.model import MINUTE, Message
from monitor.notify.sending import Receiver, SendFailure, in_brief
from monitor.notify.services import label
from monitor.sources.errors import SiteError
from monitor.sources.http.transport import Transport
from monitor.store import Db, StoreError, connect, outbox, transaction

log = logging.getLogger(__name__)

FIRST_PAUSE = MINUTE
HEARTBEAT_TIMEOUT = 10


class Sender:
    def __init__(self) -> None:
        self.longest_pause: float = 30 * MINUTE  # between two tries of a destination that fails
        self._lock = threading.Lock()
        self._destinations: dict[str, _Worker] = {}

    def dispatch(self, database: Path, urls: Sequence[str]) -> None:
        """Starts sending what is in the outbox. With nothing there, it only reads."""
        destinations = self._use(database, urls)
        labels = {each.id: each.name for each in destinations}
        with connect(database) as db:
            if outbox.is_empty(db) and outbox.labels(db) == labels:
                return
            with transaction(db):
                outbox.set_destinations(db, labels)
                outbox.drop_delivered(db)
            newest = {each: outbox.newest_undelivered(db, each.id) for each in destinations}
        for destination, id_ in newest.items():
            if id_ is not None:
                destination.wake(id_)
        self.retry()

    def announce(self, database: Path, urls: Sequence[str], message: Message) -> None:
        """Sends a message that is kept only in memory, for when the database may not work."""
        for destination in self._use(database, urls):
            destination.unstored.append(message)
            destination.wake(message)
        self.retry()

    def retry(self) -> None:
        """Starts on each destination that has work, unless it has failed too recently."""
        with self._lock:
            for destination in self._destinations.values():
                destination.start(self.longest_pause)

    def heartbeat(self, url: str | None) -> None:
        """Pings a dead man's switch. While no destination works, its silence warns the owner."""
        if not url:
            return
        if self._destinations and all(each.failures for each in self._destinations.values()):
            log.warning("No destination takes our messages, so the heartbeat is held back.")
            return
        try:
            with closing(Transport(HEARTBEAT_TIMEOUT)) as transport:
                if (status := transport.follow(url).status) >= 300:
                    log.warning("The heartbeat URL was not reached. It answered HTTP %s.", status)
        except SiteError as error:
            log.warning("The heartbeat URL was not reached. %s", error)

    @property
    def has_announced(self) -> bool:
        """Whether a destination, if there is any, has had all that `announce` was given."""
        return not self._destinations or any(
            not each.unstored for each in self._destinations.values()
        )

    def wait(self, timeout: float) -> bool:
        """False if a delivery is still under way."""
        deadline = time.monotonic() + timeout
        return all(
            destination.idle.wait(max(0, deadline - time.monotonic()))
            for destination in self._destinations.values()
        )

    def _use(self, database: Path, urls: Sequence[str]) -> list["_Worker"]:
        with self._lock:
            before = self._destinations
            self._destinations = {url: before.get(url) or _Worker(database, url) for url in urls}
            for number, url in enumerate(urls, 1):
                self._destinations[url].name = label(url, number)
            return list(self._destinations.values())


class _Worker:
    def __init__(self, database: Path, url: str) -> None:
        self.id = hashlib.sha256(url.encode()).hexdigest()[:16]
        self.name = ""
        self.unstored: deque[Message] = deque(maxlen=2)  # the latest trouble, and its end
        self.failures = 0  # in a row
        self.idle = threading.Event()
        self.idle.set()
        self._database, self._receiver = database, Receiver(url)
        self._lock = threading.Lock()
        self._has_work = False
        self._newest: int | Message | None = None
        self._has_new_message = False
        self._failed_at = 0.0
        # A message must not go again, even if the disk is too full to note its delivery.
        self._last_sent: tuple[int, Message] | None = None

    def wake(self, newest: int | Message) -> None:
        """Notes that there is work. A new message is tried at once, even during a pause."""
        with self._lock:
            self._has_new_message |= newest != self._newest
            self._has_work, self._newest = True, newest

    def start(self, longest_pause: float) -> None:
        with self._lock:
            pause = min(longest_pause, FIRST_PAUSE * 2 ** min(self.failures - 1, 20))
            is_pausing = self.failures and time.monotonic() < self._failed_at + pause
            if self._has_work and self.idle.is_set() and (self._has_new_message or not is_pausing):
                threading.Thread(target=self._work, name=self.name, daemon=True).start()
                self.idle.clear()

    def _work(self) -> None:
        is_done = True
        while self._should_continue(is_done):
            is_done = False
            try:
                is_done = self._send_unstored() and self._send_stored()
            except StoreError as error:
                log.error("%s", error)
            except Exception:
                log.exception("Could not deliver the messages for %s", self.name)

    def _should_continue(self, is_done: bool) -> bool:
        """Whether to go round again, since more may have been queued while we were sending."""
        with self._lock:
            if self._has_new_message or (is_done and self._has_work):
                self._has_work = self._has_new_message = False
                return True
            self._has_work |= not is_done
            self.failures = 0 if is_done else self.failures + 1
            self._failed_at = time.monotonic()
            self.idle.set()
            return False

    def _send_unstored(self) -> bool:
        for message in list(self.unstored):
            failure = self._send(message)
            if failure and not failure.is_refusal:
                with suppress(StoreError), connect(self._database) as db:
                    outbox.set_error(db, self.id, failure.reason)
                return False
            if self.unstored[0] is message:
                self.unstored.popleft()
        return True

    def _send_stored(self) -> bool:
        """Returns False if a message is left.

        Some services answer 400 to a wrong token too. So a refused message is given up only once
        a later one has got through, which shows that the destination works.
        """
        refused: list[int] = []
        with connect(self._database) as db:
            for id_, message in outbox.undelivered(db, self.id):
                failure = None if (id_, message) == self._last_sent else self._send(message)
                if not failure:
                    self._last_sent = id_, message
                    self._note_delivery(db, id_, refused)
                    refused = []
                    continue
                outbox.set_error(db, self.id, failure.reason)
                if not failure.is_refusal:
                    return False
                refused.append(id_)
        return not refused

    def _note_delivery(self, db: Db, delivered: int, given_up: list[int]) -> None:
        with transaction(db):
            for id_ in (*given_up, delivered):
                outbox.mark_delivered(db, id_, self.id)
            outbox.set_error(db, self.id, None)
            outbox.drop_delivered(db)
        if given_up:
            log.warning("%s takes other messages, so what it refused is given up.", self.name)

    def _send(self, message: Message) -> SendFailure | None:
        failure = self._receiver.send(message)
        if failure and failure.is_refusal:
            log.warning(
                '%s refused "%s": %s. Trying it in brief.', self.name, message.title, failure
            )
            failure = self._receiver.send(in_brief(message))
        if failure:
            log.warning("Could not notify %s: %s. It will be tried again.", self.name, failure)
        return failure
