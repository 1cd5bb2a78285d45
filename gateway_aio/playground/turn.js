// Shows one turn as it plays: its words, its figures and its timeline.

import { $, show } from "./dom.js";
import { Timeline } from "./timeline.js";
import { Transcript, readingOf } from "./transcript.js";

const TOKEN = /\s*\S{1,4}|\s+/gu;
const TOKEN_INTERVAL_MS = 30;
const REDRAW_MS = 50;
const LONG_WAIT_MS = 1500;

export class TurnView {
  /** Whether any segment had something to say. */
  hasSpeech = false;
  timeline = new Timeline($("timeline"));
  #transcript = new Transcript($("transcript"));
  #beganAt = performance.now();
  #turn;
  #chunks = [];
  #sampleRateHz = 0;
  #summary = null;
  #isBlocked = false;
  #isReplaced = false;

  constructor(client, text, isByToken, options) {
    $("reading").replaceChildren();
    if (!isByToken) this.#transcript.write(text);
    this.#turn = client
      .speak(isByToken ? this.#tokens(text) : text, options)
      .on("started", ({ sampleRateHz }) => (this.#sampleRateHz = sampleRateHz))
      .on("segment", (segment) => {
        this.hasSpeech ||= Boolean(segment.spokenText.trim());
        $("reading").append(readingOf(segment));
      })
      .on("audio", ({ data, endMs }) => {
        this.#chunks.push(new Blob([data])); // The browser may keep a blob on disk.
        this.timeline.received(this.#elapsedMs() / 1000, endMs / 1000);
      })
      .on("word", (word) => this.#transcript.light(word))
      .on("finished", (summary) => (this.#summary = summary))
      .on("blocked", () => (this.#isBlocked = true));
  }

  get status() {
    if (this.#turn.playedMs) return "Speaking";
    if (this.#isBlocked) return "Click to allow sound";
    return this.#elapsedMs() > LONG_WAIT_MS ? "Waiting for the voice" : "Starting";
  }

  get canDownload() {
    return Boolean(this.#summary && this.hasSpeech && this.#chunks.length);
  }

  /** Redraws, and calls `onRedraw`, until the turn ends. Settles as the turn's `played` does. */
  async follow(onRedraw) {
    const redrawing = setInterval(() => {
      this.#redraw();
      onRedraw();
    }, REDRAW_MS);
    try {
      return await this.#turn.played;
    } finally {
      clearInterval(redrawing);
      this.#transcript.dim();
      this.#redraw();
    }
  }

  interrupt() {
    this.#turn.cancel();
  }

  /** Interrupts the turn, and leaves the displays to the next one. */
  giveWay() {
    this.#isReplaced = true;
    this.interrupt();
  }

  toWav() {
    const size = this.#chunks.reduce((sum, chunk) => sum + chunk.size, 0);
    const format = [
      Uint32Array.of(16),
      Uint16Array.of(1, 1),
      Uint32Array.of(this.#sampleRateHz, this.#sampleRateHz * 2),
      Uint16Array.of(2, 16),
    ];
    const header = ["RIFF", Uint32Array.of(36 + size), "WAVEfmt ", ...format, "data"];
    return new Blob([...header, Uint32Array.of(size), ...this.#chunks], { type: "audio/wav" });
  }

  /** Feeds the text at a language model's pace. */
  async *#tokens(text) {
    for (const [token] of text.matchAll(TOKEN)) {
      this.#transcript.write(token);
      yield token;
      await new Promise((resolve) => setTimeout(resolve, TOKEN_INTERVAL_MS));
    }
  }

  #redraw() {
    if (this.#isReplaced) return;
    const { playedMs, receivedMs, traceId, report } = this.#turn;
    const { firstSoundMs, gaps, jitterMs, loss } = this.hasSpeech ? report : {};
    show("first-sound", duration(firstSoundMs));
    show("length", duration(this.hasSpeech ? receivedMs : null));
    const computeMs = this.hasSpeech ? this.#summary?.computeMs : null;
    show("compute", computeMs === 0 ? "cached" : duration(computeMs));
    show("gaps", String(gaps ?? "–"));
    show("jitter", duration(jitterMs));
    show("loss", loss == null ? "–" : `${(100 * loss).toFixed(1)}%`);
    show("trace", `Trace ${traceId}`);
    const seconds = this.#elapsedMs() / 1000;
    this.timeline.received(seconds, receivedMs / 1000);
    this.timeline.played(seconds, playedMs / 1000);
    this.timeline.draw();
  }

  #elapsedMs() {
    return performance.now() - this.#beganAt;
  }
}

function duration(ms) {
  if (ms == null) return "–";
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
