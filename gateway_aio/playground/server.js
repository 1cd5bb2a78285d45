// The server as the page knows it: a key, a client for each transport, and a watch on its voices.

import { Client } from "../onset.js";

const ASK_EVERY_MS = 2000;
const PATIENCE_MS = 8000;

export class Server {
  #apiKey = ""; // Kept in memory only.
  #clients = new Map();
  #onAnswer;
  #asked = 0;
  #timer;

  /** `onAnswer` gets `{ voices }` or `{ error }` every few seconds, while the page is in view. */
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
    document.addEventListener("visibilitychange", () => document.hidden || this.ask());
  }

  get hasKey() {
    return Boolean(this.#apiKey);
  }

  useKey(apiKey) {
    for (const client of this.#clients.values()) client.close();
    this.#clients.clear();
    this.#apiKey = apiKey;
  }

  client(transport) {
    if (!this.#clients.has(transport)) {
      this.#clients.set(transport, new Client(".", { apiKey: this.#apiKey, transport }));
    }
    return this.#clients.get(transport);
  }

  /** Asks for the voices now. An answer that a later question has overtaken is dropped. */
  async ask() {
    clearTimeout(this.#timer);
    const question = ++this.#asked;
    const client = new Client(".", { apiKey: this.#apiKey, timeoutMs: PATIENCE_MS });
    const answer = await client.voices().then(
      (voices) => ({ voices }),
      (error) => ({ error }),
    );
    if (question !== this.#asked) return;
    this.#timer = setTimeout(() => document.hidden || this.ask(), ASK_EVERY_MS);
    this.#onAnswer(answer);
  }
}
