"""The projects that a BOINC client's data folder is attached to."""

import os
from dataclasses import dataclass
from pathlib import Path

import click

from monitor.sites.parse.values import parse_int
from monitor.sites.parse.xml_calls import elements, field
from monitor.text import decode

USUAL_FOLDERS = (
    "/var/lib/boinc",
    "/var/lib/boinc-client",
    "~/.var/app/edu.berkeley.BOINC",
    "/var/snap/boinc/common",
    "/Library/Application Support/BOINC Data",
    "/mnt/c/ProgramData/BOINC",
    "~/BOINC",
    "~/.boinc",
    ".",
)


@dataclass(frozen=True)
class Attachment:
    url: str
    key: str
    user_id: int | None
    user_name: str


def find_folder() -> Path:
    closed = None
    for folder in (Path(name).expanduser() for name in USUAL_FOLDERS):
        try:
            if _account_files(folder):
                return folder
        except PermissionError:
            closed = closed or folder
        except OSError:
            continue
    if closed:
        return closed
    raise click.ClickException(
        "Found no BOINC data folder. Name one with --data-dir, or give a project's URL."
    )


def read_folder(folder: Path) -> list[Attachment]:
    try:
        accounts = [decode(file.read_bytes()) for file in _account_files(folder)]
    except OSError as error:
        fix = "Try sudo" if isinstance(error, PermissionError) else "Check --data-dir"
        raise click.ClickException(
            f"Cannot read {error.filename}: {error.strerror}. {fix}, or give a project's URL."
        ) from None
    states = _project_states(folder)
    found = []
    for account in accounts:
        url, key = field(account, "master_url"), field(account, "authenticator")
        state = states.get(url, "")
        if url and key:
            found.append(
                Attachment(url, key, parse_int(field(state, "userid")), field(state, "user_name"))
            )
    if len(found) < len(accounts):
        click.echo(
            f"Skipping {len(accounts) - len(found)} account_*.xml with no URL or key.", err=True
        )
    if not found:
        raise click.ClickException(
            f"No account_*.xml in {folder} names a project. Check --data-dir."
        )
    return found


def _account_files(folder: Path) -> list[Path]:
    # Path.glob would take a folder that we may not read for an empty one.
    names = sorted(os.listdir(folder))  # noqa: PTH208
    return [
        folder / name for name in names if name.startswith("account_") and name.endswith(".xml")
    ]


def _project_states(folder: Path) -> dict[str, str]:
    try:
        xml = decode((folder / "client_state.xml").read_bytes())
    except OSError:  # it adds only the user's name and id
        return {}
    return {field(project, "master_url"): project for project in elements(xml, "project")}
