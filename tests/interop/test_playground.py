"""The playground in headless Chromium, against a real server."""

import itertools
import json
import wave
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import expect

from tests.support.servers import running_server
from tests.support.waiting import PATIENCE_S

LONG = "This goes on and on. " * 50
# Notes the first frame and the length of each buffer that the page plays, and each word it lights.
SPY = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  played.push([Math.round(when * this.context.sampleRate), this.buffer.length]);
  start.call(this, when);
};
window.lit = [];
new MutationObserver((changes) => {
  for (const { target } of changes) {
    if (target.classList.contains("heard") && !lit.includes(target)) lit.push(target);
  }
}).observe(document, { subtree: true, attributeFilter: ["class"] });
"""
expect.set_options(timeout=1000 * PATIENCE_S)


@dataclass
class Traffic:
    sent: list = field(default_factory=list)
    events: list = field(default_factory=list)
    audio: bytearray = field(default_factory=bytearray)

    def watch(self, socket):
        socket.on("framesent", lambda frame: self.sent.append(json.loads(frame)))
        socket.on("framereceived", self._receive)

    def _receive(self, frame):
        if isinstance(frame, bytes):
            self.audio += frame
        else:
            self.events.append(json.loads(frame))


@pytest.fixture
def traffic():
    return Traffic()


@pytest.fixture
def page(browser, server, traffic):
    """A loaded page, which must log no error and ask for nothing from elsewhere."""
    page = browser.new_page()
    page.set_default_timeout(1000 * PATIENCE_S)
    problems, urls = [], []
    page.on("pageerror", problems.append)
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("request", lambda request: urls.append(request.url))
    page.on("websocket", traffic.watch)
    page.add_init_script(SPY)
    page.goto(server.http)
    expect(page.get_by_role("status").first).to_have_text("Ready")
    yield page
    page.close()
    assert problems == []
    assert all(url.removeprefix("blob:").startswith(server.http) for url in urls)


def speak(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Speak").click()


def test_the_whole_turn_is_played_end_to_end_and_can_be_downloaded(page, traffic):
    page.get_by_label("Voice").select_option("en_US-john-medium")
    speak(page, "Your total is $25. Thank you!")
    expect(page.locator("#status")).to_have_text("Done")

    assert traffic.events[0]["started"]["voice"] == "en_US-john-medium"
    played = page.evaluate("played")
    assert 2 * sum(length for _, length in played) == len(traffic.audio)
    joins = [b[0] - (a[0] + a[1]) for a, b in itertools.pairwise(played)]
    # A busy machine may cause a gap, which the page must then report.
    assert min(joins) == 0
    expect(page.locator("#gaps")).to_have_text(str(sum(join > 0 for join in joins)))
    assert page.locator("#first-sound").inner_text().endswith("s")
    assert page.locator("#timeline .arrived.dots").get_attribute("d").count("M") == len(played)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with wave.open(str(download.value.path())) as wav:
        assert wav.readframes(wav.getnframes()) == traffic.audio
        duration_ms = 1000 * wav.getnframes() // wav.getframerate()
    assert duration_ms == traffic.events[-1]["finished"]["audio_ms"]


def test_tokens_light_up_in_order_and_stay_text(page, traffic):
    text = "🎉🎉 Party time for <b>you</b> & me."
    page.get_by_label("token by token").check()
    speak(page, text)
    expect(page.locator("#status")).to_have_text("Done")

    tokens = [message["text"] for message in traffic.sent if "text" in message]
    assert len(tokens) > 6
    assert "".join(tokens) == page.locator("#transcript").text_content() == text
    words = [w["text"] for e in traffic.events if "segment" in e for w in e["segment"]["words"]]
    assert "Party" in words
    assert page.evaluate("lit.map((span) => span.textContent)") == words
    assert page.locator("#transcript b").count() == 0


def test_the_keyboard_alone_can_speak_interrupt_and_speak_again(page, traffic):
    for _ in range(4):
        page.keyboard.press("Tab")
    expect(page.get_by_label("Text", exact=True)).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(LONG * 2)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#transcript .now")).to_be_visible()

    page.keyboard.press("Escape")
    expect(page.locator("#status")).to_have_text("Interrupted")
    expect(page.locator("#transcript .now")).to_have_count(0)

    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text("Again.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_have_text("Done")
    assert {"cancelled": {"turns": [1]}} in traffic.events
    expect(page.locator("#transcript .heard")).to_have_count(1)


def test_an_error_is_shown_and_the_page_carries_on(page):
    speak(page, "<speak>Hello</wrong>")
    expect(page.get_by_role("alert")).to_contain_text("</speak>")
    speak(page, "Hi.")
    expect(page.locator("#status")).to_have_text("Done")
    expect(page.locator("#error")).to_be_hidden()


def test_nothing_overflows_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    speak(page, "Hello " + "o" * 60 + ".")
    expect(page.locator("#transcript .heard").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_server_with_keys_asks_for_one(browser, tmp_path):
    key = "0123456789abcdef"
    (tmp_path / "keys").write_text(f'version = 1\n[keys.me]\nsecret = "{key}"')
    with running_server("--key-file", tmp_path / "keys") as server, browser.new_page() as page:
        page.goto(server.http)
        field = page.get_by_label("needs an API key")
        field.fill("wrong")
        field.press("Enter")
        expect(page.locator("#error")).to_have_text("Wrong key.")
        field.fill(key)
        field.press("Enter")
        expect(field).to_be_hidden()
        page.locator("#text").fill("Hi.")
        page.locator("#speak").click()
        expect(page.locator("#status")).to_have_text("Done")
