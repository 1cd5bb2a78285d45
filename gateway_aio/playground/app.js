// Wires the form to the socket, and one turn at a time to the player and the displays.

import { Connection, bearer } from "./connection.js";
import { EXAMPLES } from "./examples.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

const TOKEN = /\s*\S{1,4}|\s+/gu;
const TOKEN_INTERVAL_MS = 30;
const MAX_LEAD_MS = 60_000;
const RETRY_MS = 1000;
const REDRAW_MS = 33;

const $ = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let key = "";
let turn = null;
let timeline = new Timeline($("timeline"));

const connection = new Connection({
  onAudio: (number, bytes) => turn?.isOn && turn.number === number && turn.takeAudio(bytes),
  onEvent: (event) => turn?.isOn && turn.number === event.turn && turn.takeEvent(event),
  onClose: () => turn?.isOn && !turn.isComplete && turn.fail("The connection was lost."),
});

class Turn {
  number = (turn?.number ?? 0) + 1;
  isOn = true;
  isComplete = false;
  #transcript = new Transcript($("transcript"));
  #sentAt = null;
  #redrawing = null;

  constructor(sampleRate) {
    this.player = new Player(sampleRate);
    timeline = new Timeline($("timeline"));
    for (const id of ["first-sound", "length", "compute", "gaps"]) $(id).textContent = "–";
    $("error").textContent = "";
    $("status").textContent = "Speaking";
    $("interrupt").disabled = false;
    $("download").disabled = true;
  }

  async send(config, pieces) {
    await connection.open(key);
    if (!this.isOn) return;
    this.#sentAt = performance.now();
    this.#redrawing = setInterval(() => this.#redraw(), REDRAW_MS);
    connection.send({ config });
    for (const [index, text] of pieces.entries()) {
      if (index) await sleep(TOKEN_INTERVAL_MS);
      if (!this.isOn) return;
      connection.send({ turn: this.number, text, end: index === pieces.length - 1 });
      this.#transcript.write(text);
    }
  }

  takeAudio(bytes) {
    const elapsed = this.#elapsed();
    if (!this.player.receivedSeconds) $("first-sound").textContent = duration(elapsed);
    this.player.add(bytes);
    timeline.received(elapsed, this.player.receivedSeconds);
    $("length").textContent = `${this.player.receivedSeconds.toFixed(1)} s`;
    $("gaps").textContent = this.player.gaps;
  }

  takeEvent({ segment, finished, error }) {
    if (segment) this.#transcript.mark(segment);
    if (error) this.fail(error.message);
    if (finished) {
      this.isComplete = true;
      $("compute").textContent = finished.compute_ms ? duration(finished.compute_ms / 1000) : "none";
      $("download").disabled = false;
    }
  }

  fail(message) {
    if (!this.isOn) return;
    this.stop("Failed");
    $("error").textContent = message;
  }

  stop(status) {
    if (!this.isOn) return;
    this.isOn = false;
    if (!this.isComplete) connection.send({ cancel: true });
    clearInterval(this.#redrawing);
    this.player.stop();
    this.#transcript.dim();
    if (document.activeElement === $("interrupt")) $("speak").focus();
    $("interrupt").disabled = true;
    $("status").textContent = status;
  }

  #redraw() {
    const { playedSeconds, receivedSeconds } = this.player;
    this.#transcript.lightUpTo(playedSeconds);
    timeline.played(this.#elapsed(), playedSeconds);
    timeline.draw();
    if (this.isComplete && playedSeconds >= receivedSeconds) this.stop("Done");
  }

  #elapsed() {
    return (performance.now() - this.#sentAt) / 1000;
  }
}

function duration(seconds) {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

function speak(submission) {
  submission.preventDefault();
  if ($("speak").disabled) return;
  turn?.stop("Interrupted");
  const text = $("text").value;
  const config = {
    voice: $("voice").value,
    sample_rate_hz: Number($("voice").selectedOptions[0].dataset.sampleRate),
    speed: $("speed").valueAsNumber,
    text_format: /^\s*<speak[\s>]/.test(text) ? "ssml" : "written",
    max_lead_ms: MAX_LEAD_MS,
  };
  const started = (turn = new Turn(config.sample_rate_hz));
  started
    .send(config, $("by-token").checked ? text.match(TOKEN) : [text])
    .catch((error) => started.fail(error.message));
}

function download() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(turn.player.toWav());
  link.download = "onset.wav";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function fetchVoices() {
  for (;;) {
    const answer = await fetch("v1/voices", { headers: bearer(key) })
      .then((response) => response.json())
      .catch(() => ({}));
    if (answer.voices?.length) return answer.voices;
    if (answer.voices || answer.error?.reason === "BAD_KEY") {
      $("error").textContent = answer.voices ? "This key has no voice here." : key && "Wrong key.";
      key = await askForKey();
    } else {
      $("status").textContent = "Waiting for the service…";
      await sleep(RETRY_MS);
    }
  }
}

// The key is kept in memory only.
async function askForKey() {
  $("status").textContent = "Waiting for a key";
  $("key-form").hidden = false;
  $("key").select();
  await new Promise((resolve) => ($("key-form").onsubmit = resolve));
  $("key-form").hidden = true;
  $("error").textContent = "";
  return $("key").value.trim();
}

async function offerVoices() {
  for (const { name, variants, sample_rate_hz } of await fetchVoices()) {
    for (const choice of variants.length ? variants.map((each) => `${name}#${each}`) : [name]) {
      const option = new Option(choice, choice);
      option.dataset.sampleRate = sample_rate_hz;
      $("voice").add(option);
    }
  }
  // Opened now, so that the first turn does not wait for it. A failure shows on speaking.
  await connection.open(key).catch(() => {});
  $("speak").disabled = false;
  $("status").textContent = "Ready";
}

for (const [name, text] of Object.entries(EXAMPLES)) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.textContent = name;
  button.onclick = () => ($("text").value = text);
  $("examples").append(button);
}
$("text").value ||= EXAMPLES.Agent;
$("form").onsubmit = speak;
$("interrupt").onclick = () => turn.stop("Interrupted");
$("download").onclick = download;
$("speed").oninput = () => ($("speed-value").value = `${$("speed").valueAsNumber.toFixed(1)}×`);
addEventListener("resize", () => timeline.draw());
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Escape") turn?.stop("Interrupted");
  if (key === "Enter" && (ctrlKey || metaKey)) $("form").requestSubmit();
});
offerVoices();
