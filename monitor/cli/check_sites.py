"""The part of `check` that tries each project's site."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import click

from monitor.cli.progress import showing_progress
from monitor.config import Config, Project
from monitor.diagnosis.rulebook import Rulebook, load_rulebook
from monitor.model import Host, ProjectRecord, ProjectState
from monitor.sources.errors import SiteError
from monitor.sources.http.gate import Connections
from monitor.sources.masking import mask_pages
from monitor.sources.notes import notes_on
from monitor.store import (
    Db,
    connect,
    hosts,
    projects,
    samples,
    writing,
)
from monitor.store.tasks import StoredProject
from monitor.text import ago, count, slug
from monitor.turn.poll import poll_through
from monitor.turn.workspace import Workspace, open_gate

REQUESTS = 15
OWNER_REQUESTS = 3
HOSTS_SHOWN = 10

Line = tuple[str, str]  # "ok", "note", "FAIL" or "", and the words


def check_sites(config: Config, save_to: Path | None) -> Iterator[tuple[str, list[Line]]]:
    """Yields a title and its lines for each project, and then for the pages that were saved."""
    pages: list[tuple[str, str, str]] = []
    connections = Connections(
        on_page=lambda project, url, text: pages.append((project.name, url, text))
    )
    names: list[str] = []
    book = load_rulebook()
    # A trial poll into a throwaway database: it tests the real thing, and works beside a daemon.
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, "trial.db")
        with writing(trial), connect(trial) as db:
            for project in config.projects:
                with showing_progress(connections):
                    lines = _project(db, config, project, book, connections)
                yield project.name, lines
                stored = hosts.records(db, projects.find(db, project.site))
                names += [record.host.name or "" for record in stored]
    if save_to:
        yield "pages", [_save(pages, save_to, config, names)]


def _project(
    db: Db, config: Config, project: Project, book: Rulebook, connections: Connections
) -> list[Line]:
    budget = min(REQUESTS + OWNER_REQUESTS, project.max_requests_per_poll)
    brief = replace(project, max_requests_per_poll=budget)
    with open_gate(
        brief, connections, config.database, ProjectRecord(), config.poll_interval
    ) as gate:
        with gate.allowance(REQUESTS):
            work = poll_through(gate, db, config, book)
        found = [stored.host for stored in hosts.records(db, work.id)]
        lines = _computers(work, found) if found else []
    record = work.record
    if record.state is not ProjectState.OK:
        lines.append(("FAIL", f"{record.state}: {record.message}"))
    elif not found:
        lines.append(("note", f"{project.url} was read, but shows no host of this account."))
    else:
        tasks = sum(StoredProject(db, work.id).tally(None).values())
        lines.append(("ok", f"Read {count(tasks, 'task')} from {project.url}"))
        if pages := sum(1 for _ in samples.outdated(db, work.id, "")):
            lines.append(("ok", f"Read the stderr of {count(pages, 'failure')}."))
    return lines + [("note", note) for note in notes_on(project, record)]


def _computers(work: Workspace, found: list[Host]) -> list[Line]:
    """Says whose they are, and enough of each to tell whether they are one's own."""
    project = work.gate.project
    newest = sorted(found, key=lambda host: -(host.last_contact or 0))[:HOSTS_SHOWN]
    owners = [project.member_name, work.record.owner.name if work.record.owner else None]
    if not project.secret:
        with suppress(SiteError), work.gate.allowance(OWNER_REQUESTS):
            owners += work.site.read_owners([host.id for host in newest])
    names = " and ".join(dict.fromkeys(filter(None, owners)))
    works = "The key works. " if project.secret else ""
    lines = [("ok", f"{works}Found {count(len(found), 'host')}{f' of {names}' if names else ''}:")]
    lines += [("", _describe(host, work.now)) for host in newest]
    if len(found) > len(newest):
        lines.append(("", f"and {len(found) - len(newest):,} more"))
    if strangers := ", ".join(map(str, sorted({*project.host_ids} - {h.id for h in found}))):
        lines.append(("note", f"These host_ids were not found in the account: {strangers}."))
    if not project.secret:  # a key can open only its own account
        setting = "host_ids." if project.host_ids else f"user_id. {work.site.user_id_advice}"
        lines.append(("note", f"If these are not yours, correct {setting}"))
    return lines


def _describe(host: Host, now: float) -> str:
    contact = host.last_contact and f"last contact {ago(host.last_contact, now)}"
    facts = (host.name, host.cpu, host.gpu, contact)
    return f"{host.id}  {', '.join(fact for fact in facts if fact)}".rstrip()


def _save(
    pages: list[tuple[str, str, str]], folder: Path, config: Config, names: list[str]
) -> Line:
    masked = mask_pages([text for _, _, text in pages], config, names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number, ((project, url, _), text) in enumerate(zip(pages, masked, strict=True), 1):
            page = urlsplit(url).path.rpartition("/")[2]
            ending = (
                "json" if text.startswith("{") else "xml" if text.startswith("<?xml") else "html"
            )
            name = slug(f"{number:02}-{project}-{page}") + f".{ending}"
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        return "FAIL", f"Cannot write in {folder}: {error.strerror}."
    done = f"Saved {count(len(pages), 'page')} in {click.format_filename(folder)}"
    return (
        "ok",
        f"{done}, with keys, tokens and names masked. Look them over before you share them.",
    )
