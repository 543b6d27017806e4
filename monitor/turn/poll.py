"""One poll: spends the request budget on what matters most."""

from dataclasses import replace

from monitor.config import Config, Project
from monitor.diagnosis.rulebook import Rulebook
from monitor.model import DAY, ProjectRecord, ProjectState
from monitor.model.time import clocks_agree
from monitor.sources.errors import SiteError, containing_bugs
from monitor.sources.http.gate import Connections, Gate
from monitor.sources.keys import naming_the_key
from monitor.store import (
    Db,
    clock,
    failures,
    good_logs,
    projects,
    put_off,
    retention,
    transaction,
    weights,
)
from monitor.text import duration
from monitor.turn import timers
from monitor.turn.explain import Explainer
from monitor.turn.workspace import Workspace, open_gate

LARGEST_RESERVE = 6


def poll_project(
    db: Db, config: Config, project: Project, book: Rulebook, connections: Connections
) -> ProjectRecord:
    """Returns the project's record afterwards. Raises Stopped on shutdown."""
    record = projects.record(db, projects.find(db, project.site))
    with open_gate(project, connections, config.database, record, config.poll_interval) as gate:
        return poll_through(gate, db, config, book).record


def poll_through(gate: Gate, db: Db, config: Config, book: Rulebook) -> Workspace:
    work = Workspace(db, gate)
    before = work.record
    # The record holds the pause of a refusal or a long outage. The gate knows when a refusal ends.
    if timers.backoff_left(before, work.now) and not gate.backoff.is_over:
        work.record = replace(before, last_attempt=work.now)
        work.save_record()
        return work
    explainer = Explainer(work, config, book)
    try:
        with naming_the_key(gate.project), containing_bugs():
            behind = _read(work, explainer)
        work.record = timers.after_success(work.record, work.now, catching_up=behind)
    except SiteError as error:
        explainer.diagnose()
        work.note_error(error)
    with transaction(db):
        # Without a reply, our own wrong clock may be what keeps us from the site.
        has_answered = gate.site_time or work.record.state is ProjectState.OK
        if has_answered and (outage := timers.outage_until(before, work.now)):
            projects.note_outage(db, work.id, outage)
        _prune(work, config.retention)
        message = f"{work.record.message} {_clock_notice(work)}".strip()
        # A slow poll must not leave its project stale, or its findings would go unjudged.
        ended = clock.current_time(db, gate.connections.clock())
        work.record = replace(work.record, message=message, last_attempt=ended)
        work.save_record()
    return work


def _read(work: Workspace, explainer: Explainer) -> bool:
    """Reads new failures and their evidence, then open tasks, then history. True if any is left."""
    gate, wanted = work.gate, work.gate.connections.hosts_wanted
    # Reading lists must leave enough to explain what they find.
    reserve = min(LARGEST_RESERVE, gate.remaining // 5)
    with gate.allowance(gate.remaining - reserve):
        work.store(work.choice.read_news(hosts_too=gate.project.name in wanted))
    wanted.discard(gate.project.name)
    with gate.allowance(max(2, gate.remaining // 3)):
        explainer.read_evidence()
    with gate.allowance(gate.remaining - reserve):
        work.store(work.site.read_open_tasks())
    with gate.allowance(max(2, gate.remaining // 2)):
        explainer.read_evidence()
    with gate.allowance(gate.remaining - reserve):
        work.store(work.site.read_backlog())
    with gate.allowance(gate.remaining):
        explainer.read_evidence()
        # What is left of the reserve goes to history, so that open tasks never starve it.
        work.store(work.site.read_backlog())
        explainer.read_evidence()
    explainer.diagnose()
    with work.saving():
        if not work.site.behind:
            weights.count_picked(work.db, work.id)
        return work.site.behind or bool(failures.wanted(work.db, work.id, 1))


def _prune(work: Workspace, kept_for: float) -> None:
    if abs(work.now - work.record.pruned_at) >= DAY:
        past = clock.surely_past(work.db, work.gate.connections.clock())
        # Old tasks that the first reading found are kept as long as any other.
        aged = past - kept_for > (work.record.first_poll or work.now)
        retention.prune(work.db, work.id, before=past - kept_for if aged else None, now=past)
        good_logs.prune(work.db, work.id, past)
        put_off.prune(work.db, work.id, past)
        work.record = replace(work.record, pruned_at=work.now)


def _clock_notice(work: Workspace) -> str:
    if not (ahead := work.record.site_ahead_by):
        return ""
    side = "behind" if ahead > 0 else "ahead of"
    follows_site = clocks_agree(clock.calibration(work.db).offset, ahead)
    trusted = "the site's" if follows_site else "this computer's"
    return (
        f"This computer's clock is {duration(abs(ahead))} {side} the site's. "
        f"We go by {trusted}. Check the date and time here."
    )
