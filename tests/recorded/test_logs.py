"""Real failures, through the command."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from monitor.diagnosis.engine import find_cause
from tests.support import needs
from tests.support.logs import HARMLESS_60_KB
from tests.support.processes import cli, environment, json_lines
from tests.support.rig import rulebook


def diagnose_report(number):
    file = sorted(needs.shared("seeds").iterdir())[number]
    return json_lines(cli("diagnose", "--json", file))[0]


@pytest.mark.parametrize(
    ("number", "cause", "evidence"),
    [
        (0, "app_assertion", "INTERNAL ASSERT FAILED"),
        (1, "gpu_fault", "-9999"),
        (2, "gpu_missing", "203"),
        (3, "gpu_unsupported", "invalid device function"),
        (4, "build_failed", "error"),
    ],
)
def test_a_real_report_gets_its_cause(number, cause, evidence):
    found = diagnose_report(number)
    assert found["cause"] == cause
    assert evidence in found["evidence"][0]["text"]
    assert found["advice"]


def test_every_field_of_a_real_task_page_is_read():
    first, second = diagnose_report(0), diagnose_report(1)
    assert [name for name, value in first["task"].items() if value is None] == ["plan_class"]
    assert None not in second["task"].values()
    assert (len(first["page"]), len(second["page"])) == (20, 18)


def test_the_development_cases_meet_the_target():
    scorer = [sys.executable, needs.shared("tools/score_diagnosis.py")]
    command = Path(sys.executable).with_name("boinc-monitor")
    arguments = [needs.shared("failures/cases.jsonl"), "--command", command]
    report = subprocess.check_output([*scorer, *arguments], env=environment(), text=True)
    groups = {
        name: list(map(int, counts))
        for name, *counts in re.findall(r"(\w+) +(\d+)/(\d+) right, (\d+) wrong", report)
    }
    right, total, wrong = groups["failures"]
    assert right >= 0.9 * total and wrong <= 0.04 * total
    assert groups["successes"][0] == groups["successes"][1]


def test_a_real_log_buried_in_harmless_output_keeps_its_cause():
    for line in needs.shared("failures/cases.jsonl").read_text().split("\n")[:-1]:
        case = json.loads(line)
        head, start, rest = case["stderr"].rpartition("<stderr_txt>")
        buried = f"{head}{start}\n{HARMLESS_60_KB}{rest}"
        alone, found = (
            find_cause(rulebook(), log, case["exit_status"]).cause
            for log in (case["stderr"], buried)
        )
        assert found == alone, case["id"]
