"""The playground in headless Chromium, against a real service."""

import wave

import pytest
from playwright.sync_api import expect

from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb
from tests.interop.browsers import TappedGateway
from tests.support.servers import running_server
from tests.support.waiting import PATIENCE_S
from tts_service.engines.blends import parse_blend

LONG = "This goes on and on. " * 100
LAPTOP, PHONE = {"width": 1366, "height": 625}, {"width": 375, "height": 553}


@pytest.fixture
def gateway(server):
    with TappedGateway(server.grpc) as gateway:
        yield gateway


@pytest.fixture
def tab(browser):
    """An empty tab, which must leave no error uncaught and ask for nothing from elsewhere."""
    with browser.new_page(viewport=LAPTOP) as tab:
        tab.set_default_timeout(1000 * PATIENCE_S)
        problems, urls = [], []
        tab.on("pageerror", problems.append)
        tab.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        tab.on("request", lambda request: urls.append(request.url))
        yield tab
    assert problems == []
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in urls)


@pytest.fixture
def page(tab, gateway):
    tab.goto(gateway.http)
    expect_status(tab, "Ready")
    return tab


def speak(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Speak").click()


def expect_status(page, status):
    expect(page.locator("#status")).to_have_text(status)


def expect_problem(page, words):
    expect(page.get_by_role("alert")).to_contain_text(words)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=0.99)


