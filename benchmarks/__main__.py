import logging
import sys

from benchmarks import detector, diagnosis, polling, scale

BENCHMARKS = {"polling": polling, "scale": scale, "diagnosis": diagnosis, "detector": detector}

logging.disable(logging.WARNING)
for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"No benchmark is called {name}. There are: {', '.join(BENCHMARKS)}.")
    print(f"\n## {name.capitalize()}\n")
    BENCHMARKS[name].run()
