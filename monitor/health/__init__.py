"""A host's tasks and the time in; its status and alerts out. No I/O."""
