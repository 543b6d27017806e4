"""The fleet and host dashboards: python -m grafana.build"""

from pathlib import Path

from grafana_foundation_sdk.builders import bargauge, common, dashboard, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import BigValueTextMode

from grafana import panels
from grafana.panels import Column, Scale, bars, graph, listing, number

FOLDER = Path(__file__).with_name("dashboards")
_TO_HOST = {
    "title": "Open this machine",
    "url": "/d/boinc-host?var-host=${__data.fields.Machine:percentencode}"
    "&${datasource:queryparam}&${__url_time_range}",
}


def of_projects(metric: str, *matchers: str) -> str:
    return f"boinc_monitor_{metric}{{" + ", ".join(['project=~"$project"', *matchers]) + "}"


def of_hosts(metric: str, *matchers: str) -> str:
    return of_projects(metric, 'host=~"$host"', *matchers)


def ratio(window: str) -> str:
    return "max by (project, host, host_id) ({})".format(
        of_hosts("host_error_ratio", f'window="{window}"')
    )


STATUS = f"max by (project, host, host_id, status) ({of_hosts('host_status')} == 1)"
LAST_CONTACT = of_hosts("host_last_contact_timestamp_seconds")
HOURS_LOST = f"increase({of_hosts('wasted_seconds_total')}[$__range]) / 3600"
LOST_MEANS = "Run time of the tasks seen to fail in the dashboard's time range."


def troubles() -> table.Panel:
    alerts = of_projects("alert_active", 'host=~"$host|"')
    blind = of_projects("project_state", 'state!="ok"') + " == 1"
    why_blind = f'label_replace({blind}, "cause", "$1", "state", "(.+)")'
    rows = [
        alerts,
        f'label_replace({why_blind}, "alert", "Not being watched", "", "")',
        'label_replace(absent(boinc_monitor_build_info), "alert", "BoincMonitorDown", "", "")',
    ]
    labels = {"host": "Machine", "alert": "Trouble", "cause": "Cause", "blame": "Blame"}
    labels |= {"project": "Project", "resource": "Resource"}
    return (
        listing(
            "Which machine, and why",
            "Open alerts, and whatever we cannot see. The status pages have the stderr and advice.",
            f"max by ({', '.join(labels)}) ({' or '.join(rows)})",
            labels,
        )
        .no_value("-")
        .height(6)
    )


def error_ratio(legend: str) -> timeseries.Panel:
    about = "Failures over failures and successes, of the tasks that ended in the last 24 hours."
    return graph("Error ratio", about, ratio("24h"), panels.RATIO, legend).span(12)


def outcomes() -> timeseries.Panel:
    tasks = of_hosts("host_tasks", 'window="24h"')
    about = "The tasks that ended in the last 24 hours, by state."
    return graph("Outcomes", about, f"sum by (state) ({tasks})", panels.COUNT, "{{state}}").span(12)


def failures_by(label: str, title: str, about: str) -> bargauge.Panel:
    failures = of_hosts("host_failures", 'window="7d"')
    expr = f"sum by ({label}) ({failures})"
    return bars(f"{title}, 7 days", about, expr, panels.COUNT, label).span(8)


def causes() -> bargauge.Panel:
    return failures_by("cause", "Causes", "Failures by cause. docs/causes.md explains each.")


def blame() -> bargauge.Panel:
    return failures_by("blame", "Blame", "Failures by whose fault they are.")


def start(uid: str, title: str, *, many_hosts: bool) -> dashboard.Dashboard:
    def variable(name: str, series: str, *, many: bool) -> dashboard.QueryVariable:
        chooser = (
            dashboard.QueryVariable(name)
            .label(name.capitalize())
            .datasource(panels.DATASOURCE)
            .query(f"label_values({series}, {name})")
            .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
            .sort(model.VariableSort.ALPHABETICAL_ASC)
            .multi(True)  # Grafana escapes a value for a regular expression only then
        )
        everything = model.VariableOption(True, "All", "$__all")
        return chooser.include_all(True).all_value(".*").current(everything) if many else chooser

    others = dashboard.DashboardLink("BOINC").type(model.DashboardLinkType.DASHBOARDS)
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["boinc"])
        .time("now-7d", "now")
        .refresh("5m")
        .link(others.tags(["boinc"]).keep_time(True))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(variable("project", "boinc_monitor_project_up", many=True))
        .with_variable(variable("host", of_projects("host_info"), many=many_hosts))
    )


