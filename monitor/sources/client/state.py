"""The reply to `get_state`: each project, followed by its apps, work units and tasks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from monitor.model import Build, Resource
from monitor.model.client import ClientProject, ClientReading, ClientTask, EventLog
from monitor.model.time import plausible_date
from monitor.sources.client import errors
from monitor.sources.client.computer import client_version, parse_computer, resource_of
from monitor.sources.client.queue import WorkQueue
from monitor.sources.client.records import Record, plain
from monitor.sources.client.suspensions import parse_suspension
from monitor.sources.client.tasks import ClientClock, Program, parse_task

T = TypeVar("T")

TAGS = ("host_info", "time_stats", "project", "app", "app_version", "workunit", "result")

_CLOCKS_AGREE = 30  # in seconds, since a reading itself takes a few


@dataclass
class Catalog:
    """One project's apps, app versions and work units, which its tasks refer to by name."""

    url: str = ""
    sleeps: bool = False
    apps: dict[bytes, Record] = field(default_factory=dict)
    versions: dict[bytes, dict[tuple[bytes, ...], Program]] = field(default_factory=dict)
    workunits: dict[bytes, tuple[bytes, float, Resource, float]] = field(default_factory=dict)

    def add_version(self, version: Record) -> None:
        name = version.raw("app_name")
        app = self.apps.get(name, Record("app", b""))
        number = version.integer("version_num")
        build = Build(
            app=app.text("user_friendly_name") or version.text("app_name") or None,
            app_version=f"{number // 100}.{number % 100:02}",
            plan_class=version.text("plan_class") or None,
            platform=version.text("platform") or None,
        )
        sleeps = self.sleeps or app.flag("non_cpu_intensive")
        usage = version.number("count") or version.number("avg_ncpus") or 1
        program = Program(build, resource_of(version), version.number("flops"), sleeps, usage)
        self.versions.setdefault(name, {})[_version_key(version)] = program

    def add_workunit(self, record: Record) -> None:
        app, fpops = record.raw("app_name"), record.number("rsc_fpops_est")
        self.workunits[record.raw("name")] = app, fpops, resource_of(record), record.number("flops")

    def program_of_task(self, result: Record) -> Program:
        unknown = (b"", 0, Resource.UNKNOWN, 0)
        app, fpops, resource, flops = self.workunits.get(result.raw("wu_name"), unknown)
        program = self.versions.get(app, {}).get(_version_key(result)) or self.program_of_app(app)
        if flops:  # Docker work names its own GPU and speed, in place of its app version's.
            program = program._replace(resource=resource, flops=flops)
        return program._replace(fpops=fpops)

    def program_of_app(self, app: bytes) -> Program:
        """Returns what all versions of the app have in common."""
        versions = self.versions.get(app, {})
        if not versions:
            return Program(Build(plain(app) or None, None, None, None), Resource.UNKNOWN)
        columns = zip(*(program.build for program in versions.values()), strict=True)
        resource = _common(program.resource for program in versions.values())
        return Program(Build(*map(_common, columns)), resource or Resource.UNKNOWN)


def _version_key(record: Record) -> tuple[bytes, ...]:
    return record.raw("version_num"), record.raw("plan_class"), record.raw("platform")


def _common(values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def parse_state(
    state: Iterable[Record], status: Record, now: float
) -> tuple[ClientReading, dict[str, Catalog]]:
    """`status` is the reply to `get_cc_status`. The catalogs are by master URL."""
    clock, queue, catalog = ClientClock(now, 0), WorkQueue(status), Catalog()
    catalogs: dict[str, Catalog] = {}
    projects: list[ClientProject] = []
    tasks: list[ClientTask] = []
    times = rest = Record("", b"")
    has_host_info = False
    for record in state:
        match record.tag:
            case "host_info":
                queue.computer, has_host_info = parse_computer(record), True
            case "time_stats":
                times, error = record, (record.integer("now") or int(now)) - int(now)
                clock = ClientClock(now, error if abs(error) > _CLOCKS_AGREE else 0)
            case "project":
                projects.append(project := _project(record, clock))
                catalog = Catalog(project.url, record.flag("non_cpu_intensive"))
                catalogs[project.url] = catalog
            case "app":
                catalog.apps[record.raw("name")] = record
            case "app_version":
                catalog.add_version(record)
            case "workunit":
                catalog.add_workunit(record)
            case "result":
                program = catalog.program_of_task(record)
                phase = queue.add(record, catalog.url, program)
                if task := parse_task(record, catalog.url, program, phase, clock):
                    tasks.append(task)
            case _:
                rest = record
    if not has_host_info or b"\n</client_state>" not in rest.body:
        raise errors.unreadable("lacks the client's state")
    if any(b"<%b>\n" % tag.encode() in rest.body for tag in TAGS):
        raise errors.unreadable("has an entry that does not end")
    reading = ClientReading(
        at=now,
        clock_error=clock.error,
        computer=replace(queue.computer, client_version=client_version(rest)),
        projects=tuple(projects),
        groups=tuple(queue.groups.values()),
        tasks=tuple(tasks),
        late=tuple(queue.late(times, now)),
        computing_suspended=parse_suspension(status, "task"),
        gpu_suspended=parse_suspension(status, "gpu"),
        network_suspended=parse_suspension(status, "network"),
        log=EventLog(times.number("client_start_time")),
    )
    return reading, catalogs


def _project(record: Record, clock: ClientClock) -> ClientProject:
    return ClientProject(
        url=record.text("master_url"),
        name=record.text("project_name") or record.text("master_url"),
        host_id=record.integer("hostid") or None,
        no_new_work=record.flag("dont_request_more_work"),
        suspended=record.flag("suspended_via_gui"),
        last_contact=clock.ours(record.number("last_rpc_time")),
        next_contact=plausible_date(record.integer("min_rpc_time") - clock.error),
        host_created=plausible_date(record.integer("host_create_time")),
    )
