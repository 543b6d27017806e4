from pathlib import Path

import pytest

from monitor.config import load_config
from monitor.demo.world import KEY
from tests.support.processes import cli

CONFIG = Path("etc/config.toml")


def init(*args, stdin=""):
    return cli("init", "--config", CONFIG, *args, stdin=stdin.encode())


@pytest.fixture
def client(tmp_path):
    accounts = {
        "http://einstein.phys.uwm.edu/": KEY,
        "http://example.org/boinc/orbits/": KEY[::-1],
        "https://www.primegrid.com/": f"7_{KEY}",
        "http://www.worldcommunitygrid.org/": KEY,
    }
    (folder := tmp_path / "boinc").mkdir()
    for number, (url, key) in enumerate(accounts.items()):
        (folder / f"account_{number}.xml").write_text(
            f"<account>\n<master_url>{url}</master_url>\n<authenticator>{key}</authenticator>"
        )
    return folder


def test_a_data_folder_gives_a_config_with_private_key_files(client):
    done = init("--data-dir", client)
    assert [(p.url, p.kind, p.secret) for p in load_config(CONFIG).projects] == [
        ("https://einsteinathome.org/", "einstein", KEY),
        ("https://example.org/boinc/orbits/", "auto", KEY[::-1]),
    ]
    assert {file.stat().st_mode & 0o777 for file in Path("etc/keys").iterdir()} == {0o600}
    assert KEY not in CONFIG.read_text() + done.stdout + done.stderr
    assert "weak account key" in done.stdout and "verification code" in done.stdout


def test_it_overwrites_only_when_told_to(client):
    CONFIG.parent.mkdir()
    CONFIG.write_text("mine")
    done = init("--data-dir", client)
    assert (done.returncode, CONFIG.read_text()) == (1, "mine") and "--force" in done.stderr
    assert init("--data-dir", client, "--force").returncode == 0


@pytest.mark.parametrize(("folder", "words"), [("absent", "Cannot read"), (".", "No account_")])
def test_a_wrong_data_folder_gets_one_line(folder, words):
    done = init("--data-dir", folder)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and words in done.stderr


def test_the_address_of_any_page_and_a_key_give_a_working_config(rig):
    rig.healthy_host(poll=False)
    done = init(f"{rig.site.url}results.php?userid=7", stdin=KEY + "\n")
    assert "Account keys" in done.stderr
    assert "Found 1 host" in cli("check", "--config", CONFIG).stdout


def test_a_weak_key_is_explained_and_nothing_is_written():
    done = init("example.org/p", stdin=f"7_{KEY}\n")
    assert done.returncode == 1 and "weak account key" in done.stdout
    assert not CONFIG.parent.exists()
