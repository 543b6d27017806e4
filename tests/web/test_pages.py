"""The status pages, over real HTTP and in a real browser."""

import pytest
import requests

from monitor.config import Listen
from monitor.demo import faults
from monitor.web.app import App
from monitor.web.server import Server
from tests.support.browser import overflows

HOSTILE = "<script>document.title='owned'</script><img src=//x.invalid>"


@pytest.fixture
def url(rig, stack):
    rig.healthy_host("attic")
    host = rig.healthy_host(f"garage{HOSTILE}")
    host.driver = "570.86"
    rig.break_gpu(host, 5, stderr=f"{'long' * 80}\nCUDA error 700 {HOSTILE}\nbye")
    rig.poll()
    server = Server(App(lambda: rig.config, list, clock=lambda: rig.world.now), Listen(port=0))
    stack.callback(server.close)
    return server.url


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_two_clicks_lead_from_the_fleet_to_the_line_that_shows_it(url, page, width, scheme):
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)

    def shows(*parts):
        assert not overflows(page) and page.locator("script, img").count() == 0
        return all(part in page.inner_text("main") for part in parts)

    page.goto(url)
    assert shows("1 machine failing", "GPU fault", "Next step", HOSTILE)
    assert "garage" in page.locator("tbody tr").first.inner_text()
    page.locator("tbody a").first.click()
    assert shows("Pulsar Search", "from 550.54 to 570.86", "Daily quota")
    assert "5 tasks failed and 12 succeeded" in page.locator(".chart").get_attribute("aria-label")
    page.get_by_text("See a failed task").click()
    assert shows("Other copies", "9001")
    assert page.locator("mark").first.inner_text() == f"CUDA error 700 {HOSTILE}"
    assert len(loaded) == 3 and all(address.startswith(url) for address in loaded)
    red = page.evaluate("getComputedStyle(document.body).backgroundColor").split(",")[0][4:]
    assert (int(red) < 128) == (scheme == "dark")


def test_site_text_is_escaped_and_no_page_costs_the_site_a_request(url, rig):
    rig.site.requests.clear()
    for path in ("", "host/alpha/102", f"task/alpha/{max(rig.world.results)}"):
        reply = requests.get(url + path)
        assert "&lt;script&gt;" in reply.text and "<script" not in reply.text
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert rig.site.requests == []


def test_a_blind_monitor_does_not_look_healthy(url, rig):
    rig.site.fault = faults.redesign
    rig.poll()
    html = requests.get(url).text.partition("<main>")[2]
    assert "alpha is not being watched" in html and "healthy" not in html


def test_other_routes(url):
    assert requests.get(url + "healthz").text == "ok\n"
    assert "boinc_monitor_host_status" in requests.get(url + "metrics").text
    assert requests.post(url).status_code == 405
    for path in ("nothing", "host/alpha/9", "task/beta/1", "task/alpha/1'--"):
        assert requests.get(url + path).status_code == 404
