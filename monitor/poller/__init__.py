"""Reads, diagnoses and stores one project."""

from monitor.poller.poll import poll_project

__all__ = ["poll_project"]
