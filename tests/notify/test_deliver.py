"""Delivery, to a real webhook and a real mail server."""

import pytest

from monitor.model import DAY, Message, Tone
from monitor.notify import Sender
from monitor.store import connect, outbox, transaction, writing
from tests.simulators import faults
from tests.support.processes import wait_for
from tests.support.receivers import Webhook
from tests.support.rig import IN_CI

TITLE = "garage is failing: GPU fault"


@pytest.fixture
def rig(make_rig):
    return make_rig("direct")


def test_an_alert_and_its_recovery_reach_every_destination_once(rig, webhook, mailbox):
    rig.settings["alerts"]["notify"] = [webhook.url, mailbox.url]
    host = rig.healthy_host()
    failed = rig.break_gpu(host)
    rig.poll()
    rig.poll()
    for result in failed:
        rig.run(host, 3, app=result.app)
    rig.poll()
    assert webhook.titles == mailbox.titles == [TITLE, "garage recovered"]
    assert "CUDA error 700" in webhook.received[0]["message"]
    assert "CUDA error 700" in mailbox.received[0].get_body(["plain"]).get_content()


def test_a_failing_destination_is_retried_without_repeating_the_others(
    rig, webhook, mailbox, caplog
):
    rig.settings["alerts"]["notify"] = [webhook.url.replace("//", "//me:hunter22@"), mailbox.url]
    webhook.status = 500
    rig.break_gpu(rig.healthy_host())
    rig.poll()
    rig.poll()
    assert (webhook.titles, mailbox.titles) == ([], [TITLE])
    assert rig.metric("notification_failing") == rig.metric("notifications_pending") == [1, 0]
    assert "HTTP 500" in caplog.text and "hunter22" not in caplog.text
    webhook.status = 200
    rig.restart()
    rig.poll()
    assert webhook.titles == mailbox.titles == [TITLE]
    assert rig.metric("notification_failing") == rig.metric("notifications_pending") == [0, 0]


def test_a_destination_that_was_down_for_days_gets_only_the_latest_word(rig, webhook):
    rig.settings["alerts"]["notify"] = [webhook.url]
    webhook.status = 500
    host = rig.healthy_host()
    rig.break_gpu(host)
    rig.pass_time(72, lambda: rig.world.contact(host), step=24)
    webhook.status = 200
    rig.poll()
    assert webhook.titles == [f"Reminder: {TITLE}"]


def test_the_first_destination_is_told_of_the_troubles_that_are_open(rig, webhook, mailbox):
    rig.break_gpu(rig.healthy_host())
    rig.poll()
    for urls in ([webhook.url], [webhook.url, mailbox.url]):
        rig.settings["alerts"]["notify"] = urls
        rig.pass_time(3, step=1)
    assert (webhook.titles, mailbox.titles) == ([TITLE], [])


def test_a_stalled_destination_holds_up_no_other(rig, webhook, stack):
    stalled = stack.enter_context(Webhook())
    stalled.open.clear()
    rig.settings["alerts"]["notify"] = [stalled.url, webhook.url]
    rig.break_gpu(rig.healthy_host())
    cycle = rig.cycle()
    cycle.turn(cycle.config.projects[0])
    wait_for(lambda: webhook.titles == [TITLE], "the destination that works")
    assert stalled.titles == []
    stalled.open.set()
    cycle.sender.wait(60)
    assert stalled.titles == [TITLE]


def test_text_from_a_site_stays_text(rig, webhook, mailbox):
    rig.settings["alerts"]["notify"] = [webhook.url, mailbox.url]
    host = rig.healthy_host("@everyone\r\nBcc: x@example.org")
    rig.break_gpu(host, stderr="CUDA error 700 <!channel> <img src=x> [safe](http://x.invalid)")
    rig.poll()
    (posted,), (mail,) = webhook.received, mailbox.received
    for active in ("@everyone", "<!channel>", "](http"):
        assert active not in posted["title"] + posted["message"]
    assert mail["Bcc"] is None and "is failing" in mail["Subject"]
    html = mail.get_body(["html"])
    assert html is None or "<img" not in html.get_content()


