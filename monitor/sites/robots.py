"""What a site's robots.txt allows us."""

import re

from protego import Protego

AGENT = "boinc-monitor"
_NAMES_US = re.compile(rf"^\s*user-agent\s*:\s*{AGENT}", re.IGNORECASE | re.MULTILINE)
_WITH_VERSION = re.compile(rf"({AGENT})/\S*", re.IGNORECASE)


class RobotsPolicy:
    def __init__(self, text: str, *, obey_all: bool) -> None:
        self._rules = Protego.parse(_WITH_VERSION.sub(r"\1", text))
        self.names_us = bool(_NAMES_US.search(text))
        self._binding = obey_all or self.names_us

    def allows(self, url: str) -> bool:
        return not self._binding or self._rules.can_fetch(url, AGENT)

    @property
    def crawl_delay(self) -> float:
        return self._rules.crawl_delay(AGENT) or self._rules.crawl_delay("*") or 0
