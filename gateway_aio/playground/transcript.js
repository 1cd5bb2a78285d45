// A turn's text, twice: as written, with each word lit while it is heard, and as it was read.

import { make } from "./dom.js";

// Each word lays the text out again, so a long text is shown only around the listener.
const MOST_AHEAD_CHARACTERS = 5000;
const MOST_SPANS = 2000;

export class Transcript {
  #element;
  #text = "";
  #heardUpTo = 0;
  #ahead = new Text();
  #lit = null;

  constructor(element) {
    this.#element = element;
    element.replaceChildren(this.#ahead);
  }

  write(text) {
    this.#text += text;
    this.#showAhead();
  }

  light({ textStart, textEnd }) {
    this.dim();
    const passed = this.#takeUpTo(textStart, "passed");
    this.#lit = this.#takeUpTo(textEnd, "heard now");
    this.#ahead.before(passed, this.#lit);
    this.#showAhead();
    while (this.#element.childElementCount > MOST_SPANS) this.#element.firstChild.remove();
    this.#element.scrollTop = this.#lit.offsetTop - this.#element.clientHeight / 2;
  }

  dim() {
    this.#lit?.classList.remove("now");
  }

  #takeUpTo(offset, className) {
    const text = this.#text.slice(this.#heardUpTo, offset);
    this.#heardUpTo += text.length;
    return make("span", className, text);
  }

  #showAhead() {
    const end = this.#heardUpTo + MOST_AHEAD_CHARACTERS;
    const more = this.#text.length > end ? "…" : "";
    this.#ahead.data = this.#text.slice(this.#heardUpTo, end) + more;
  }
}

/** One row of the reading: when a segment starts, what was written, and what the voice says. */
export function readingOf({ startMs, text, spokenText, words }) {
  const ipa = words.map(({ phonemes }) => phonemes.map((phoneme) => phoneme.ipa).join(""));
  const row = make("li", "");
  row.append(
    make("time", "", `${(startMs / 1000).toFixed(1)} s`),
    make("span", "written", text.trim()),
    Object.assign(make("span", "spoken", spokenText || "(silent)"), { dir: "auto" }),
    make("span", "ipa", ipa.join(" ").trim()),
  );
  return row;
}
