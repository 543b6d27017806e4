"""Notes the times in which work may have come and gone unseen, so that it is not missed as lost."""

from monitor.config import Config, Project
from monitor.model import DAY, HOUR, Period, ProjectRecord
from monitor.model.links import Link
from monitor.store import Db, output, projects

SITES_KEEP_TASKS = DAY  # at the least
LONGEST_SITE_GAP = 36 * HOUR
LONGEST_CLIENT_GAP = 2 * HOUR  # a client forgets a task an hour after it has reported it


def note_unread_site(db: Db, project: Project, before: ProjectRecord, after: ProjectRecord) -> None:
    then, now = before.last_success, after.last_success
    if then and now and now - then > LONGEST_SITE_GAP:
        purged = Period(then, now - SITES_KEEP_TASKS)
        output.note_unread(db, projects.find(db, project.site), purged)


def note_unread_client(db: Db, config: Config, before: Link, after: Link) -> None:
    then, now = before.last_attempt, after.last_attempt
    if then and now and (before.is_broken or now - then > LONGEST_CLIENT_GAP):
        for site in {host.site for host in after.hosts} - {p.site for p in config.projects}:
            output.note_unread(db, projects.find(db, site), Period(then, now))
