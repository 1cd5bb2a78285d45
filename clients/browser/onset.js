// Onset's browser client. onset.d.ts describes its API.
//
// A `Client` holds a queue of `Turn`s, and only one of them is ever being sent: the next goes out
// when the one ahead has all arrived, which is before it has been heard. So a retry or a new token
// cannot reorder turns, and the audio in hand is bounded however many are queued.
//
// A `Link` is one connection. Its `Transport`, a WebSocket or a WebRTC peer, gives each turn a
// `Playback`, which knows how much has been heard. Audio is scheduled as it arrives and never by a
// timer, so a throttled background tab plays on. The client's tick only follows the sound.

/** @import * as api from "./onset.js" */

const TICK_MS = 20;
const REPORT_EVERY_MS = 250;
const MAX_LEAD_MS = 30_000;
/** The next turn is sent once the turns ahead of it have less than this left to play. */
const HANDOVER_MS = 5000;
/** A sound device takes a moment to start. One that takes longer is waiting for a gesture. */
const BLOCKED_AFTER_MS = 1000;
const GESTURES = ["click", "keydown", "touchend"];
/** The server's encoder may keep this much of a segment until the next one. */
const HELD_BACK_MS = 100;
const MESSAGE_CHARACTERS = 8192;
const RETRY_MS = { first: 200, longest: 2000 };
const PREBUFFER_MS = { least: 40, most: 640 };
/** Audio that is due sooner than this may miss the audio thread, and overlap what follows it. */
const SCHEDULING_MS = 10;
const FADE_MS = 20;
/** Room for the next packet, which repairs a lost one. */
const JITTER_BUFFER_MS = 60;
const RTP_TICKS_PER_MS = 48;
const RENEW_AT_SHARE = 0.8;
/** A socket gets this share of `timeoutMs` to show that it is still alive. */
const SIGN_OF_LIFE_SHARE = 1 / 6;
const MESSAGE_TOO_BIG = 1009;
/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const CLIENT_OPTIONS = ["transport", "apiKey", "retries", "timeoutMs", "sampleRateHz"];

export const FLUSH = Symbol("flush");

/** @implements {api.OnsetError} */
export class OnsetError extends Error {
  name = "OnsetError";

  /**
   * @param {{ code: string, reason: string, message: string, retryAfterMs?: number }} error
   * @param {ErrorOptions} [options]
   */
  constructor({ code, reason, message, retryAfterMs }, options) {
    super(message, options);
    this.code = code;
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}

/** @implements {api.Client} */
export class Client {
  #gateway;
  #retries;
  #speakers;
  /** @type {Turn[]} */
  #turns = [];
  /** @type {Link | undefined} */
  #link;
  /** @type {number | undefined} */
  #ticker;

  /** @param {string | URL} url @param {api.ClientOptions} options */
  constructor(url = "http://127.0.0.1:8080", options = {}) {
    const { transport = "websocket", retries = 3, timeoutMs = 30_000 } = options;
    const unknown = Object.keys(options).find((name) => !CLIENT_OPTIONS.includes(name));
    if (unknown) {
      throw new TypeError(`unknown option ${unknown}; choose from ${CLIENT_OPTIONS.join(", ")}`);
    }
    if (transport !== "websocket" && transport !== "webrtc") {
      throw new TypeError(`transport is ${transport}; choose from websocket, webrtc`);
    }
    this.#gateway = new Gateway(url, options.apiKey, Math.min(timeoutMs, LONGEST_TIMER_MS));
    this.#retries = retries;
    this.#speakers = transport === "websocket" ? new Speakers(options.sampleRateHz) : null;
  }

