// The WebSocket at /v1/stream. It opens again when it is next needed.

export const bearer = (key) => (key ? { Authorization: `Bearer ${key}` } : {});

export class Connection {
  #socket = null;
  #opened = null;
  #listener;
  #renewAt = Infinity;
  // Audio frames carry no number: they belong to the turn that started last.
  #soundingTurn = null;

  /** The listener has `onAudio(turn, buffer)`, `onEvent(event)` and `onClose()`. */
  constructor(listener) {
    this.#listener = listener;
  }

  /** Call it between turns: it replaces a socket whose token is old. */
  open(key) {
    if (Date.now() > this.#renewAt) this.#hangUp();
    return (this.#opened ??= this.#connect(key).catch((error) => {
      this.#opened = null;
      throw error;
    }));
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  async #connect(key) {
    const protocols = key ? [await this.#fetchToken(key)] : [];
    const url = new URL("v1/stream", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    return new Promise((resolve, reject) => {
      this.#socket = new WebSocket(url, protocols);
      this.#socket.binaryType = "arraybuffer";
      this.#socket.onopen = resolve;
      this.#socket.onmessage = ({ data }) => this.#receive(data);
      this.#socket.onclose = () => {
        this.#opened = null;
        reject(new Error("The server cannot be reached, or refuses this page's address."));
        this.#listener.onClose();
      };
    });
  }

  async #fetchToken(key) {
    const response = await fetch("v1/tokens", { method: "POST", headers: bearer(key) });
    const { token, lifetime_s, error } = await response.json();
    if (error) throw new Error(error.message);
    this.#renewAt = Date.now() + (lifetime_s * 1000) / 2;
    return token;
  }

  #hangUp() {
    if (this.#socket) this.#socket.onclose = null;
    this.#socket?.close();
    this.#opened = null;
    this.#renewAt = Infinity;
  }

  #receive(data) {
    if (typeof data !== "string") return this.#listener.onAudio(this.#soundingTurn, data);
    const event = JSON.parse(data);
    if (event.started) this.#soundingTurn = event.turn;
    this.#listener.onEvent(event);
  }
}