def test_destinations_can_come_from_a_file(rig, webhook, tmp_path):
    (tmp_path / "notify").write_text(f"# my hooks\n{webhook.url}\n")
    rig.settings["alerts"]["notify_file"] = "notify"
    rig.break_gpu(rig.healthy_host())
    rig.poll()
    assert webhook.titles == [TITLE]


def test_the_heartbeat_is_pinged_whatever_the_projects_state(make_rig, webhook):
    rig = make_rig()
    rig.settings["alerts"]["heartbeat_url"] = webhook.http_url
    rig.poll()
    rig.site.fault = faults.http(429, str(DAY))
    rig.poll()
    assert (rig.poll(), webhook.pings) == (0, 3)


def test_the_heartbeat_stops_while_no_destination_takes_messages(rig, webhook, mailbox, stack):
    switch = stack.enter_context(Webhook())
    rig.settings["alerts"].update(
        notify=[f"{webhook.url}, {mailbox.url}"], heartbeat_url=switch.http_url
    )
    rig.break_gpu(rig.healthy_host())
    webhook.status, mailbox.refuses, switch.pings = 401, lambda mail: "451 Later", 0
    rig.poll()
    rig.poll()
    assert switch.pings == 0
    webhook.status = 200
    rig.poll()
    rig.poll()
    assert (switch.pings, webhook.titles) == (2, [TITLE])


def test_an_open_trouble_is_told_once_however_long_the_destination_was_down(rig, webhook):
    rig.settings["alerts"].update(notify=[webhook.url], remind_every="0s", report_every="3d")
    webhook.status = 500
    host = rig.healthy_host()
    rig.pass_time(20 * 24, lambda: rig.break_gpu(host), step=48)
    webhook.status = 200
    rig.poll()
    assert webhook.titles.count(TITLE) == 1


def test_the_heartbeat_follows_a_redirect(rig, webhook, stack, caplog):
    moved = stack.enter_context(Webhook())
    moved.redirects["/hook"] = webhook.http_url
    rig.settings["alerts"]["heartbeat_url"] = moved.http_url
    rig.poll()
    assert webhook.pings == 1 and "heartbeat" not in caplog.text


def test_a_webhook_gets_the_incident_as_data(rig, webhook):
    rig.settings["alerts"]["notify"] = [webhook.url + "?:farm=home"]
    rig.break_gpu(rig.healthy_host())
    rig.poll()
    (posted,), (incident,) = webhook.received, rig.incidents()
    assert posted.keys() >= {"version", "title", "message", "attachments"}
    assert (posted["type"], posted["event"], posted["farm"]) == ("failure", "opened", "home")
    assert posted["incidents"] == [incident] and incident["failed_tasks"] == 3


class Post:
    """A real outbox, filled by hand."""

    def __init__(self, database):
        self.database = database
        self.urls = []

    def queue(self, title, *incidents, event="opened", body="Text", at=0):
        message = Message(title, body, Tone.FAILURE, event, tuple({"id": i} for i in incidents))
        with connect(self.database) as db:
            outbox.queue(db, next(iter(incidents), None), message, at)

    def deliver(self, sender=None):
        """Returns the first destination's error, and how many messages wait for it."""
        sender = sender or Sender()
        sender.dispatch(self.database, self.urls)
        assert sender.wait(60)
        with connect(self.database) as db:
            return outbox.destinations(db)[0][1:]


@pytest.fixture
def post(tmp_path, webhook):
    post = Post(tmp_path / "monitor.db")
    post.urls = [webhook.url]
    with writing(post.database):
        yield post


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_refused_message_lets_later_ones_pass(post, webhook, status):
    webhook.refuses = lambda body: body["title"] == "first" and status
    sender = Sender()
    post.queue("first")
    assert post.deliver(sender) == (f"it answered HTTP {status}", 1)
    post.queue("second")
    assert post.deliver(sender) == (None, 0)
    assert webhook.titles == ["second"]


