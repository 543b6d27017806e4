"""A simulated client's XML, in the real one's shape: a tag a line, and little of it escaped."""

import math
from collections.abc import Iterator
from dataclasses import replace

from monitor.demo.world import USER_ID, App, Result
from monitor.model import HOUR
from monitor.text import slug
from tests.simulators.client_work import (
    DOWNLOADING,
    RUNNABLE,
    TASK_SECONDS,
    UPLOADING,
    Attached,
    ClientWork,
    Work,
    needs_gpu,
)

_FLOPS = 1e9


def fields(**values: object) -> str:
    """True gives a flag; False and None give nothing."""
    lines = []
    for name, value in values.items():
        if value is True:
            lines.append(f"    <{name}/>\n")
        elif value is not False and value is not None:
            text = f"{value:f}" if isinstance(value, float) else value
            lines.append(f"    <{name}>{text}</{name}>\n")
    return "".join(lines)


def element(tag: str, *inner: str, **values: object) -> str:
    return f"<{tag}>\n{fields(**values)}{''.join(inner)}</{tag}>\n"


def cc_status(client: ClientWork) -> str:
    reasons = {f"{what}_suspend_reason": code for what, code in client.suspensions.items()}
    return element("cc_status", network_status=2, task_mode=2, gpu_mode=2, **reasons)


def project_status(client: ClientWork) -> str:
    return element("projects", *(_project(client, project) for project in client.projects))


def state(client: ClientWork) -> str:
    times = element(
        "time_stats",
        client_start_time=client.started + client.clock_error,
        now=client.clock() + client.clock_error,
    )
    major, minor, release = client.project.host.client.split(".")
    version = fields(
        core_client_major_version=major,
        core_client_minor_version=minor,
        core_client_release=release,
    )
    projects = (part for project in client.projects for part in _with_work(client, project))
    return element("client_state", _host_info(client), times, *projects, version)


def _host_info(client: ClientWork) -> str:
    host = client.project.host
    present = host.gpu and not client.gpu_missing
    gpu = element("coproc_cuda", count=host.gpu_count, name=host.gpu) if present else ""
    return element(
        "host_info",
        element("coprocs", gpu),
        domain_name=host.name,
        host_cpid=host.cpid[::-1],  # not the one that sites show
        p_model=f"{host.cpu} [Family 25 Model 33 Stepping 0]",
        os_name=host.os,
        os_version="",
        p_ncpus=12,
    )


def _project(client: ClientWork, project: Attached) -> str:
    return element(
        "project",
        element("rsc_backoff_time", name="CPU", value=0.0),
        master_url=project.url,
        project_name=project.name,
        userid=USER_ID,
        hostid=project.host.id,
        host_create_time=float(project.host.created),
        min_rpc_time=float(project.next_contact),
        last_rpc_time=project.host.last_contact + client.clock_error,
        suspended_via_gui=project.suspended,
        dont_request_more_work=project.no_new_work,
    )


def _with_work(client: ClientWork, project: Attached) -> Iterator[str]:
    yield _project(client, project)
    apps = dict.fromkeys(result.app for result in project.results())
    for name in dict.fromkeys(app.name for app in apps):
        yield element("app", name=slug(name), user_friendly_name=name, non_cpu_intensive=0)
    for app in apps:
        yield element(
            "app_version",
            element("coproc", type="NVIDIA", count=1.0) if needs_gpu(app) else "",
            app_name=slug(app.name),
            version_num=_version_number(app),
            platform=app.platform,
            plan_class=app.plan_class or None,
            flops=_FLOPS,
        )
    held = project.held()
    for result, _ in held:
        yield element(
            "workunit",
            element("command_line", "--in <input> --out a&b\n"),
            element("file_ref", file_name=f"in_{result.workunit}", open_name="input"),
            name=f"wu_{result.workunit}",
            app_name=slug(result.app.name),
            version_num=_version_number(result.app),
            rsc_fpops_est=_FLOPS * TASK_SECONDS,
            rsc_fpops_bound=_FLOPS * TASK_SECONDS * 20,
            rsc_memory_bound=5e8,
            rsc_disk_bound=1e8,
        )
    for result, work in held:
        yield _result(client, project, result, work)


def _version_number(app: App) -> int:
    return round(float(app.version) * 100)


