// The text that has been sent, with each word lit while it is heard.

export class Transcript {
  #element;
  // The server counts code points, where a string's own indexes count UTF-16 units.
  #characters = [];
  #marked = 0;
  #unmarked = new Text();
  #words = [];
  #reached = 0;

  constructor(element) {
    this.#element = element;
    element.replaceChildren(this.#unmarked);
  }

  write(text) {
    for (const character of text) this.#characters.push(character);
    this.#unmarked.appendData(text);
  }

  /** A voice without word timing lights a whole segment at a time. */
  mark(segment) {
    for (const word of segment.words.length ? segment.words : [segment]) {
      const before = this.#takeUpTo(word.text_start);
      const span = this.#takeUpTo(word.text_end);
      this.#unmarked.before(before, span);
      this.#words.push({ before, span, seconds: word.start_ms / 1000 });
    }
  }

  lightUpTo(seconds) {
    while (this.#words[this.#reached]?.seconds < seconds) {
      this.dim();
      const { before, span } = this.#words[this.#reached++];
      before.className = "passed";
      span.className = "heard now";
      this.#element.scrollTop = span.offsetTop - this.#element.clientHeight / 2;
    }
  }

  dim() {
    this.#words[this.#reached - 1]?.span.classList.remove("now");
  }

  #takeUpTo(offset) {
    const text = this.#characters.slice(this.#marked, offset).join("");
    this.#marked = Math.max(this.#marked, offset);
    this.#unmarked.deleteData(0, text.length);
    return Object.assign(document.createElement("span"), { textContent: text });
  }
}