def look_again(page):
    """Saves the wait for the page's next question to the server."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_a_turn_is_played_explained_and_downloaded(page, gateway):
    page.locator("#voice").select_option("en_US-john-medium")
    speak(page, "It is $25. Thanks!")
    expect_status(page, "Done")

    (call,) = gateway.tap.calls
    assert call.config.voice == "en_US-john-medium"
    assert page.locator("#first-sound").inner_text().endswith("s")
    assert call.metadata["traceparent"].split("-")[1] in page.locator("#trace").inner_text()
    assert page.locator("#timeline .arrived.dots").get_attribute("d").count("M") > 1
    page.get_by_text("As read").click()
    expect(page.locator("#reading .spoken").first).to_be_visible()
    expect(page.locator("#reading .written")).to_have_text(["It is $25.", "Thanks!"])
    expect(page.locator("#reading .spoken").first).to_contain_text("twenty five dollars")
    expect(page.locator("#reading .ipa").last).to_contain_text("θ")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with wave.open(str(download.value.path())) as wav:
        assert wav.getframerate() == call.config.sample_rate_hz
        assert wav.readframes(wav.getnframes()) == call.audio


@pytest.mark.parametrize("transport", ["WebSocket", "WebRTC"])
def test_tokens_light_up_in_order_and_stay_text(page, gateway, transport):
    text = "🎉🎉 Hi <b>you</b> & me."
    page.locator("#transport").select_option(label=transport)
    page.locator("#feed").select_option(label="Token by token")
    speak(page, text)
    expect_status(page, "Done")

    (call,) = gateway.tap.calls
    assert (call.config.encoding == pb.AUDIO_ENCODING_OGG_OPUS) == (transport == "WebRTC")
    assert page.locator("#loss").is_visible() == (transport == "WebRTC")
    assert call.text == page.locator("#transcript").text_content() == text
    words = [word.text for segment in call.segments for word in segment.words]
    assert "Hi" in words
    assert page.locator("#transcript .heard").all_text_contents() == words
    assert page.locator("#speech b").count() == 0


def test_the_keyboard_alone_can_speak_interrupt_and_speak_again(page, gateway):
    for _ in range(5):
        page.keyboard.press("Tab")
    expect(page.get_by_label("Text", exact=True)).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(LONG)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#transcript .now")).to_be_visible()

    page.keyboard.press("Escape")
    expect_status(page, "Interrupted")
    expect(page.locator("#transcript .now")).to_have_count(0)

    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text("Again.")
    page.keyboard.press("Control+Enter")
    expect_status(page, "Done")
    assert not gateway.tap.calls[0].is_finished
    expect(page.locator("#transcript .heard")).to_have_text(["Again"])


def test_each_failure_gets_a_sentence_in_view_and_the_page_carries_on(page, gateway):
    page.set_viewport_size(PHONE)
    for text in ("", "   ", "🎉", "```\ncode\n```"):
        speak(page, text)
        expect_problem(page, "There is nothing to say")
        expect(page.locator("#first-sound")).to_have_text("–")
        expect(page.get_by_role("button", name="Download")).to_be_disabled()
    speak(page, "<speak>Hello</wrong>")
    expect_problem(page, "</speak>")
    # The editor is hidden meanwhile, since Chromium takes seconds to lay out a megabyte.
    page.locator("#text").evaluate("""(editor) => {
        Object.assign(editor, { hidden: true, value: "and so on ".repeat(110_000) });
        document.getElementById("speak").click();
        Object.assign(editor, { value: "", hidden: false });
    }""")
    expect_problem(page, "100,000")
    gateway.tap.fail_before_audio = OnsetError.of(Reason.OVERLOADED, "no room")
    speak(page, "Hi.")
    expect_problem(page, "The server is full.")

    gateway.tap.fail_before_audio = None
    speak(page, "Hi.")
    expect_status(page, "Done")
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_stopped_or_hung_server_is_reported_and_then_used_again(tab, gateway):
    tab.clock.install()
    tab.goto(gateway.http)
    expect_status(tab, "Ready")
    gateway.stop()
    speak(tab, "Hi.")
    expect_problem(tab, f"The server at {gateway.http} cannot be reached.")
    expect(tab.locator("#interrupt")).to_be_disabled()
    gateway.start()
    expect_status(tab, "Ready")

    with gateway.hung():
        speak(tab, "Hi.")
        while tab.locator("#interrupt").is_enabled():
            assert tab.locator("#status").inner_text() != "Speaking"
            tab.clock.fast_forward(5000)
        expect_problem(tab, "The server has not answered")
    speak(tab, "Hi.")
    expect_status(tab, "Done")


def test_it_follows_the_voices_and_offers_speakers_and_blends(page, gateway):
    first = page.locator("#voice").input_value()
    page.locator("#voice").select_option("en_US-john-medium")
    kokoro = pb.Voice(name="kokoro", engine="kokoro", variants=["af_bella", "af_sky"])
    many = [pb.Voice(name=f"v{n}", languages=[("de", "fr-CA", "?")[n % 3]]) for n in range(200)]
    gateway.tap.voices = [kokoro, *many, pb.Voice(name="en_US-john-medium")]
    expect(page.locator("#voice option")).to_have_count(202)
    expect(page.locator("#voice optgroup[label=German] option")).to_have_count(67)
    expect(page.locator("#voice")).to_have_value("en_US-john-medium")
    expect(page.locator("#speaker")).to_be_hidden()

    page.locator("#voice").select_option("kokoro")
    page.locator("#speaker").select_option("af_sky")
    page.locator("#blend").select_option("af_bella")
    page.locator("#share").fill("20")
    speak(page, "Hi.")
    expect_problem(page, "kokoro")  # The service behind the tap does not have it.
    name, _, blend = gateway.tap.calls[0].config.voice.partition("#")
    assert (name, parse_blend(blend)) == ("kokoro", {"af_sky": 0.8, "af_bella": 0.2})

    gateway.tap.voices = None
    look_again(page)
    expect_problem(page, f"The server no longer has kokoro, so {first} is chosen.")
    speak(page, "Hi.")
    expect_status(page, "Done")


def test_it_follows_the_keys(tab, tmp_path):
    def write_key(secret):
        (tmp_path / "new").write_text(f'version = 1\n[keys.me]\nsecret = "{secret}"\n')
        (tmp_path / "new").replace(tmp_path / "keys")

    def use(key):
        expect(field).to_be_focused()
        field.fill(key)
        field.press("Enter")

    old, new = "0123456789abcdef", "fedcba9876543210"
    field = tab.get_by_label("API key")
    write_key(old)
    with running_server("--key-file", tmp_path / "keys") as server:
        tab.goto(server.http)
        expect_problem(tab, "This server needs a key.")
        for wrong in ("wrong", "k" * 5000, "ключ"):
            use(wrong)
            expect_problem(tab, "The server does not accept this key.")
            expect(field).to_be_in_viewport()
        use(old)
        expect_status(tab, "Ready")
        expect(field).to_be_hidden()
        expect(tab.locator("#speak")).to_be_focused()

        for keep_key in (tab.locator("#change-key").click, lambda: field.press("Escape")):
            tab.get_by_role("button", name="Change key").click()
            expect(field).to_be_focused()
            keep_key()
            expect(field).to_be_hidden()

        write_key(new)
        expect_problem(tab, "The server does not accept this key.")
        speak(tab, "Hi.")
        use(new)
        expect(field).to_be_hidden()
        speak(tab, "Hi.")
        expect_status(tab, "Done")
    speak(tab, "Hi.")
    expect_problem(tab, "cannot be reached")


def test_after_going_back_the_labels_say_what_will_be_sent(page, gateway):
    page.locator("#speed").fill("2")
    expect(page.locator("#speed-value")).to_have_text("2.0×")
    page.goto(f"{gateway.http}/healthz")
    page.go_back()
    expect_status(page, "Ready")
    speak(page, "Hi.")
    expect_status(page, "Done")
    assert page.locator("#speed-value").inner_text() == f"{gateway.tap.calls[0].config.speed}×"


def test_an_example_never_costs_the_typed_text(page, gateway):
    editor = page.get_by_label("Text", exact=True)
    editor.fill("My own words.")
    page.get_by_role("button", name="Story").click()
    expect(editor).not_to_have_value("My own words.")
    editor.press("ControlOrMeta+z")
    expect(editor).to_have_value("My own words.")

    page.get_by_role("button", name="Markdown").click()
    page.get_by_role("button", name="SSML").click()
    page.get_by_role("button", name="Speak").click()
    expect(page.locator("#reading li").first).to_be_attached()
    assert gateway.tap.calls[0].config.text_format == pb.TEXT_FORMAT_SSML
    page.get_by_role("button", name="Mine").click()
    expect(editor).to_have_value("My own words.")


def test_it_fits_a_laptop_and_a_phone(page):
    speak(page, f"Hello {'o' * 60}. {LONG}")
    expect_status(page, "Speaking")
    assert page.evaluate("document.documentElement.scrollHeight") <= LAPTOP["height"]

    page.set_viewport_size(PHONE)
    for shown in ("#transcript", "#transcript .now", "#interrupt", "#first-sound"):
        expect(page.locator(shown)).to_be_in_viewport(ratio=0.5)
    page.locator("#trace").scroll_into_view_if_needed()
    expect(page.locator("#status")).to_be_in_viewport()
    # A list that may grow shows how wide its longest name is.
    has_room = """(list) => {
        const given = list.offsetWidth;
        list.add(new Option("en_GB-jenny_dioco-medium"));
        list.style.width = "max-content";
        return list.offsetWidth <= given;
    }"""
    assert page.locator("#voice").evaluate(has_room)
    page.locator("#voice").evaluate("(list) => (list.style.width = '')")
    page.set_viewport_size({"width": 320, "height": 553})
    width_with_the_fullest_header = """() => {
        document.getElementById("change-key").hidden = false;
        document.getElementById("status").textContent = "Waiting for the voice";
        return document.documentElement.scrollWidth;
    }"""
    assert page.evaluate(width_with_the_fullest_header) <= 320
