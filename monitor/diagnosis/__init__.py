"""From a task's record to its cause, whose fault it is, and what to do. No I/O but rule files."""