def _result(client: ClientWork, project: Attached, result: Result, work: Work) -> str:
    ready = work.is_ready
    device = "" if work.device is None else f" (device {work.device})"
    return element(
        "result",
        _active_task(client, work, client.is_running(project, result, work)) * work.started,
        fields(resources=f"1 CPU + 1 NVIDIA GPU{device}" if needs_gpu(result.app) else None),
        name=result.name,
        wu_name=f"wu_{result.workunit}",
        platform=result.app.platform,
        version_num=_version_number(result.app),
        plan_class=result.app.plan_class,
        project_url=project.url,
        final_cpu_time=float(work.cpu if work.code != RUNNABLE else 0),
        final_elapsed_time=float(work.elapsed if work.code != RUNNABLE else 0),
        exit_status=work.exit_status,
        state=work.code,
        report_deadline=float(result.deadline),
        received_time=result.sent + client.clock_error,
        ready_to_report=ready,
        completed_time=ready and work.completed + client.clock_error,
        suspended_via_gui=work.suspended,
        project_suspended_via_gui=project.suspended,
        coproc_missing=client.lacks_gpu and needs_gpu(result.app),
        estimated_cpu_time_remaining=float(max(0, TASK_SECONDS - work.cpu)),
        **work.flags,
    )


def _active_task(client: ClientWork, work: Work, running: bool) -> str:
    fraction = min(work.cpu / TASK_SECONDS, 0.99)
    if not work.tells_progress:
        fraction = 1 - math.exp(-work.elapsed / TASK_SECONDS) if work.elapsed > 60 else 0
    return element(
        "active_task",
        active_task_state=1 if running and not client.suspensions["task"] else 9,
        scheduler_state=2 if running or client.suspensions["task"] else 1,
        fraction_done=float(fraction),
        current_cpu_time=float(work.cpu),
        elapsed_time=float(work.elapsed),
    )


def old_results(client: ClientWork) -> str:
    """It also has the tasks that were ended in the `World` itself."""
    reported = [(p, r) for p in client.projects for r in p.results() if r.received]
    since = max([client.started, *(result.received - HOUR for _, result in reported)])
    entries = (_old_result(client, p, result) for p, result in reported if result.received >= since)
    dropped = (
        _old_result(client, p, replace(p.world.results[id_], received=int(at)), dropped=True)
        for p in client.projects
        for id_, at in p.dropped.items()
        if at >= since and id_ in p.world.results
    )
    return element("old_results", *entries, *dropped)


def _old_result(
    client: ClientWork, project: Attached, result: Result, *, dropped: bool = False
) -> str:
    work = project.work.get(result.id) or Work()
    return element(
        "old_result",
        project_url=project.url,
        result_name=result.name,
        app_name=slug(result.app.name),
        exit_status=result.exit_status,
        elapsed_time=float(result.elapsed),
        cpu_time=float(work.cpu or result.elapsed),
        completed_time=0.0 if dropped else (work.completed or result.received) + client.clock_error,
        create_time=result.received + client.clock_error,
    )


def file_transfers(client: ClientWork) -> str:
    entries = (
        element(
            "file_transfer",
            element(
                "persistent_file_xfer",
                num_retries=1,
                first_request_time=work.completed + client.clock_error,
                is_upload=int(work.code == UPLOADING),
            ),
            project_url=project.url,
            project_name=project.name,
            name=f"{result.name}_0" if work.code == UPLOADING else f"in_{result.workunit}",
            status=1,
        )
        for project in client.projects
        for result, work in project.held()
        if work.code in (UPLOADING, DOWNLOADING)
    )
    return element("file_transfers", *entries)


def messages(client: ClientWork, after: int) -> str:
    entries = (
        element(
            "msg",
            project=project,
            pri=1,
            seqno=number,
            body=f"<![CDATA[\n{text}\n]]>",
            time=int(at + client.clock_error),
        )
        for number, (project, text, at) in enumerate(client.log[after:], after + 1)
    )
    return element("msgs", *entries)


def state_file(client: ClientWork) -> str:
    results = (
        element("result", _stderr_out(work), name=result.name, state=work.code)
        for project in client.projects
        for result, work in project.held()
    )
    return element("client_state", *results)


def _stderr_out(work: Work) -> str:
    escaped = "".join(chr(b) if b < 128 else f"&#{b};" for b in work.stderr.encode())
    text = f"<message>\n{work.message}</message>\n" if work.message else ""
    text += f"<stderr_txt>\n{escaped}\n</stderr_txt>\n" if escaped else ""
    return f"<stderr_out>\n<![CDATA[\n{text}]]>\n</stderr_out>\n" if text else ""
