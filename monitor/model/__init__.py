"""The values that every layer passes around. Times are Unix seconds."""

from monitor.model.causes import Blame, Cause, Confidence, Diagnosis, Evidence, Finding, Sample
from monitor.model.health import (
    Activity,
    Alert,
    AlertName,
    Assessment,
    HostRecord,
    HostStatus,
    Member,
    Message,
    Outcome,
    Period,
    Silence,
    Tone,
    Trouble,
)
from monitor.model.projects import Change, Findings, Host, ProjectRecord, ProjectState, Robots
from monitor.model.tasks import (
    CLIENT_ENDED,
    FAILURES,
    SUCCESSES,
    Build,
    Failure,
    OpenTask,
    Resource,
    State,
    Task,
    TaskPage,
)

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

__all__ = [
    "CLIENT_ENDED",
    "DAY",
    "FAILURES",
    "HOUR",
    "MINUTE",
    "SUCCESSES",
    "Activity",
    "Alert",
    "AlertName",
    "Assessment",
    "Blame",
    "Build",
    "Cause",
    "Change",
    "Confidence",
    "Diagnosis",
    "Evidence",
    "Failure",
    "Finding",
    "Findings",
    "Host",
    "HostRecord",
    "HostStatus",
    "Member",
    "Message",
    "OpenTask",
    "Outcome",
    "Period",
    "ProjectRecord",
    "ProjectState",
    "Resource",
    "Robots",
    "Sample",
    "Silence",
    "State",
    "Task",
    "TaskPage",
    "Tone",
    "Trouble",
]
