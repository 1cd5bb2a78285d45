// The WebSocket at /v1/stream. It opens again when it is next needed.

export class Connection {
  #socket = null;
  #opened = null;
  #listener;
  // Audio frames carry no number: they belong to the turn that started last.
  #soundingTurn = null;

  /** The listener has `onAudio(turn, buffer)`, `onEvent(event)` and `onClose()`. */
  constructor(listener) {
    this.#listener = listener;
  }

  open() {
    return (this.#opened ??= new Promise((resolve, reject) => {
      const url = new URL("v1/stream", location.href);
      url.protocol = url.protocol.replace("http", "ws");
      this.#socket = new WebSocket(url);
      this.#socket.binaryType = "arraybuffer";
      this.#socket.onopen = resolve;
      this.#socket.onmessage = ({ data }) => this.#receive(data);
      this.#socket.onclose = () => {
        this.#opened = null;
        reject(new Error("The server cannot be reached, or refuses this page's address."));
        this.#listener.onClose();
      };
    }));
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #receive(data) {
    if (typeof data !== "string") return this.#listener.onAudio(this.#soundingTurn, data);
    const event = JSON.parse(data);
    if (event.started) this.#soundingTurn = event.turn;
    this.#listener.onEvent(event);
  }
}
