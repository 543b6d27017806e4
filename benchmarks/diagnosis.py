"""The time to diagnose a log, beside trying every pattern in turn, and how it grows."""

from functools import partial

from benchmarks.report import median_ms, print_table
from monitor.demo.story import GPU_FAULT
from monitor.demo.world import client_report
from monitor.diagnosis.engine import find_cause
from monitor.diagnosis.rulebook import load_rulebook
from tests.support.logs import HARMLESS_60_KB

KB = 1024
REPEATED = {
    "Progress lines": HARMLESS_60_KB,
    "One line of `CUDA error`": "CUDA error ",
    "One line of `a`": "a",
    "One line of `/`": "/",
    "Warnings": "warning: cannot open file: Permission denied, continuing\n",
}


def repeated(text: str, size: int) -> str:
    return (text * (size // len(text) + 1))[:size]


def run() -> None:
    book = load_rulebook()
    entries = (*book.rules, *book.tables.values(), *book.harmless)
    patterns = [pattern.regex for entry in entries for pattern in entry.patterns]
    log = client_report(f"{repeated(HARMLESS_60_KB, 64 * KB)}\n{GPU_FAULT}", "exit code 188")
    assert find_cause(book, log).cause == "gpu_fault"
    ours = median_ms(partial(find_cause, book, log), 21)
    naive = median_ms(lambda: [pattern.search(log) for pattern in patterns], 5)
    print_table(
        ["A 64 KB log", "Ours", f"All {len(patterns):,} patterns in turn", "Ratio (target: 10)"],
        [["Time", f"{ours:.0f} ms", f"{naive:.0f} ms", f"{naive / ours:.0f}"]],
    )
    sizes = [256 * KB, 1024 * KB, 4096 * KB]
    print_table(
        ["Log", *(f"{size // KB:,} KB" for size in sizes)],
        (
            [
                name,
                *(
                    f"{median_ms(partial(find_cause, book, repeated(text, size)), 3):,.0f} ms"
                    for size in sizes
                ),
            ]
            for name, text in REPEATED.items()
        ),
    )
