// The settings card: a voice with its speakers and blend, and how the text is to be read.

import { $ } from "./dom.js";

const MOST_UNGROUPED = 12;
const DOWNLOAD_MS = 600_000;
const languageNames = new Intl.DisplayNames(["en"], {
  type: "language",
  languageDisplay: "standard",
});

export class Settings {
  #voices = [];

  constructor() {
    $("settings").addEventListener("input", () => this.#render());
  }

  /** The options of a turn that is to say this text. */
  optionsFor(text) {
    const [speaker, other] = [$("speaker").value, $("blend").value];
    const share = $("share").valueAsNumber;
    const variant = other ? `${speaker}(${100 - share})+${other}(${share})` : speaker;
    return {
      voice: variant ? `${$("voice").value}#${variant}` : $("voice").value,
      speed: $("speed").valueAsNumber,
      textFormat:
        $("format").value || (/^\s*<(speak[\s>]|\?xml\s)/.test(text) ? "ssml" : "written"),
      phonemes: this.#voice?.hasPhonemeTiming,
      timeoutMs: this.#voice?.onDemand ? DOWNLOAD_MS : undefined,
    };
  }

  /** Offers the server's voices and keeps the user's choice. Returns that choice if it is gone. */
  offer(voices) {
    if (JSON.stringify(voices) === JSON.stringify(this.#voices)) return null;
    const chosen = $("voice").value;
    this.#voices = voices;
    $("voice").replaceChildren(...voiceOptions(voices));
    const isKept = voices.some(({ name }) => name === chosen);
    $("voice").value = isKept ? chosen : voices[0].name;
    this.#render();
    return isKept ? null : chosen;
  }

  get #voice() {
    return this.#voices.find(({ name }) => name === $("voice").value);
  }

  #render() {
    const speakers = this.#voice?.variants ?? [];
    fill($("speaker"), "Default", speakers);
    // The default speaker has no name to put in a blend.
    const canBlend = this.#voice?.engine === "kokoro";
    fill($("blend"), "No one", canBlend && $("speaker").value ? speakers : []);
    $("speakers").hidden = !speakers.length;
    $("blending").hidden = !canBlend;
    $("blend").disabled = !$("speaker").value;
    $("sharing").hidden = !$("blend").value;
    $("share-value").value = `${$("share").value}%`;
    $("speed-value").value = `${$("speed").valueAsNumber.toFixed(1)}×`;
  }
}

/** Sets a list's choices, and keeps what was chosen if it is still there. */
function fill(select, none, names) {
  const { value, options } = select;
  if (JSON.stringify([...options].map((each) => each.value)) === JSON.stringify(["", ...names]))
    return;
  select.replaceChildren(new Option(none, ""), ...names.map((name) => new Option(name, name)));
  select.value = names.includes(value) ? value : "";
}

/** A long list is grouped by language. */
function voiceOptions(voices) {
  const option = ({ name }) => new Option(name, name);
  if (voices.length <= MOST_UNGROUPED) return voices.map(option);
  return [...new Set(voices.map(languageOf))].sort().map((label) => {
    const group = Object.assign(document.createElement("optgroup"), { label });
    group.append(...voices.filter((voice) => languageOf(voice) === label).map(option));
    return group;
  });
}

function languageOf({ languages }) {
  if (languages.length !== 1) return "Several languages";
  try {
    return languageNames.of(languages[0]);
  } catch {
    return languages[0]; // A voice's own files may name any tag.
  }
}
