"""The long-running process: schedule, signals and systemd."""

from monitor.daemon.service import Daemon

__all__ = ["Daemon"]
