// The browser client's API. Messages are those of tts.proto, with their fields in camelCase.

/** Speaks turns through a gateway, one after another. Keep one for a whole conversation. */
export class Client {
  /** @param url The gateway's, which may be relative to the page's. */
  constructor(url?: string | URL, options?: ClientOptions);
  /**
   * Queues a turn behind any that are still speaking. Call it from a click or a key press the
   * first time, or the turn waits for one: see the `blocked` event.
   */
  speak(text: Text, options?: TurnOptions): Turn;
  /** Barge-in: silences and drops every turn. */
  cancel(): void;
  /** Connects now, so that the first turn need not. */
  connect(): Promise<void>;
  /** The voices that the key may use, the default first. */
  voices(): Promise<Voice[]>;
  /** Cancels, and releases the connection and the speakers until they are next needed. */
  close(): void;
}

export interface ClientOptions {
  /** Default "websocket". With "webrtc", a lost packet does not stall the audio behind it. */
  transport?: "websocket" | "webrtc";
  /**
   * A token, or a function that gets a new one whenever the client needs it. If the function gives
   * the whole answer of `POST /v1/tokens`, the token is renewed before the server refuses it.
   * If it throws, the turn is retried, and at last fails as "NOT_READY" with that `cause`.
   * A key works too, but every user of the page can then read it.
   */
  apiKey?: string | (() => Credential | Promise<Credential>);
  /** How often to retry a turn that is refused or cut off before any audio. Default 3. */
  retries?: number;
  /** How long to wait for a server that owes an answer. Default 30,000. */
  timeoutMs?: number;
  /** Of the WebSocket's audio, which the server resamples to this. Default 24,000. */
  sampleRateHz?: number;
}

export type Credential = string | { token: string; lifetime_s?: number };

/** Yield this among the tokens to have all text so far spoken, even half a sentence. */
export const FLUSH: symbol;

/** Text cut anywhere. Bytes are UTF-8, and null is no text, as in the deltas of chat APIs. */
export type Token = string | Uint8Array | typeof FLUSH | null | undefined;

export type Text = string | Iterable<Token> | AsyncIterable<Token> | ReadableStream<Token>;

/** The fields of `SynthesisConfig`, less those that the transport decides. */
export interface TurnOptions {
  voice?: string;
  language?: string;
  speed?: number;
  seed?: number;
  variation?: number;
  steps?: number;
  textFormat?: "written" | "verbatim" | "ssml";
  pronunciations?: { written: string; spoken?: string; ipa?: string; matchCase?: boolean }[];
  phonemes?: boolean;
  sentencePauseMs?: number;
  idleFlushMs?: number;
  maxWaitMs?: number;
  /** On the WebSocket, it bounds the audio that the page holds. Default 30,000. */
  maxLeadMs?: number;
  /** The page's W3C trace context. By default a new, sampled trace; null sends none. */
  traceparent?: string | null;
  /** Replaces the client's, as for an `onDemand` voice, which may first be downloaded. */
  timeoutMs?: number;
  /** Aborting it cancels the turn. */
  signal?: AbortSignal;
}

export interface Turn {
  /** Settles when the sound stops. Rejects with an `OnsetError`, or with what the tokens threw. */
  readonly played: Promise<Played>;
  readonly playedMs: number;
  readonly receivedMs: number;
  /** The text as written, up to the last word heard: what belongs in an agent's history. */
  readonly textHeard: string;
  /** The figures so far. The server gets them when the turn ends, under its trace. */
  readonly report: Report;
  /** With no `traceparent`, it is the server's: empty until the turn starts, or if it has none. */
  readonly traceId: string;
  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): this;
  /** Silences and drops this turn and those queued behind it. */
  cancel(): void;
}

/** `word` comes when it is heard. The server's events come as they arrive, which is earlier. */
export interface Events {
  /** For a voice without word timing, each segment is one word. */
  word: Word;
  /** The browser allows no sound until the user clicks or presses a key. The turn waits. */
  blocked: null;
  started: { encoding: string; sampleRateHz: number; voice: string; traceId: string };
  segment: Segment;
  /** Only from a voice that `sendsSegmentEnd`, whose segments come with an `endMs` of 0. */
  segmentEnd: { index: number; endMs: number };
  /** 16-bit PCM, on the WebSocket only. The client plays it. */
  audio: { data: ArrayBuffer; endMs: number };
  flushed: { textEnd: number; audioMs: number };
  finished: { audioMs: number; firstAudioMs: number; computeMs: number };
}

export interface Report {
  /**
   * From the first text, or from the end of the turn ahead, to sound from the speakers. On WebRTC
   * it leaves out the sound device's own delay.
   */
  firstSoundMs?: number;
  /** Silences that the network or the server caused. Waiting for text is not one. */
  gaps: number;
  gapMs: number;
  /** WebRTC only, as are `loss` and `concealedMs`. */
  jitterMs?: number;
  /** The share of packets that were lost, from 0 to 1. */
  loss?: number;
  /** Sound that the browser made up in place of lost or late packets. */
  concealedMs?: number;
}

export interface Played extends Report {
  playedMs: number;
  textHeard: string;
  interrupted: boolean;
  traceId: string;
}

/** Unlike the contract's code points, these offsets index a JavaScript string, as `slice` does. */
export interface Span {
  text: string;
  textStart: number;
  textEnd: number;
  startMs: number;
  endMs: number;
}

export interface Word extends Span {
  phonemes: { ipa: string; startMs: number; endMs: number }[];
}

export interface Segment extends Span {
  index: number;
  spokenText: string;
  steps: number;
  words: Word[];
}

export interface Voice {
  name: string;
  variants: string[];
  languages: string[];
  sampleRateHz: number;
  engine: string;
  hasWordTiming: boolean;
  hasPhonemeTiming: boolean;
  sendsSegmentEnd: boolean;
  onDemand: boolean;
  takesIpa: boolean;
  maxSteps: number;
}

/** A refused or failed call. */
export class OnsetError extends Error {
  /** The name of gRPC's status. */
  readonly code: string;
  /** What to branch on. A lost connection is "NOT_READY", and a timeout "DEADLINE_EXCEEDED". */
  readonly reason: string;
  readonly retryAfterMs?: number;
}
