// The playground's state and its buttons. `render` draws the status and any problem from the state.

import { $, show } from "./dom.js";
import { offerExamples } from "./examples.js";
import { Server } from "./server.js";
import { Settings } from "./settings.js";
import { Timeline } from "./timeline.js";
import { TurnView } from "./turn.js";

const NOTHING_TO_SAY = "There is nothing to say here. Spaces, emoji and code blocks are silent.";
const PLAINER = {
  OVERLOADED: "The server is full. Try again in a moment.",
  OVER_QUOTA: "This key is speaking as many turns as it may. Try again in a moment.",
};

const settings = new Settings();
const server = new Server(takeAnswer);
const emptyTimeline = new Timeline($("timeline"));

/** Why nothing can be said for now: a `status`, a `problem`, and whether it `needsKey`. */
let obstacle = { status: "Connecting" };
/** How the last turn ended: a `status`, and perhaps a `problem`. */
let outcome = { status: "Ready" };
let view = null;
let isPlaying = false;
let isChangingKey = false;

function render() {
  const wantsKey = Boolean(obstacle?.needsKey) || isChangingKey;
  // A control that is hidden or disabled drops the focus.
  const focused = document.activeElement;
  if (!wantsKey && $("key-form").contains(focused)) $("speak").focus();
  if (!isPlaying && focused === $("interrupt")) $("speak").focus();
  show("status", obstacle?.status ?? (isPlaying ? view.status : outcome.status));
  show("problem", obstacle?.problem ?? outcome.problem ?? "");
  $("key-form").hidden = !wantsKey;
  $("change-key").hidden = Boolean(obstacle?.needsKey) || !server.hasKey;
  show("change-key", isChangingKey ? "Keep key" : "Change key");
  $("interrupt").disabled = !isPlaying;
  $("download").disabled = !view?.canDownload;
}

function takeAnswer({ voices, error }) {
  const before = obstacle;
  obstacle = obstacleIn(voices, error);
  if (!obstacle) {
    if (before) connect();
    if (before && outcome.status === "Failed") outcome = { status: "Ready" };
    const gone = settings.offer(voices);
    const problem = `The server no longer has ${gone}, so ${voices[0].name} is chosen.`;
    if (gone) outcome = { status: "Ready", problem };
  }
  render();
  const isIdle = document.activeElement === document.body;
  if (obstacle?.needsKey && !before?.needsKey && isIdle) $("key").focus();
}

function obstacleIn(voices, error) {
  const needingKey = (problem) => ({ status: "Needs a key", problem, needsKey: true });
  if (voices) return voices.length ? null : needingKey("This key has no voice here.");
  if (error.reason !== "BAD_KEY") return { status: "No server", problem: sentence(error) };
  return needingKey(
    server.hasKey ? "The server does not accept this key." : "This server needs a key.",
  );
}

/** Connects now, so that the first turn does not wait for it. A failure shows on speaking. */
function connect() {
  server
    .client($("transport").value)
    .connect()
    .catch(() => {});
}

async function speak() {
  view?.giveWay();
  const text = $("text").value;
  const client = server.client($("transport").value);
  const mine = new TurnView(client, text, $("feed").value === "tokens", settings.optionsFor(text));
  [view, isPlaying, outcome] = [mine, true, {}];
  render();
  reveal($("speech"));
  const ending = await mine.follow(render).then(
    ({ interrupted }) => {
      if (interrupted) return { status: "Interrupted" };
      return mine.hasSpeech ? { status: "Done" } : { status: "Silent", problem: NOTHING_TO_SAY };
    },
    (error) => ({ status: "Failed", problem: sentence(error) }),
  );
  if (view !== mine) return;
  [isPlaying, outcome] = [false, ending];
  render();
  if (ending.problem) reveal($("problem"));
  if (ending.status === "Failed") {
    await server.ask(); // The key or the voices may have changed.
    if (obstacle?.needsKey) $("key").select();
  }
}

async function useKey() {
  server.useKey($("key").value.trim());
  isChangingKey = false;
  obstacle = { status: "Checking the key", needsKey: true };
  outcome = { status: "Ready" };
  render();
  await server.ask();
  if (obstacle) $("key").select();
  else $("key").value = "";
}

function changeKey() {
  isChangingKey = true;
  render();
  $("key").select();
}

function keepKey() {
  isChangingKey = false;
  render();
}

function download() {
  const href = URL.createObjectURL(view.toWav());
  Object.assign(document.createElement("a"), { href, download: "onset.wav" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function sentence({ reason, message }) {
  return PLAINER[reason] ?? `${message[0].toUpperCase()}${message.slice(1).replace(/\.$/, "")}.`;
}

function reveal(element) {
  element.scrollIntoView({ block: "nearest" });
}

offerExamples($("examples"), $("text"));
$("speak").onclick = speak;
$("interrupt").onclick = () => view.interrupt();
$("download").onclick = download;
$("key-form").onsubmit = useKey;
$("change-key").onclick = () => (isChangingKey ? keepKey() : changeKey());
$("transport").onchange = connect;
new ResizeObserver(() => (view?.timeline ?? emptyTimeline).draw()).observe($("timeline"));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    view?.interrupt();
    keepKey();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault(); // Or it would also press the button that has the focus.
    speak();
  }
});
server.ask();
