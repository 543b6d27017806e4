"""What alerts say. Each message fits a phone's screen."""

from collections.abc import Sequence

from monitor.health.fleet import Fleet, HostView, ProjectView
from monitor.model import Diagnosis, HostStatus, Message, Resource, Silence, Tone, Trouble
from monitor.text import count, duration, moment, one_line

STEPS = 2


def overview(fleet: Fleet) -> str:
    """The state of everything in one line, which is never all well while we are blind."""
    names = {status: {h.name for h in fleet.hosts if h.status is status} for status in HostStatus}
    parts = [
        f"{count(len(names[status]), 'machine')} {status}"
        for status in (HostStatus.FAILING, HostStatus.SILENT)
        if names[status]
    ]
    if blind := [project for project in fleet.projects if not project.is_ok]:
        parts.append(f"{count(len(blind), 'project')} not being watched")
    elif names[HostStatus.UNKNOWN]:
        parts.append(f"{count(len(names[HostStatus.UNKNOWN]), 'machine')} not judged yet")
    healthy = len(names[HostStatus.HEALTHY])
    return ", ".join(parts) or (
        f"{count(healthy, 'machine')} healthy" if healthy else "No active hosts"
    )


def undelivered(error: str, pending: int) -> str:
    return (
        f"{count(pending, 'message')} waiting: {error}. Test it with boinc-monitor check --notify."
    )


def work(trouble: Trouble) -> str:
    """Such as "Separation (NVIDIA GPU)"."""
    apps = ", ".join(one_line(app, 60) for app in trouble.apps[:3]) or "tasks"
    return apps if trouble.resource is Resource.UNKNOWN else f"{apps} ({trouble.resource.label})"


def toll(troubles: Sequence[Trouble]) -> str:
    hours = sum(trouble.lost_seconds for trouble in troubles) / 3600
    lost = "under 0.1 hours" if hours < 0.05 else f"{hours:,.1f} hours"
    failed = count(sum(trouble.failures for trouble in troubles), "task")
    return f"Since {moment(min(t.since for t in troubles))}: {failed} failed, {lost} lost."


def quiet_for(silence: Silence, now: float) -> str:
    text = f"No contact for {duration(now - silence.since)}, since {moment(silence.since)}."
    if silence.usual_gap:
        text += f" Its usual longest pause is {duration(silence.usual_gap)}."
    if silence.next_deadline and silence.next_deadline > now:
        tasks = count(silence.tasks_at_risk, "task")
        text += f" It holds {tasks}; the next deadline is {moment(silence.next_deadline)}."
    return text


SILENCE_ADVICE = "Check that it is on and online, and that BOINC is running and not suspended."
IDLE_GPU_ADVICE = (
    "Check that the client's event log still finds the GPU. The project may also have no GPU work."
)


def idle_gpu(host: HostView, resource: Resource) -> str:
    last = host.record.assessment.activity[resource].last_report
    return f"No {resource.label} task has come back since {moment(last)}, while other work goes on."


def failing(found: Sequence[tuple[HostView, Trouble]]) -> Message:
    """Of one machine and cause, on one project or several."""
    host, worst = found[0]
    diagnosis = worst.diagnosis
    finding = diagnosis.finding
    lines = list(dict.fromkeys(f"{h.project.name}: {work(trouble)}" for h, trouble in found))
    lines += [toll([trouble for _, trouble in found]), f"Cause: {finding.summary}"]
    if finding.evidence:
        lines.append(f"stderr: {one_line(finding.evidence[0].text, 160)}")
    if gpu := named_gpu(finding.gpu, finding.device):
        lines.append(f"GPU: {gpu}")
    if whose := fault(diagnosis):
        lines.append(f"Fault: {whose}")
    lines += [f"Try: {step}" for step in diagnosis.advice[:STEPS]]
    lines += filter(None, [host.project.task_url(worst.task_id)])
    if worst.is_bad_batch:
        title = f"{host.project.name} has a failing batch: {diagnosis.title}"
        return Message(title, "\n".join([f"Seen on {_names(found)}.", *lines]), Tone.INFO)
    return Message(f"{host.name} is failing: {diagnosis.title}", "\n".join(lines), Tone.FAILURE)


def fault(diagnosis: Diagnosis) -> str:
    return f"{diagnosis.blame.label}. {diagnosis.blame_reason}".strip() if diagnosis.blame else ""


def named_gpu(name: str | None, device: int | None) -> str:
    return ", ".join(filter(None, (name, None if device is None else f"device {device}")))


def _names(found: Sequence[tuple[HostView, Trouble]]) -> str:
    return ", ".join(dict.fromkeys(host.name for host, _ in found))


def silent(hosts: Sequence[HostView], silence: Silence, now: float) -> Message:
    projects = ", ".join(dict.fromkeys(host.project.name for host in hosts))
    body = f"{projects}: {quiet_for(silence, now)}\nTry: {SILENCE_ADVICE}"
    return Message(f"{hosts[0].name} is silent", body, Tone.WARNING)


def silent_gpu(host: HostView, resource: Resource) -> Message:
    body = f"{host.project.name}: {idle_gpu(host, resource)}\nTry: {IDLE_GPU_ADVICE}"
    return Message(f"The {resource.label} of {host.name} is silent", body, Tone.INFO)


def unreadable(project: ProjectView) -> Message:
    success = project.record.last_success
    since = f"since {moment(success)}" if success else "yet"
    body = f"{project.message}\nIts hosts have not been watched {since} ({project.state})."
    return Message(f"{project.name} is unreadable", body, Tone.WARNING)


def recovered(name: str, body: str, *, how: str = "") -> Message:
    return Message(f"{name} recovered{': ' if how else ''}{how}", body, Tone.SUCCESS)


def reminder(message: Message) -> Message:
    return Message(f"Reminder: {message.title}", message.body, message.tone)


def joined(messages: Sequence[Message]) -> Message:
    """One notification for a machine's several causes."""
    first, *more = messages
    also = "".join(f"\n\nAlso: {message.title}\n{message.body}" for message in more)
    return Message(first.title, first.body + also, first.tone)
