"""Finding the account's hosts, and keeping their details fresh."""

import logging
from collections.abc import Iterator

from monitor.model import HOUR, Findings, Host
from monitor.sources.errors import Missing, Unreadable
from monitor.sources.lists.pages import HostList, Pages

log = logging.getLogger(__name__)

HOSTS_EVERY = 4 * HOUR


class RosterReader:
    def __init__(self, site: Pages) -> None:
        self._site, self._roster = site, site.progress.roster
        self._fresh: set[object] = set()  # what this poll has read: "list", or hosts' ids

    @property
    def shows_contacts(self) -> bool:
        """Whether one page tells which hosts have been in contact."""
        return not self._site.project.host_ids

    def read(self, *, now: bool = False, contacts: bool = False) -> Iterator[Findings]:
        """Reads what is due: everything if `now`, and last contacts if `contacts`."""
        roster = self._roster

        def due(part: object, read_at: float) -> bool:
            return part not in self._fresh and (
                now or not 0 <= self._site.now() - read_at < HOSTS_EVERY
            )

        if self._site.project.host_ids and not self._site.project.secret:
            for host_id in self._site.project.host_ids:
                if due(host_id, roster.host_read_at.get(host_id, 0)):
                    yield self._read_host(host_id)
        elif roster.list_page or due("list", roster.list_read_at):
            yield from self._read_list()
        elif contacts and self.shows_contacts and "list" not in self._fresh:
            yield Findings(hosts=self._site.host_list(0).hosts)

    def _read_host(self, host_id: int) -> Findings:
        try:
            host = self._site.read_host(host_id)
        except Missing:
            raise Unreadable(f"The site has no computer {host_id}. Correct host_ids.") from None
        self._roster.host_read_at[host_id] = self._site.now()
        self._fresh.add(host_id)
        return Findings(hosts=[host], hosts_gone=self._others(list(self._site.project.host_ids)))

    def _read_list(self) -> Iterator[Findings]:
        roster = self._roster
        while "list" not in self._fresh:
            is_first = not (roster.list_read_at or roster.list_page)
            page = self._list_page()
            roster.user_id = page.owner.id or roster.user_id
            roster.listed += [host.id for host in page.hosts]
            gone: list[int] = []
            unlisted: list[int] = []
            if page.has_next:
                roster.list_page += 1
            else:
                if page.may_lack_hosts:
                    unlisted = self._others(roster.listed)
                else:
                    gone = self._gone()
                roster.list_page, roster.listed, roster.list_read_at = 0, [], self._site.now()
                self._fresh.add("list")
            owner = page.owner if is_first else None
            yield Findings(hosts=self._wanted(page.hosts), hosts_gone=gone, owner=owner)
            if unlisted:
                # Their tasks now stand for their contacts, so that a stop is still noticed.
                yield Findings(hosts=self._wanted([Host(id_) for id_ in unlisted]))

    def _gone(self) -> list[int]:
        """A host can slip between two pages of a list, so there it must be missed twice."""
        roster = self._roster
        before, roster.unlisted = roster.unlisted, self._others(roster.listed)
        return [id_ for id_ in roster.unlisted if id_ in before or not roster.list_page]

    def _list_page(self) -> HostList:
        try:
            return self._site.host_list(self._roster.list_page)
        except Unreadable as error:
            if not (self._site.project.secret and self._roster.list_read_at):
                raise
            # We know the account already, so the tasks can be read without the hosts' details.
            log.warning("%s: host details were not read. %s", self._site.project.name, error)
            return HostList([], has_next=False, may_lack_hosts=True)

    def _wanted(self, hosts: list[Host]) -> list[Host]:
        only = self._site.project.host_ids
        return [host for host in hosts if not only or host.id in only]

    def _others(self, host_ids: list[int]) -> list[int]:
        wanted = set(host_ids).intersection(self._site.project.host_ids or host_ids)
        return sorted(self._site.stored.last_contacts().keys() - wanted)
