// A turn's text, twice: as written, with each word lit while it is heard, and as it was read.

import { make } from "./dom.js";

/** Laying out more than the server will ever say would only freeze the page. */
const MOST_SHOWN = 200_000;

export class Transcript {
  #element;
  #unheard = new Text();
  #written = 0;
  #heard = 0;
  #lit = null;

  constructor(element) {
    this.#element = element;
    element.replaceChildren(this.#unheard);
  }

  write(text) {
    this.#unheard.appendData(text.slice(0, Math.max(0, MOST_SHOWN - this.#written)));
    this.#written += text.length;
  }

  light({ textStart, textEnd }) {
    this.dim();
    const passed = this.#takeUpTo(textStart, "passed");
    this.#lit = this.#takeUpTo(textEnd, "heard now");
    this.#unheard.before(passed, this.#lit);
    this.#element.scrollTop = this.#lit.offsetTop - this.#element.clientHeight / 2;
  }

  dim() {
    this.#lit?.classList.remove("now");
  }

  #takeUpTo(offset, className) {
    const text = this.#unheard.substringData(0, Math.max(0, offset - this.#heard));
    this.#unheard.deleteData(0, text.length);
    this.#heard += text.length;
    return make("span", className, text);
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