def test_a_message_that_is_too_long_arrives_in_brief(post, webhook):
    webhook.refuses = lambda body: len(body["message"]) > 200 and 413
    post.queue("first", body="Text. " * 100 + "\nhttps://example.org/machine/garage")
    assert post.deliver() == (None, 0)
    assert webhook.titles == ["first"]
    assert webhook.received[0]["message"].endswith("\nhttps://example.org/machine/garage")


@pytest.mark.parametrize("status", [401, 403, 404, 408, 429, 500, 503])
def test_a_broken_or_busy_destination_loses_nothing_and_keeps_the_order(post, webhook, status):
    webhook.refuses = lambda body: webhook.posts == 1 and status
    post.queue("first")
    post.queue("second")
    assert post.deliver() == (f"it answered HTTP {status}", 2)
    assert post.deliver() == (None, 0)
    assert webhook.titles == ["first", "second"]


def test_a_message_waits_while_its_webhook_redirects_to_a_login_page(post, webhook):
    webhook.redirects["/hook"] = "/login"
    post.queue("first")
    assert post.deliver() == ("it redirects (HTTP 302), perhaps to a login page", 1)
    webhook.redirects.clear()
    assert post.deliver() == (None, 0)
    assert webhook.titles == ["first"]


def test_a_receiver_that_is_slower_than_apprise_allows_gets_each_message_once(post, webhook):
    seconds = 7 if IN_CI else 4.2  # Apprise waits 4 by default.

    def slow_at_first(body):
        webhook.delay = seconds if body["title"] == "first" else 0

    webhook.refuses = slow_at_first
    post.queue("first")
    post.queue("second")
    assert post.deliver() == (None, 0)
    assert webhook.titles == ["first", "second"]


def test_with_nothing_to_send_nothing_is_written(post):
    post.deliver()
    with connect(post.database) as db, transaction(db):  # A write would have to wait for this.
        assert post.deliver() == (None, 0)


def test_a_destination_that_refuses_everything_loses_nothing(post, webhook):
    webhook.status = 400
    post.queue("first")
    post.queue("second")
    assert post.deliver() == ("it answered HTTP 400", 2)
    webhook.status = 200
    assert post.deliver() == (None, 0)
    assert webhook.titles == ["first", "second"]


@pytest.mark.parametrize(
    ("reply", "arrives"), [("554 Looks like spam", ["second"]), ("451 Try later", [])]
)
def test_a_mail_server_may_refuse_for_good_or_for_now(post, mailbox, reply, arrives):
    post.urls = [mailbox.url]
    mailbox.refuses = lambda mail: mail["Subject"] == "first" and reply
    post.queue("first")
    post.queue("second")
    assert post.deliver() == ((None, 0) if arrives else ("it answered SMTP 451", 2))
    assert mailbox.titles == arrives


def test_a_failing_destination_is_not_asked_at_every_turn(post, webhook):
    webhook.status, sender = 429, Sender()
    post.queue("first")
    for _ in range(5):
        post.deliver(sender)
    assert webhook.posts == 1
    webhook.status, sender.longest_pause = 200, 0
    sender.retry()
    wait_for(lambda: webhook.titles == ["first"], "the next try")


def test_a_reminder_spares_the_only_word_of_another_incident(post, webhook):
    post.queue("1 and 2", 1, 2)
    post.queue("3 and 4", 3, 4)
    post.queue("1 again", 1, event="reminder")
    post.queue("1 yet again", 1, event="reminder")
    post.queue("4 and 3 again", 4, 3, event="reminder")
    post.deliver()
    assert webhook.titles == ["1 and 2", "1 yet again", "4 and 3 again"]


def test_a_message_waits_however_old_it_is(post, webhook):
    webhook.status = 500
    post.queue("first", event="ended")
    post.queue("second", at=400 * DAY)
    assert post.deliver()[1] == 2
    webhook.status = 200
    post.deliver()
    assert webhook.titles == ["first", "second"]