def with_own_health(board: dashboard.Dashboard) -> dashboard.Dashboard:
    age = f"time() - {of_projects('project_last_success_timestamp_seconds')}"
    requests = f"increase({of_projects('requests_total')}[1h])"
    waiting = "sum(boinc_monitor_notifications_pending) or 0 * max(boinc_monitor_build_info)"
    board.with_row(dashboard.Row("The monitor itself"))
    for panel in (
        bars(
            "Last read",
            "Time since each project could last be read.",
            age,
            panels.POLL_AGE,
            "project",
        ).span(8),
        graph(
            "Requests an hour", "What we cost each project.", requests, panels.COUNT, "{{project}}"
        ).span(12),
        number(
            "Undelivered", "Messages that a destination has yet to take.", waiting, panels.TROUBLES
        )
        .span(4)
        .height(8),
    ):
        board.with_panel(panel)
    return board


def fleet() -> dashboard.Dashboard:
    def machines(status: str) -> str:
        return "sum(max by (host) ({}))".format(of_hosts("host_status", f'status="{status}"'))

    hosts = listing(
        "Hosts",
        "Each host id on each project. A ratio is blank where no task ended.",
        STATUS,
        {"host": "Machine", "status": "Status", "project": "Project", "host_id": "Id"},
        [
            Column("Failed, 24 h", ratio("24h"), panels.RATIO),
            Column("Failed, 7 d", ratio("7d"), panels.RATIO),
            Column(
                "Last contact",
                f"time() - max by (project, host, host_id) ({LAST_CONTACT})",
                panels.CONTACT_AGE,
            ),
        ],
    ).sort_by([common.TableSortByFieldState().display_name("Failed, 24 h").desc(True)])
    unread = f"sum(1 - {of_projects('project_up')})"
    link = [model.DynamicConfigValue("links", [_TO_HOST])]
    board = start("boinc-fleet", "BOINC fleet", many_hosts=True)
    for panel in (
        troubles().override_by_name("Machine", link),
        number(
            "Failing", "Machines that are failing tasks.", machines("failing"), panels.TROUBLES
        ).span(6),
        number(
            "Silent",
            "Machines that have stopped making contact.",
            machines("silent"),
            panels.TROUBLES,
        ).span(6),
        number(
            "Projects not watched", "Projects whose state is not ok.", unread, panels.TROUBLES
        ).span(6),
        number("Hours lost", LOST_MEANS, f"sum({HOURS_LOST})", panels.HOURS).span(6),
        hosts.override_by_name("Machine", link).height(9),
        error_ratio("{{host}} on {{project}}"),
        outcomes(),
        causes(),
        blame(),
        bars(
            "Hours lost by machine",
            LOST_MEANS,
            f"sum by (host) ({HOURS_LOST})",
            panels.HOURS,
            "host",
        ).span(8),
    ):
        board.with_panel(panel)
    return with_own_health(board)


def host() -> dashboard.Dashboard:
    details = {"project": "Project", "host_id": "Id", "os": "System", "cpu": "CPU", "gpu": "GPU"}
    details |= {"gpu_driver": "GPU driver", "client_version": "BOINC"}
    info = f"max by ({', '.join(details)}) ({of_hosts('host_info')})"
    quota_means = (
        "The lowest daily quota among its app versions. It is read only for hosts in trouble."
    )
    board = start("boinc-host", "BOINC host", many_hosts=False)
    for panel in (
        troubles().height(5),
        number(
            "Status", "On each project.", STATUS, Scale("none", "text"), "{{status}} on {{project}}"
        )
        .text_mode(BigValueTextMode.NAME)
        .span(6),
        number(
            "Failed, 24 h",
            "The error ratio on each project.",
            ratio("24h"),
            panels.RATIO,
            "{{project}}",
        ).span(6),
        number(
            "Last contact",
            "Time since it last contacted any project.",
            f"time() - max({LAST_CONTACT})",
            panels.CONTACT_AGE,
        ).span(6),
        number("Hours lost", LOST_MEANS, f"sum({HOURS_LOST})", panels.HOURS).span(6),
        error_ratio("{{project}}"),
        outcomes(),
        causes(),
        blame(),
        graph(
            "Daily quota",
            quota_means,
            of_hosts("host_daily_quota_tasks"),
            panels.QUOTA,
            "{{resource}} on {{project}}",
        ).span(8),
        listing("Machine", "As each project knows it.", info, details).height(5),
    ):
        board.with_panel(panel)
    return with_own_health(board)


def dashboards() -> dict[Path, str]:
    files = {}
    for build in (fleet, host):
        board = build().build()
        for panel_id, panel in enumerate(board.panels or [], 1):
            panel.id_val = panel_id
        # The builders fill in fields that only other kinds of variable and link have.
        for variable in board.templating.list_val or []:
            variable.auto = variable.auto_min = variable.auto_count = None
        for link in board.links or []:
            link.placement = None
        files[FOLDER / f"{build.__name__}.json"] = JSONEncoder(indent=2).encode(board) + "\n"
    return files


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text)