  /** @param {api.Text} text @param {api.TurnOptions} options @returns {api.Turn} */
  speak(text, { signal, timeoutMs, traceparent = newTraceparent(), ...options } = {}) {
    const config = snakeCased(options);
    if (config.encoding || config.sample_rate_hz) {
      throw new TypeError("the transport decides a turn's encoding and sampleRateHz");
    }
    const turn = new Turn(new Outbox(text), config, traceparent, {
      retries: this.#retries,
      timeoutMs: timeoutMs ?? this.#gateway.timeoutMs,
      wake: () => queueMicrotask(this.#tick),
      cancel: () => this.#cancelFrom(turn),
    });
    this.#allowSound();
    this.#turns.push(turn);
    if (signal) turn.cancelOn(signal);
    this.#ticker ??= setInterval(this.#tick, TICK_MS);
    for (const gesture of GESTURES) addEventListener(gesture, this.#allowSound, true);
    queueMicrotask(this.#tick);
    return turn;
  }

  cancel() {
    for (const turn of this.#turns) turn.end({ interrupted: true });
  }

  async connect() {
    this.#allowSound();
    // A link that turns are playing on must stay, even if its token is old.
    await ((this.#turns.length && this.#link) || this.#usableLink()).opened;
  }

  /** @returns {Promise<api.Voice[]>} */
  voices() {
    return this.#gateway.inTime(new AbortController(), async (signal) => {
      const { token } = await this.#gateway.credential();
      return camelCased(await this.#gateway.call("v1/voices", token, signal)).voices;
    });
  }

  close() {
    this.cancel();
    this.#tick();
    this.#link?.close(notReady("the client was closed"));
    this.#speakers?.close();
  }

  #allowSound = () => (this.#speakers ?? this.#link?.transport)?.allowSound();

  /** @param {Turn} first */
  #cancelFrom(first) {
    if (first.isOver) return;
    for (const turn of this.#turns.slice(this.#turns.indexOf(first))) {
      turn.end({ interrupted: true });
    }
  }

  #tick = () => {
    // A turn that has ended stays until it is the head, since the server's cancel drops them all.
    while (this.#turns[0]?.isOver) {
      this.#turns.shift()?.release();
      if (this.#turns.length) this.#turns[0].queuedUntil = performance.now();
    }
    let aheadMs = 0;
    for (const turn of this.#turns) {
      const isHead = turn === this.#turns[0];
      if (turn.isDue && (isHead || (this.#link?.isUsable && aheadMs < HANDOVER_MS))) {
        turn.send(this.#usableLink(), aheadMs);
      }
      turn.tick(isHead);
      if (turn.isOver || !turn.hasArrived) break;
      aheadMs += turn.receivedMs - turn.playedMs;
    }
    if (!this.#turns.length) {
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      for (const gesture of GESTURES) removeEventListener(gesture, this.#allowSound, true);
    }
  };

  #usableLink() {
    if (this.#link?.isUsable) return this.#link;
    this.#link?.close(notReady("the connection was replaced"));
    return (this.#link = new Link(this.#gateway, this.#speakers));
  }
}

// Turns

/**
 * @typedef {object} Owner What a turn needs of its client.
 * @property {number} retries
 * @property {number} timeoutMs
 * @property {() => void} wake Has the queue looked at soon.
 * @property {() => void} cancel
 *
 * @typedef {object} Call One try at a turn, on one link.
 * @property {Link} link
 * @property {number} number
 * @property {Playback} [playback] Set once the link is open.
 */

/** @implements {api.Turn} */
class Turn {
  isOver = false;
  hasArrived = false;
  playedMs = 0;
  /** When the turn ahead of it ended, if there was one. */
  queuedUntil = 0;
  traceId;
  /** @type {Promise<api.Played>} */
  played;
  #outbox;
  #config;
  #traceparent;
  #owner;
  #transcript;
  #listeners = new EventTarget();
  /** @type {{ resolve(played: api.Played): void, reject(error: unknown): void } | undefined} */
  #settle;
  /** @type {Call | null} */
  #call = null;
  #tries = 0;
  #hasRenewedKey = false;
  #dueAt = 0;
  /** Events wait here until the first audio, so that a retry is invisible. @type {any[] | null} */
  #held = [];
  #hasStarted = false;
  #hasSentEnd = false;
  #isCutShort = false;
  /** Since when the server has owed audio. A silence that began earlier was a wait for text. */
  #owedSince = Infinity;
  #progressAt = 0;
  #blockedSince = Infinity;
  #isBlocked = false;
  #awaitedGesture = false;
  #polledAt = 0;
  /** @type {api.Report} */
  #report = { gaps: 0, gapMs: 0 };

  /**
   * @param {Outbox} outbox @param {any} config @param {string | null} traceparent
   * @param {Owner} owner
   */
  constructor(outbox, config, traceparent, owner) {
    this.#outbox = outbox;
    this.#config = config;
    this.#traceparent = traceparent;
    this.#owner = owner;
    this.#transcript = new Transcript(outbox);
    this.traceId = traceparent?.split("-")[1] ?? "";
    this.played = new Promise((resolve, reject) => (this.#settle = { resolve, reject }));
  }

  get receivedMs() {
    return this.#call?.playback?.receivedMs ?? 0;
  }

  get textHeard() {
    return this.#transcript.textHeard(this.playedMs);
  }

  get report() {
    return { ...this.#report, ...this.#call?.playback?.figures };
  }

  /** Whether it is waiting to be sent, for the first time or again. */
  get isDue() {
    return !this.isOver && !this.#call && performance.now() >= this.#dueAt;
  }

  /** @param {string} name @param {(event: any) => void} listener */
  on(name, listener) {
    this.#listeners.addEventListener(name, (/** @type {any} */ { detail }) => listener(detail));
    return this;
  }

  cancel() {
    this.#owner.cancel();
  }

  /** @param {AbortSignal} signal */
  cancelOn(signal) {
    const cancel = () => this.cancel();
    signal.addEventListener("abort", cancel);
    this.on("over", () => signal.removeEventListener("abort", cancel));
    if (signal.aborted) cancel();
  }

  /** Sends the text from its start. @param {Link} link @param {number} aheadMs */
  async send(link, aheadMs) {
    const number = link.add({
      onMessage: (message) => this.#receive(message),
      onLoss: (error) => this.#retryOrFail(error),
    });
    /** @type {Call} */
    const call = (this.#call = { link, number });
    const isCurrent = () => this.#call === call && !this.isOver;
    try {
      this.#outbox.message(0); // The first token and the connection are awaited side by side.
      await link.opened;
      if (!isCurrent()) return;
      const { transport } = link;
      call.playback = transport.playback(number);
      // A live track cannot wait for the listener, so its text has to.
      while (!call.playback.isLocal && transport.isBlocked && isCurrent()) await sleep(TICK_MS);
      for (let index = 0; !this.#hasSentEnd; index++) {
        const message = { turn: number, ...(await this.#outbox.message(index)) };
        if (!isCurrent()) return;
        if (index) transport.send(message);
        else transport.begin({ ...message, traceparent: this.#traceparent }, this.#config, aheadMs);
        this.#hasSentEnd = Boolean(message.end);
      }
      this.#noteProgress();
    } catch (error) {
      if (isCurrent()) this.#retryOrFail(error);
    }
  }

  /** Follows the sound. @param {boolean} isHead */
  tick(isHead) {
    const now = performance.now();
    const call = this.#call;
    if (this.isOver || !call?.playback) return;
    this.#noteBlocking(call.link.transport.isBlocked, now);
    this.#advance(call.playback.playedMs, now);
    if (this.isOver) return;
    if (now - this.#polledAt >= REPORT_EVERY_MS && this.receivedMs) {
      this.#polledAt = now;
      call.playback.poll(this.#isBlocked, this.hasArrived);
    }
    const isWaiting = this.#owedSince <= now || this.playedMs < this.receivedMs;
    const patienceMs = this.#owner.timeoutMs + (this.#config.max_wait_ms ?? 0);
    if (this.hasArrived && isHead && this.playedMs >= this.receivedMs) {
      this.end({ interrupted: false });
    } else if (!isHead || this.#isBlocked || !isWaiting) {
      this.#progressAt = now;
    } else if (now - this.#progressAt > patienceMs) {
      this.end({ error: timedOut(patienceMs) });
      call.link.retire();
    }
  }

  /** @param {{ interrupted: boolean } | { error: unknown }} ending */
  end(ending) {
    if (this.isOver) return;
    this.isOver = true;
    this.#isCutShort = "error" in ending || ending.interrupted;
    this.playedMs = Math.max(this.playedMs, this.#call?.playback?.playedMs ?? 0);
    this.#call?.playback?.end(this.#isCutShort);
    this.#outbox.close();
    this.#emit("over", null);
    if ("error" in ending) {
      this.#settle?.reject(ending.error);
    } else {
      const { playedMs, textHeard, traceId, report } = this;
      this.#settle?.resolve({ playedMs, textHeard, traceId, ...ending, ...report });
    }
    this.#owner.wake();
  }

  /** Leaves the link, with a cancel if the turn was cut short, and a report if it had started. */
  release() {
    if (!this.#call) return;
    const { link, number } = this.#call;
    link.remove(number);
    if (this.#isCutShort) link.transport.cancel();
    if (this.#hasStarted) link.transport.send({ turn: number, report: bounded(this.report) });
  }

  /** @param {any} message An event in camelCase, or `{ data }` for a binary frame. */
  #receive(message) {
    if (this.isOver) return;
    if (message.error) return this.#retryOrFail(new OnsetError(message.error));
    this.#hasStarted ||= Boolean(message.started);
    if (this.#held && (message.started || message.segment)) {
      this.#held.push(message);
    } else {
      const held = this.#held ?? [];
      this.#held = null;
      for (const each of [...held, message]) if (!this.isOver) this.#take(each);
    }
    this.#noteProgress();
  }

  /** @param {any} message */
  #take({ data, onTrack, started, segment, segmentEnd, flushed, finished }) {
    if (data || onTrack) this.#play(data ?? onTrack);
    if (data) this.#emit("audio", { data, endMs: this.receivedMs });
    if (started) {
      this.traceId = started.traceId || this.traceId;
      this.#emit("started", started);
    }
    if (segment) this.#emit("segment", this.#transcript.add(segment));
    if (segmentEnd) {
      this.#transcript.endSegment(segmentEnd.endMs);
      this.#emit("segmentEnd", segmentEnd);
    }
    if (flushed)
      this.#emit("flushed", { ...flushed, textEnd: this.#outbox.indexOf(flushed.textEnd) });
    if (finished) {
      this.hasArrived = true;
      this.#emit("finished", finished);
      this.#owner.wake();
    }
  }

  /** @param {any} audio */
  #play(audio) {
    const gapMs = this.#call?.playback?.add(audio, performance.now() - this.#owedSince);
    if (gapMs) {
      this.#report.gaps += 1;
      this.#report.gapMs += Math.round(gapMs);
    }
  }

  #noteProgress() {
    const now = (this.#progressAt = performance.now());
    const isInSegment = this.#transcript.announcedMs > this.receivedMs + HELD_BACK_MS;
    const isOwed = !this.hasArrived && (this.#hasSentEnd || isInSegment);
    this.#owedSince = isOwed ? Math.min(this.#owedSince, now) : Infinity;
  }

  /** @param {boolean} isSilenced @param {number} now */
  #noteBlocking(isSilenced, now) {
    this.#blockedSince = isSilenced ? Math.min(this.#blockedSince, now) : Infinity;
    const isNews = !this.#isBlocked;
    this.#isBlocked = now - this.#blockedSince > BLOCKED_AFTER_MS;
    this.#awaitedGesture ||= this.#isBlocked && !navigator.userActivation?.hasBeenActive;
    if (this.#isBlocked && isNews) this.#emit("blocked", null);
  }

  /** @param {number} playedMs @param {number} now */
  #advance(playedMs, now) {
    if (playedMs <= this.playedMs) return;
    if (!this.playedMs && !this.#awaitedGesture) {
      const askedAt = Math.max(this.#outbox.firstTextAt, this.queuedUntil);
      this.#report.firstSoundMs = Math.max(0, Math.round(now - playedMs - askedAt));
    }
    [this.playedMs, this.#progressAt] = [playedMs, now];
    for (const word of this.#transcript.reach(playedMs)) if (!this.isOver) this.#emit("word", word);
  }

  /** @param {unknown} error */
  #retryOrFail(error) {
    const call = this.#call;
    // Audio that is all in hand outlives its socket.
    if (this.isOver || !call || (this.hasArrived && call.playback?.isLocal)) return;
    if (!(error instanceof OnsetError)) return this.end({ error });
    // A new link may reach another gateway, and has a new token.
    if (error.reason === "NOT_READY" || error.reason === "BAD_KEY") call.link.retire();
    const delayMs = this.#held && this.#retryDelayMs(error);
    if (delayMs == null) return this.end({ error });
    call.link.remove(call.number);
    this.#call = null;
    if (error.reason === "BAD_KEY") this.#hasRenewedKey = true;
    else this.#tries += 1;
    this.#dueAt = performance.now() + delayMs;
    this.#held = [];
    this.#hasStarted = this.#hasSentEnd = false;
    this.#owedSince = Infinity;
    this.#owner.wake();
  }

  /** Null if there is to be no retry. @param {OnsetError} error */
  #retryDelayMs({ reason, retryAfterMs }) {
    if (reason === "BAD_KEY") return this.#hasRenewedKey ? null : 0;
    if (this.#tries >= this.#owner.retries) return null;
    if (reason !== "NOT_READY" && retryAfterMs == null) return null;
    // Jitter on top of the server's delay, or those refused together would return together.
    const ceilingMs = Math.min(RETRY_MS.first * 2 ** this.#tries, RETRY_MS.longest);
    return (retryAfterMs ?? 0) + (0.25 + 0.75 * Math.random()) * ceilingMs;
  }

  /** A listener that throws is reported to the page, and harms no turn. */
  #emit(/** @type {string} */ name, /** @type {unknown} */ detail) {
    this.#listeners.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

/** @typedef {{ text?: string, flush?: true, end?: true }} TextMessage */

/** A turn's text as messages. It keeps them, so that a retry can send them again. */
class Outbox {
  text = "";
  firstTextAt = 0;
  #tokens;
  #source;
  /** @type {Promise<TextMessage>[]} */
  #messages = [];
  /** The string index of each code point, and of the end. */
  #indexes = [0];

  /** @param {api.Text} text */
  constructor(text) {
    this.#tokens = iteratorOf(text);
    this.#source = this.#read(typeof text === "string");
    if (typeof text === "string") this.firstTextAt = performance.now();
  }

  /** @param {number} index */
  message(index) {
    if (index === this.#messages.length) {
      this.#messages.push(this.#source.next().then(({ value }) => value ?? { end: true }));
      this.#messages[index].catch(() => {}); // Whoever waits for it reports a failure.
    }
    return this.#messages[index];
  }

  /** @param {number} codePoints */
  indexOf(codePoints) {
    return this.#indexes[codePoints] ?? this.text.length;
  }

  /** Tells the source of the tokens to stop, which may end a language model's request. */
  close() {
    Promise.resolve()
      .then(() => this.#tokens.return?.())
      .catch(() => {});
  }

  /** @param {boolean} isWhole @returns {AsyncGenerator<TextMessage, void>} */
  async *#read(isWhole) {
    const decoder = new TextDecoder();
    let [unsent, sinceRest] = ["", 0];
    for (let next; !(next = await this.#tokens.next()).done; sinceRest++) {
      const token = next.value;
      if (token) this.firstTextAt ||= performance.now();
      if (token === FLUSH) yield { flush: true };
      else if (typeof token === "string") unsent += token;
      else if (token instanceof Uint8Array) unsent += decoder.decode(token, { stream: true });
      else if (token != null)
        throw new TypeError(`a token is a string, bytes or FLUSH, not ${typeof token}`);
      do {
        // A source that never waits would otherwise freeze the page, and outrun a refusal.
        if (sinceRest >= MESSAGE_CHARACTERS) {
          sinceRest = 0;
          await sleep(TICK_MS);
        }
        // Half a surrogate pair cannot be sent, so it waits for its other half.
        const text = unsent.slice(0, MESSAGE_CHARACTERS).replace(/[\ud800-\udbff]$/, "");
        if (!text) break;
        unsent = unsent.slice(text.length);
        sinceRest += text.length;
        yield { text: this.#keep(text), ...(isWhole && !unsent && { end: true }) };
      } while (unsent);
    }
  }

  /** @param {string} text */
  #keep(text) {
    let index = this.text.length;
    for (const character of text) this.#indexes.push((index += character.length));
    this.text += text;
    return text.toWellFormed();
  }
}

/** A turn's segments and words, with offsets that index its text as a JavaScript string. */
class Transcript {
  #outbox;
  /** @type {{ segment: api.Segment, words: api.Word[] }[]} */
  #segments = [];
  /** @type {api.Word[]} */
  #unreached = [];

  /** @param {Outbox} outbox */
  constructor(outbox) {
    this.#outbox = outbox;
  }

  /** Where the last segment's audio ends. Infinity, while its voice has yet to say. */
  get announcedMs() {
    const last = this.#segments.at(-1);
    return last ? last.segment.endMs || Infinity : 0;
  }

  /** @param {api.Segment} segment */
  add(segment) {
    for (const span of [segment, ...segment.words]) {
      span.textStart = this.#outbox.indexOf(span.textStart);
      span.textEnd = this.#outbox.indexOf(span.textEnd);
    }
    const { text, textStart, textEnd, startMs, endMs } = segment;
    const isUntimed = !segment.words.length && segment.spokenText;
    const words = isUntimed
      ? [{ text, textStart, textEnd, startMs, endMs, phonemes: [] }]
      : segment.words;
    this.#segments.push({ segment, words });
    this.#unreached.push(...words);
    return segment;
  }

  /** @param {number} endMs */
  endSegment(endMs) {
    const last = this.#segments.at(-1);
    for (const span of last ? [last.segment, ...last.words] : []) span.endMs ||= endMs;
  }

  /** Returns the words that have begun since the last call. @param {number} playedMs */
  reach(playedMs) {
    const next = this.#unreached.findIndex((word) => word.startMs > playedMs);
    return this.#unreached.splice(0, next < 0 ? Infinity : next);
  }

  /** @param {number} playedMs */
  textHeard(playedMs) {
    // The server rounds its times.
    const isHeard = (/** @type {api.Span} */ { endMs }) => endMs > 0 && endMs <= playedMs + 1;
    let end = 0;
    for (const { segment, words } of this.#segments) {
      if (!isHeard(words.at(-1) ?? segment)) {
        end = words.findLast(isHeard)?.textEnd ?? end;
        break;
      }
      end = segment.textEnd;
    }
    return this.#outbox.text.slice(0, end).trimEnd();
  }
}

// Playing

/**
 * @typedef {object} Playback One turn's audio on its way to the listener.
 * @property {boolean} isLocal Whether audio that has been received needs no link.
 * @property {number} receivedMs
 * @property {number} playedMs
 * @property {Partial<api.Report>} figures What only this transport can measure.
 * @property {(audio: any, owedForMs: number) => number} add
 *   Returns the length of the gap before this audio, or 0. A silence is a gap only if audio has
 *   been owed since it began.
 * @property {(isBlocked: boolean, hasArrived: boolean) => void} poll
 * @property {(isCutShort: boolean) => void} end
 */

/** The WebSocket's output. It runs at the audio's own rate: resampling each chunk would click. */
class Speakers {
  /** The frame after the last audio that is scheduled. */
  freeFrom = 0;
  /** Doubled by each gap, and halved by each turn without one. */
  prebufferMs = PREBUFFER_MS.least;
  /** @type {AudioContext | undefined} */
  #context;

  constructor(sampleRateHz = 24_000) {
    this.sampleRateHz = sampleRateHz;
  }

  get context() {
    return (this.#context ??= new AudioContext({ sampleRate: this.sampleRateHz }));
  }

  allowSound() {
    if (this.context.state !== "running") this.context.resume().catch(() => {});
  }

  close() {
    const context = this.#context;
    setTimeout(() => context?.close(), 2 * FADE_MS);
    [this.#context, this.freeFrom] = [undefined, 0];
  }
}

/**
 * Plays PCM through Web Audio, each chunk from the very frame after the last.
 * @implements {Playback}
 */
class PcmPlayback {
  isLocal = true;
  figures = {};
  #speakers;
  #context;
  #volume;
  #report;
  /** @type {Set<AudioBufferSourceNode>} */
  #sources = new Set();
  #samples = 0;
  /**
   * Each stretch without a break: the context's frame at its start, and its samples of the turn.
   * @type {{ frame: number, from: number, to: number }[]}
   */
  #runs = [];
  #hadGap = false;

  /** @param {Speakers} speakers @param {(playback: object) => void} report */
  constructor(speakers, report) {
    this.#speakers = speakers;
    this.#context = speakers.context;
    this.#volume = new GainNode(this.#context);
    this.#report = report;
  }

  get receivedMs() {
    return this.#ms(this.#samples);
  }

  get playedMs() {
    const { currentTime, baseLatency, outputLatency = 0 } = this.#context;
    return this.#positionMs(currentTime - baseLatency - outputLatency);
  }

  /** @param {ArrayBuffer} data @param {number} owedForMs */
  add(data, owedForMs) {
    const [speakers, { currentTime, sampleRate }] = [this.#speakers, this.#context];
    const pcm = new Int16Array(data);
    if (!pcm.length) return 0;
    const buffer = new AudioBuffer({ length: pcm.length, sampleRate });
    const channel = buffer.getChannelData(0);
    for (let i = 0; i < pcm.length; i++) channel[i] = pcm[i] / 32768;
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#volume).connect(this.#context.destination);
    source.onended = () => this.#sources.delete(source);
    this.#sources.add(source);

    const dryMs = 1000 * currentTime - this.#ms(speakers.freeFrom);
    const hasRunDry = dryMs > -SCHEDULING_MS;
    const isGap = hasRunDry && this.#samples > 0 && owedForMs >= dryMs;
    if (isGap) speakers.prebufferMs = Math.min(2 * speakers.prebufferMs, PREBUFFER_MS.most);
    this.#hadGap ||= isGap;
    const restart = Math.ceil((currentTime + speakers.prebufferMs / 1000) * sampleRate);
    const frame = hasRunDry ? restart : speakers.freeFrom;
    source.start(frame / sampleRate);

    if (hasRunDry || !this.#samples) this.#runs.push({ frame, from: this.#samples, to: 0 });
    this.#runs[this.#runs.length - 1].to = this.#samples += pcm.length;
    speakers.freeFrom = frame + pcm.length;
    return isGap ? dryMs + speakers.prebufferMs : 0;
  }

  /** Tells the server where the listener is. @param {boolean} paused @param {boolean} hasArrived */
  poll(paused, hasArrived) {
    // The audio thread, not the ear, is what must not run dry.
    const playedMs = Math.floor(this.#positionMs(this.#context.currentTime));
    if (!hasArrived && (playedMs || paused)) this.#report({ played_ms: playedMs, paused });
  }

  /** @param {boolean} isCutShort */
  end(isCutShort) {
    const [speakers, { currentTime }] = [this.#speakers, this.#context];
    if (!this.#hadGap)
      speakers.prebufferMs = Math.max(speakers.prebufferMs / 2, PREBUFFER_MS.least);
    if (isCutShort && this.#runs.length) {
      // Stopping dead would click.
      const silentAt = currentTime + FADE_MS / 1000;
      this.#volume.gain.setValueAtTime(1, currentTime).linearRampToValueAtTime(0, silentAt);
      for (const source of this.#sources) source.stop(silentAt);
      speakers.freeFrom = Math.min(speakers.freeFrom, this.#runs[0].frame);
    }
    setTimeout(() => this.#volume.disconnect(), 10 * FADE_MS);
  }

  /** @param {number} time On the context's clock. */
  #positionMs(time) {
    const now = time * this.#context.sampleRate;
    const run = this.#runs.findLast(({ frame }) => frame <= now);
    return run ? this.#ms(Math.min(run.from + now - run.frame, run.to)) : 0;
  }

  /** @param {number} samples */
  #ms(samples) {
    return (1000 * samples) / this.#context.sampleRate;
  }
}

/**
 * Where some audio lies in its turn, and where it starts in the track.
 * @typedef {{ startMs: number, endMs: number, rtpTimestamp: number }} OnTrack
 */

/**
 * Follows a turn through the WebRTC track, which the browser plays by itself.
 * @implements {Playback}
 */
class TrackPlayback {
  isLocal = false;
  receivedMs = 0;
  /** @type {Partial<api.Report>} */
  figures = {};
  #receiver;
  /** Each stretch without a break. @type {OnTrack[]} */
  #runs = [];
  /** The track's counters when the turn began to sound. @type {any} */
  #baseline;
  #isOver = false;

  /** @param {RTCRtpReceiver} receiver */
  constructor(receiver) {
    this.#receiver = receiver;
  }

  get playedMs() {
    const now = this.#receiver.getSynchronizationSources()[0]?.rtpTimestamp;
    if (now === undefined) return 0;
    const run = this.#runs.findLast(({ rtpTimestamp }) => rtpMs(rtpTimestamp, now) >= 0);
    return run ? Math.min(run.startMs + rtpMs(run.rtpTimestamp, now), run.endMs) : 0;
  }

  /** @param {OnTrack} piece @param {number} owedForMs */
  add(piece, owedForMs) {
    const run = this.#runs.at(-1);
    const silenceMs = run
      ? rtpMs(run.rtpTimestamp, piece.rtpTimestamp) - (piece.startMs - run.startMs)
      : 0;
    this.receivedMs = piece.endMs;
    // Pieces that touch differ only by rounding.
    if (run && silenceMs < SCHEDULING_MS) {
      run.endMs = piece.endMs;
      return 0;
    }
    this.#runs.push(piece);
    return owedForMs >= silenceMs ? silenceMs : 0;
  }

  async poll() {
    if (!this.playedMs) return; // The idle track before a turn would count as concealed.
    const stats = await this.#receiver.getStats().catch(() => new Map());
    const now = [...stats.values()].find(({ type }) => type === "inbound-rtp");
    if (!now || this.#isOver) return;
    const before = (this.#baseline ??= now);
    const more = (/** @type {string} */ name) => (now[name] ?? 0) - (before[name] ?? 0);
    const lost = Math.max(0, more("packetsLost"));
    const concealed = more("concealedSamples") - more("silentConcealedSamples");
    this.figures = {
      jitterMs: 1000 * (now.jitter ?? 0),
      loss: lost && lost / (lost + more("packetsReceived")),
      concealedMs: Math.max(0, Math.round(concealed / RTP_TICKS_PER_MS)),
    };
  }

  end() {
    this.#isOver = true;
  }
}

// Connections

/**
 * @typedef {object} Transport Carries the messages of /v1/stream, and the audio.
 * @property {(credential: Credential, signal: AbortSignal) => Promise<Credential>} open
 *   Resolves to the credential that its turns will use.
 * @property {(message: object, config: object, aheadMs: number) => void} begin
 *   Sends a turn's first message.
 * @property {(message: object) => void} send Drops the message if the connection is not open.
 * @property {() => void} cancel
 * @property {(number: number) => Playback} playback
 * @property {boolean} isBlocked Whether the browser is keeping its sound back.
 * @property {() => void} allowSound Works during a gesture, and in most browsers ever after one.
 * @property {() => void} close
 *
 * @typedef {{ token: string, lifetime_s?: number }} Credential
 * @typedef {{ onMessage(message: any): void, onLoss(error: unknown): void }} Receiver
 */

/** One connection and the turns on it. It is used until it fails or its token is old. */
class Link {
  /** @type {Transport} */
  transport;
  opened;
  /** @type {Map<number, Receiver>} */
  #turns = new Map();
  #lastNumber = 0;
  #renewAt = Infinity;
  #closing = new AbortController();

  /** @param {Gateway} gateway @param {Speakers | null} speakers Null for WebRTC. */
  constructor(gateway, speakers) {
    /** @type {Receiver} */
    const receiver = {
      onMessage: (message) => this.#turns.get(message.turn)?.onMessage(message),
      onLoss: (error) => this.close(error),
    };
    this.transport = speakers
      ? new Socket(gateway, receiver, speakers)
      : new Peer(gateway, receiver);
    this.opened = gateway.inTime(this.#closing, async (signal) => {
      const given = await gateway.credential();
      signal.throwIfAborted();
      const { lifetime_s = Infinity } = await this.transport.open(given, signal);
      this.#renewAt = Date.now() + 1000 * RENEW_AT_SHARE * lifetime_s;
    });
    this.opened.catch((error) => this.close(error));
  }

  get isUsable() {
    return !this.#closing.signal.aborted && Date.now() < this.#renewAt;
  }

  /** Returns the turn's number. @param {Receiver} turn */
  add(turn) {
    this.#turns.set(++this.#lastNumber, turn);
    return this.#lastNumber;
  }

  /** @param {number} number */
  remove(number) {
    this.#turns.delete(number);
  }

  /** Lets its turns play on, and has the next one take a new link. */
  retire() {
    this.#renewAt = 0;
  }

  /** @param {unknown} error What its turns are told. */
  close(error) {
    this.#closing.abort(error);
    this.transport.close();
    const turns = [...this.#turns.values()];
    this.#turns.clear();
    for (const turn of turns) turn.onLoss(error);
  }
}

/** The WebSocket, whose binary frames are PCM. @implements {Transport} */
class Socket {
  #gateway;
  #receiver;
  #speakers;
  /** @type {WebSocket | undefined} */
  #socket;
  /** Audio frames carry no number: they belong to the turn that started last. */
  #sounding = 0;
  /** @type {number | undefined} */
  #deathTimer;

  /** @param {Gateway} gateway @param {Receiver} receiver @param {Speakers} speakers */
  constructor(gateway, receiver, speakers) {
    this.#gateway = gateway;
    this.#receiver = receiver;
    this.#speakers = speakers;
  }

  get isBlocked() {
    return this.#speakers.context.state !== "running";
  }

  /** @param {Credential} credential @param {AbortSignal} signal */
  async open(credential, signal) {
    // The subprotocol is the only header that a page can set, and it takes only a token.
    if (credential.token && !/^onset-token\.[\w.]+$/.test(credential.token)) {
      credential = await this.#gateway.call("v1/tokens", credential.token, signal, {});
    }
    const url = this.#gateway.url("v1/stream").replace(/^http/, "ws");
    try {
      const socket = (this.#socket = new WebSocket(url, credential.token || []));
      socket.binaryType = "arraybuffer";
      await new Promise((resolve, reject) => ([socket.onopen, socket.onclose] = [resolve, reject]));
      socket.onmessage = ({ data }) => this.#receive(data);
      socket.onclose = ({ code }) =>
        this.#receiver.onLoss(code === MESSAGE_TOO_BIG ? tooBig() : lost());
      return credential;
    } catch {
      // A page is not told why a handshake failed, but a plain request fails in the same way.
      await this.#gateway.call("v1/voices", credential.token, signal);
      throw notReady(
        "the server answers, but its WebSocket does not: check any proxy, and --allow-origin",
      );
    }
  }

  /** @param {object} message @param {object} config @param {number} aheadMs */
  begin(message, config, aheadMs) {
    const pacing = { max_lead_ms: MAX_LEAD_MS, start_delay_ms: Math.round(aheadMs) };
    // A socket can die unnoticed, as when a laptop sleeps. A cancel is answered at once, and
    // there is no unfinished turn for it to drop.
    this.send({
      ...message,
      cancel: true,
      config: { ...pacing, ...config, sample_rate_hz: this.#speakers.sampleRateHz },
    });
    const patienceMs = SIGN_OF_LIFE_SHARE * this.#gateway.timeoutMs;
    this.#deathTimer ??= setTimeout(() => this.#receiver.onLoss(lost()), patienceMs);
  }

  /** @param {object} message */
  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  cancel() {
    this.send({ cancel: true });
  }

  /** @param {number} turn */
  playback(turn) {
    return new PcmPlayback(this.#speakers, (playback) => this.send({ turn, playback }));
  }

  allowSound() {
    this.#speakers.allowSound();
  }

  close() {
    clearTimeout(this.#deathTimer);
    this.#socket?.close();
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    clearTimeout(this.#deathTimer);
    this.#deathTimer = undefined;
    const message =
      typeof data === "string" ? camelCased(JSON.parse(data)) : { turn: this.#sounding, data };
    if (message.started) this.#sounding = message.turn;
    this.#receiver.onMessage(message);
  }
}

/**
 * WebRTC: a data channel for the messages, and an Opus track that the server paces.
 * @implements {Transport}
 */
class Peer {
  #gateway;
  #receiver;
  #audio = new Audio();
  /** @type {RTCPeerConnection | undefined} */
  #connection;
  /** @type {RTCDataChannel | undefined} */
  #channel;
  #unansweredCancels = 0;
  /** @type {number | undefined} */
  #deathTimer;

  /** @param {Gateway} gateway @param {Receiver} receiver */
  constructor(gateway, receiver) {
    this.#gateway = gateway;
    this.#receiver = receiver;
  }

  get isBlocked() {
    return this.#audio.paused;
  }

  /** @param {Credential} credential @param {AbortSignal} signal */
  async open(credential, signal) {
    const { ice_servers } = await this.#gateway.call("v1/webrtc", credential.token, signal);
    const connection = new RTCPeerConnection({
      iceServers: ice_servers,
      bundlePolicy: "max-bundle",
    });
    this.#connection = connection;
    const { receiver } = connection.addTransceiver("audio", { direction: "recvonly" });
    receiver.jitterBufferTarget = JITTER_BUFFER_MS;
    this.#audio.srcObject = new MediaStream([receiver.track]);
    const channel = (this.#channel = connection.createDataChannel("onset"));
    channel.onmessage = ({ data }) => this.#receive(camelCased(JSON.parse(data)));
    channel.onclose = () => this.#receiver.onLoss(lost());
    // On a busy machine it opens before `setRemoteDescription` resolves.
    const opened = new Promise((resolve) => (channel.onopen = resolve));
    connection.onconnectionstatechange = () => this.#watch(connection.connectionState);

    // The gateway answers whatever address calls it, so the offer need not wait for candidates.
    await connection.setLocalDescription();
    const offer = { type: "offer", sdp: connection.localDescription?.sdp };
    const answer = await this.#gateway.call("v1/webrtc", credential.token, signal, offer);
    await connection.setRemoteDescription(answer);
    await opened;
    this.allowSound();
    return credential;
  }

  /** @param {object} message @param {object} config */
  begin(message, config) {
    this.send({ ...message, config });
  }

  /** @param {object} message */
  send(message) {
    if (this.#channel?.readyState !== "open") return;
    const json = JSON.stringify(message);
    const mostBytes = this.#connection?.sctp?.maxMessageSize ?? Infinity;
    if (new TextEncoder().encode(json).length > mostBytes) throw tooBig();
    this.#channel.send(json);
  }

  /** The track is muted until the server has emptied it. */
  cancel() {
    if (this.#channel?.readyState !== "open") return;
    this.#audio.muted = true;
    this.#unansweredCancels += 1;
    this.send({ cancel: true });
  }

  playback() {
    return new TrackPlayback(/** @type {RTCPeerConnection} */ (this.#connection).getReceivers()[0]);
  }

  allowSound() {
    if (this.#audio.srcObject && this.#audio.paused) this.#audio.play().catch(() => {});
  }

  close() {
    clearTimeout(this.#deathTimer);
    this.#connection?.close();
    this.#audio.srcObject = null;
  }

  /** @param {any} message */
  #receive(message) {
    const unmute = () => (this.#audio.muted = this.#unansweredCancels > 0);
    if (message.cancelled) {
      this.#unansweredCancels -= 1;
      setTimeout(unmute, 2 * JITTER_BUFFER_MS);
    }
    if (message.onTrack) unmute();
    this.#receiver.onMessage(message);
  }

  /** "disconnected" often heals by itself, so it gets a little time. @param {string} state */
  #watch(state) {
    clearTimeout(this.#deathTimer);
    const hasOpened = this.#channel?.readyState !== "connecting";
    const unreachable = "WebRTC cannot connect: its UDP port may be closed, so try the WebSocket";
    const lose = () => this.#receiver.onLoss(hasOpened ? lost() : unsupported(unreachable));
    if (state === "failed") lose();
    if (state === "disconnected") {
      this.#deathTimer = setTimeout(lose, SIGN_OF_LIFE_SHARE * this.#gateway.timeoutMs);
    }
  }
}

/** The gateway's plain HTTP routes, and the credential that they need. */
class Gateway {
  #base;
  #apiKey;

  /**
   * @param {string | URL} url
   * @param {api.ClientOptions["apiKey"]} apiKey
   * @param {number} timeoutMs
   */
  constructor(url, apiKey, timeoutMs) {
    if (typeof url !== "string" && !(url instanceof URL)) {
      throw new TypeError("the gateway's URL comes first, and then the options");
    }
    this.#base = new URL(String(url).replace(/^ws(?=s?:)/, "http"), globalThis.location?.href);
    if (!/^https?:$/.test(this.#base.protocol)) {
      throw new TypeError(`expected a gateway's URL, such as http://127.0.0.1:8080, not ${url}`);
    }
    this.#base.pathname = this.#base.pathname.replace(/\/?$/, "/");
    this.#apiKey = apiKey;
    this.timeoutMs = timeoutMs;
  }

  /** @param {string} path */
  url(path) {
    return new URL(path, this.#base).href;
  }

  /** @returns {Promise<Credential>} */
  async credential() {
    let given;
    try {
      given = (typeof this.#apiKey === "function" ? await this.#apiKey() : this.#apiKey) ?? "";
    } catch (cause) {
      // No token can be made while the server restarts, so this is retried too.
      throw notReady(`the apiKey function failed: ${cause}`, { cause });
    }
    const { token, lifetime_s } =
      typeof given === "string" ? { token: given, lifetime_s: undefined } : given;
    if (typeof token !== "string") throw badKey("apiKey gave neither a string nor { token }");
    // `fetch` would refuse any other, with an error that looks like the network's.
    if (!/^[ -~]{0,4000}$/.test(token.trim())) {
      throw badKey("a key or token is plain ASCII text of at most 4,000 characters");
    }
    return { token: token.trim(), lifetime_s };
  }

  /**
   * A GET or, with a body, a POST. Resolves to the answer's JSON.
   * @param {string} path @param {string} token @param {AbortSignal} signal @param {object} [body]
   */
  async call(path, token, signal, body) {
    /** @type {RequestInit} */
    const request = {
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      cache: "no-store",
      signal,
    };
    const response = await fetch(this.url(path), request).catch(() => null);
    const answer = await response?.json().catch(() => null);
    signal.throwIfAborted();
    if (!response) throw notReady(this.#whyUnreachable());
    if (answer?.error?.reason) throw new OnsetError(camelCased(answer.error));
    if (response.ok && answer) return answer;
    throw notReady(
      `something other than Onset answers at ${this.#base}, with status ${response.status}`,
    );
  }

  /**
   * Runs the work until it is aborted, which it is after `timeoutMs`.
   * @template T @param {AbortController} control @param {(signal: AbortSignal) => Promise<T>} work
   * @returns {Promise<T>}
   */
  inTime(control, work) {
    const timer = setTimeout(() => control.abort(timedOut(this.timeoutMs)), this.timeoutMs);
    return new Promise((resolve, reject) => {
      control.signal.onabort = () => reject(control.signal.reason);
      work(control.signal).then(resolve, reject);
    }).finally(() => clearTimeout(timer));
  }

  /** The browser hides the cause from a page, so this names those that there can be. */
  #whyUnreachable() {
    const { origin, protocol } = this.#base;
    const causes = [`the server at ${origin} cannot be reached`];
    if (origin !== location.origin) causes.push(`its --allow-origin lacks ${location.origin}`);
    if (location.protocol === "https:" && protocol === "http:")
      causes.push("it needs HTTPS, as this page has");
    return causes.join(", or ");
  }
}

// Errors

/** @param {string} message @param {ErrorOptions} [options] */
const notReady = (message, options) =>
  new OnsetError({ code: "UNAVAILABLE", reason: "NOT_READY", message }, options);

/** @param {string} message */
const badKey = (message) => new OnsetError({ code: "UNAUTHENTICATED", reason: "BAD_KEY", message });

const lost = () => notReady("the connection to the server was lost");

/** @param {string} message */
const unsupported = (message) =>
  new OnsetError({ code: "INVALID_ARGUMENT", reason: "UNSUPPORTED_OPTION", message });

function tooBig() {
  const message = "the turn's options or text make a larger message than the server takes";
  return new OnsetError({ code: "INVALID_ARGUMENT", reason: "OVER_LIMIT", message });
}

/** @param {number} ms */
function timedOut(ms) {
  const message = `the server has not answered for ${ms / 1000} s`;
  return new OnsetError({ code: "DEADLINE_EXCEEDED", reason: "DEADLINE_EXCEEDED", message });
}

// Small parts

/** @param {any} text @returns {Iterator<api.Token> | AsyncIterator<api.Token>} */
function iteratorOf(text) {
  if (typeof text === "string") return [text].values();
  if (text instanceof ReadableStream) {
    // Not all browsers can iterate one, and its own iterator cancels only after a pending read.
    const reader = text.getReader();
    return /** @type {any} */ ({ next: () => reader.read(), return: () => reader.cancel() });
  }
  const iterate = text?.[Symbol.asyncIterator] ?? text?.[Symbol.iterator];
  if (!iterate) throw new TypeError("the text is a string, an iterable or a ReadableStream");
  return iterate.call(text);
}

/** Not `randomUUID`, which a page on plain HTTP lacks. */
function newTraceparent() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return `00-${hex.slice(0, 32)}-${hex.slice(32)}-01`;
}

/**
 * A report as the server takes it, which refuses one with any figure out of range.
 * @param {api.Report} report
 */
function bounded(report) {
  const most = /** @type {Record<string, number>} */ ({ gaps: 1000, jitterMs: 10_000 });
  const entries = Object.entries(report).map(([name, value]) => [
    name,
    Math.min(value, most[name] ?? 600_000),
  ]);
  return snakeCased(Object.fromEntries(entries));
}

/**
 * From one RTP timestamp to another, across the wrap at 32 bits.
 * @param {number} from @param {number} to
 */
const rtpMs = (from, to) => ((to - from) | 0) / RTP_TICKS_PER_MS;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {unknown} value */
const camelCased = (value) =>
  renamed(value, (name) => name.replace(/_(.)/g, (_, c) => c.toUpperCase()));

/** @param {unknown} value */
const snakeCased = (value) =>
  renamed(value, (name) => name.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`));

/**
 * Renames fields at every depth, and drops those with no value.
 * @param {any} value
 * @param {(name: string) => string} rename
 * @returns {any}
 */
function renamed(value, rename) {
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (!value || typeof value !== "object") return value;
  const given = Object.entries(value).filter(([, field]) => field != null);
  return Object.fromEntries(given.map(([name, field]) => [rename(name), renamed(field, rename)]));
}
