// A client of Onset. Messages are those of tts.proto, with their fields in camelCase.

import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";
import protobuf from "protobufjs";

const contract = fileURLToPath(new URL("tts.proto", import.meta.url));
const { TextToSpeechService } = grpc.loadPackageDefinition(
  protoLoader.loadSync(contract, { defaults: true, enums: String }),
).onset.v1;

// The fields of google.rpc that an error's details use.
const { Status, ErrorInfo, RetryInfo } = protobuf.parse(`syntax = "proto3";
  message Status { repeated Any details = 3; }
  message Any { string type_url = 1; bytes value = 2; }
  message ErrorInfo { string reason = 1; }
  message RetryInfo { Duration retry_delay = 1; }
  message Duration { uint32 seconds = 1; int32 nanos = 2; }`).root;

/** Yield this among the tokens to have all text so far spoken, even half a sentence. */
export const FLUSH = Symbol("flush");

/** A refused or failed call: gRPC's `code`, a `reason` to branch on, and perhaps `retryAfterMs`. */
export class OnsetError extends Error {
  name = "OnsetError";

  constructor(error) {
    super(error.details, { cause: error });
    this.code = error.code;
    this.reason = error.code === grpc.status.UNAVAILABLE ? "NOT_READY" : grpc.status[error.code];
    const [status] = error.metadata.get("grpc-status-details-bin");
    for (const { typeUrl, value } of status ? Status.decode(status).details : []) {
      if (typeUrl.endsWith("/google.rpc.ErrorInfo")) {
        this.reason = ErrorInfo.decode(value).reason;
      } else if (typeUrl.endsWith("/google.rpc.RetryInfo")) {
        const delay = RetryInfo.decode(value).retryDelay;
        this.retryAfterMs = delay ? delay.seconds * 1e3 + delay.nanos / 1e6 : 0;
      }
    }
  }
}

export class Client {
  #stub;
  #apiKey;

  constructor(
    target = "127.0.0.1:50051",
    { credentials = grpc.credentials.createInsecure(), apiKey } = {},
  ) {
    this.#apiKey = apiKey;
    this.#stub = new TextToSpeechService(target, credentials, {
      "grpc.max_receive_message_length": 256 * 2 ** 20,
    });
  }

  /**
   * Speaks a string, or an iterable or async iterable of tokens. Each event has one of `started`,
   * `segment`, `audio`, `segment_end`, `flushed` and `finished`. To interrupt, leave the loop or
   * abort `signal`.
   */
  async *stream(text, { signal, ...config } = {}) {
    signal?.throwIfAborted();
    const messages = Readable.from(requests(text, checked(config)));
    const call = this.#stub.StreamSynthesize(this.#metadata(config));
    let tokenError;
    let finished = false;
    const cancel = () => call.cancel();
    signal?.addEventListener("abort", cancel);
    call.on("error", () => {}); // The loop below reports it, unless the caller has left.
    messages.pipe(call);
    messages.on("error", (error) => {
      tokenError = error;
      cancel();
    });
    try {
      for await (const event of call) {
        signal?.throwIfAborted();
        finished ||= Boolean(event.finished);
        yield event;
      }
      if (!finished) throw new Error("the service closed the stream before the turn had finished");
    } catch (error) {
      signal?.throwIfAborted();
      throw tokenError ?? explained(error);
    } finally {
      signal?.removeEventListener("abort", cancel);
      messages.destroy();
      cancel();
    }
  }

  /** Resolves to the whole turn: `audio`, `info`, `segments` and `summary`. */
  async synthesize(text, config = {}) {
    return this.#unary("Synthesize", { text, config: checked(config) });
  }

  async voices() {
    return (await this.#unary("ListVoices", {})).voices;
  }

  close() {
    this.#stub.close();
  }

  #metadata({ ordering } = {}) {
    const metadata = new grpc.Metadata();
    if (this.#apiKey) metadata.set("authorization", `Bearer ${this.#apiKey}`);
    if (ordering?.key) metadata.set("onset-ordering-key", percentEncoded(ordering.key));
    return metadata;
  }

  async #unary(method, request) {
    const metadata = this.#metadata(request.config);
    try {
      return await promisify(this.#stub[method]).call(this.#stub, request, metadata);
    } catch (error) {
      throw explained(error);
    }
  }
}

async function* requests(text, config) {
  if (typeof text === "string") {
    yield { config, text: text.toWellFormed(), end: true };
    return;
  }
  yield { config };
  let held = "";
  for await (const token of text) {
    if (token === FLUSH) {
      yield { flush: true };
    } else if (typeof token === "string") {
      // Half a surrogate pair cannot be sent, so it waits for its other half.
      const whole = held + token;
      held = /[\ud800-\udbff]$/.test(whole) ? whole.slice(-1) : "";
      yield { text: whole.slice(0, whole.length - held.length).toWellFormed() };
    } else if (token != null) {
      throw new TypeError(`a token is a string or FLUSH, not ${typeof token}`);
    }
  }
}

const Config = protobuf.loadSync(contract).resolveAll().lookupType("onset.v1.SynthesisConfig");

/** Lets enums be short ("mulaw"), and refuses the misspellings that protobuf.js would ignore. */
function checked(config) {
  const given = Object.entries(config).filter(([, value]) => value != null);
  const entries = given.map(([name, value]) => {
    if (!Config.fields[name]) throw new TypeError(`there is no option ${name}`);
    const { values } = Config.fields[name].resolvedType ?? {};
    if (!values) return [name, value];
    const full = Object.keys(values).find((key) => `_${key}`.endsWith(`_${value}`.toUpperCase()));
    if (!full) throw new TypeError(`${name} is ${value}; choose from ${Object.keys(values)}`);
    return [name, full];
  });
  return Object.fromEntries(entries);
}

/** Escapes just what the other clients do, since a balancer hashes the result. */
const percentEncoded = (key) =>
  encodeURIComponent(key).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );

const explained = (error) => (error.metadata ? new OnsetError(error) : error);
