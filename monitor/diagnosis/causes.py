"""Each cause's name, usual blame and advice, from causes.toml."""

import fnmatch
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from monitor.model import Blame, Cause


@dataclass(frozen=True)
class Step:
    """A piece of advice, and when it applies. An empty condition always holds."""

    text: str
    os: str = ""
    vendor: str = ""
    blame: str = ""


@dataclass(frozen=True)
class CauseInfo:
    title: str
    blame: Blame | None
    steps: tuple[Step, ...]


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "causes.toml").read_text("utf-8"))


@cache
def cause_info(cause: Cause) -> CauseInfo:
    entry = _data()[cause]
    return CauseInfo(
        title=entry["title"],
        blame=Blame(entry["blame"]) if "blame" in entry else None,
        steps=tuple(Step(s) if isinstance(s, str) else Step(**s) for s in entry["advice"]),
    )


def package_for(library: str) -> str | None:
    name = library.replace("\\", "/").rpartition("/")[2].lower()
    packages: dict[str, str] = _data()["packages"]
    return next((text for glob, text in packages.items() if fnmatch.fnmatch(name, glob)), None)
