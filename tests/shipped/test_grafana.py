"""No Grafana server runs here, so the dashboards are checked in every other way."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import requests

from grafana.build import dashboards
from tests.support import needs
from tests.support.processes import COMMAND, free_port, running, wait_for
from tests.support.prometheus import start_prometheus

FILES = sorted((needs.ROOT / "grafana/dashboards").glob("*.json"))
PANEL_KINDS = {"bargauge", "stat", "table", "timeseries"}  # the types take any word
# JSON has an enum's value where the types have the enum.
TYPES = """
import type { Dashboard } from "@grafana/schema";
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
"""

each_dashboard = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


def panels(file):
    return [panel for panel in json.loads(file.read_text())["panels"] if panel["type"] != "row"]


def test_the_json_is_current():
    assert {file: file.read_text() for file in FILES} == dashboards(), "run make generate"


@each_dashboard
def test_every_panel_has_a_unit_thresholds_and_a_description(file):
    for panel in panels(file):
        defaults = panel["fieldConfig"]["defaults"]
        assert panel["type"] in PANEL_KINDS
        assert panel["description"] and defaults["unit"] and defaults["thresholds"]["steps"]


def type_errors(board):
    modules = needs.existing(needs.ROOT / "grafana/node_modules", "npm install in grafana/")
    if not Path("node_modules").exists():
        Path("node_modules").symlink_to(modules)
    Path("board.ts").write_text(f"{TYPES}export const board: Json<Dashboard> = {board};")
    flags = "--noEmit --strict --skipLibCheck --module preserve --target es2022"
    command = [needs.program("node"), modules / "typescript/bin/tsc", *flags.split(), "board.ts"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@each_dashboard
def test_the_json_fits_grafanas_own_types(file):
    assert type_errors(file.read_text()) == (0, "")


def test_the_type_check_notices_a_misspelt_key():
    assert "gridPoss" in type_errors(FILES[0].read_text().replace("gridPos", "gridPoss", 1))[1]


def test_every_query_returns_data_from_a_prometheus_that_scrapes_the_demo(stack, tmp_path):
    listen = f"127.0.0.1:{free_port()}"
    url = start_prometheus(stack, listen)
    stack.enter_context(running([*COMMAND, "demo", "--listen", listen], tmp_path / "demo.log"))

    def ask(expr):
        for name, value in {"project": ".*", "host": "garage-gpu", "__range": "1h"}.items():
            expr = expr.replace(f"${name}", value)
        reply = requests.get(f"{url}/api/v1/query", {"query": expr})
        assert reply.ok, reply.text
        return reply.json()["data"]["result"]

    wait_for(lambda: ask("boinc_monitor_alert_active"), "the demo's alert")
    for file in FILES:
        for panel in panels(file):
            for target in panel["targets"]:
                assert wait_for(lambda t=target: ask(t["expr"]), target["expr"], seconds=10)
        for variable in json.loads(file.read_text())["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert label in ask(series)[0]["metric"]
    (first_row,) = ask(panels(FILES[0])[0]["targets"][0]["expr"])
    assert {"host": "garage-gpu", "cause": "gpu_fault"}.items() <= first_row["metric"].items()
