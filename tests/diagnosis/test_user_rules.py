from pathlib import Path

from monitor.model import State
from tests.support.processes import cli

RULE = """[[rule]]
id = "my-nfs"
cause = "network_unreachable"
patterns = ['frobnicator \\d+ gave up']
advice = "Remount the share."
"""


def test_stored_failures_are_diagnosed_again_when_the_rules_change(rig):
    host = rig.healthy_host()
    failed = rig.run(host, 10, State.ERROR, stderr="frobnicator 7 gave up")
    rig.poll()
    assert {rig.stored()[result.id].cause for result in failed} == {"unknown"}
    Path("mine.toml").write_text(RULE)
    rig.settings["rule_files"] = ["mine.toml"]
    assert rig.poll() == 1
    assert {rig.stored()[result.id].cause for result in failed} == {"network_unreachable"}
    assert rig.host(host).headline.diagnosis.advice[0] == "Remount the share."
    assert len(rig.alerts) == 1


def test_a_rule_file_is_checked_at_load(rig):
    bad = RULE.replace("network_unreachable", "gremlins").replace("\\d+", "(") + "colour = 1\n"
    Path("mine.toml").write_text(bad + RULE.replace("my-nfs", "b") + 'sample = "no match"\n')
    rig.settings["rule_files"] = ["mine.toml", "absent.toml"]
    rig.write_config()
    done = cli("poll")
    assert done.returncode == 2
    for words in ("gremlins", "missing )", "unknown key colour", "its sample", "absent.toml"):
        assert words in done.stderr
