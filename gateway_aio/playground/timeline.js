// A chart of audio received and audio played, against the time since the turn began.

const MARGIN = { left: 38, right: 14, top: 8, bottom: 24 };
const PIXELS_PER_TICK = { x: 90, y: 30 };
const LEAST_SECONDS = 2;
const SAMPLING_S = 0.1;
const MOST_POINTS = 1000;

export class Timeline {
  #svg;
  // Both hold [seconds since the turn began, seconds of audio].
  #arrivals = [];
  #playback = [[0, 0]];
  #playhead = [0, 0];

  constructor(svg) {
    this.#svg = svg;
    this.draw();
  }

  received(time, seconds) {
    if (seconds > (this.#arrivals.at(-1)?.[1] ?? 0)) {
      this.#arrivals = thinned([...this.#arrivals, [time, seconds]]);
    }
  }

  played(time, seconds) {
    this.#playhead = [time, seconds];
    if (!seconds || time - this.#playback.at(-1)[0] >= SAMPLING_S) {
      this.#playback = thinned([...this.#playback, this.#playhead]);
    }
  }

  draw() {
    const { width, height } = this.#svg.getBoundingClientRect();
    const now = Math.max(this.#playhead[0], this.#arrivals.at(-1)?.[0] ?? 0);
    const received = this.#arrivals.at(-1)?.[1] ?? 0;
    const x = axis(Math.max(now, LEAST_SECONDS), MARGIN.left, width - MARGIN.right, "x");
    const y = axis(Math.max(received, LEAST_SECONDS), height - MARGIN.bottom, MARGIN.top, "y");
    const place = ([time, seconds]) => `${x.at(time).toFixed(1)} ${y.at(seconds).toFixed(1)}`;
    const line = (points) => `M${points.map(place).join("L")}`;

    const played = [...this.#playback, this.#playhead];
    const steps = this.#arrivals.flatMap((point, index) => [
      [point[0], this.#arrivals[index - 1]?.[1] ?? 0],
      point,
    ]);
    const arrived = [[0, 0], ...steps, [now, received]];
    this.#svg.replaceChildren(
      path(
        "grid",
        y.ticks
          .map((tick) =>
            line([
              [0, tick],
              [x.end, tick],
            ]),
          )
          .join(""),
      ),
      ...x.ticks.map((tick) => label(tick, x.at(tick), height - 4, "middle")),
      ...y.ticks.map((tick) => label(tick, MARGIN.left - 8, y.at(tick) + 4, "end")),
      path("band", line([...arrived, ...played.toReversed()])),
      path("arrived", line(arrived)),
      path("arrived dots", this.#arrivals.map((point) => `M${place(point)}h0`).join("")),
      path("played", line(played)),
      path("played dots", `M${place(this.#playhead)}h0`),
    );
  }
}

/** Keeps a long turn cheap to draw: of the points in each slice of time, only the last stays. */
function thinned(points) {
  if (points.length <= MOST_POINTS) return points;
  const sliceOf = ([time]) => Math.floor(((time / points.at(-1)[0]) * MOST_POINTS) / 2);
  return points.filter((point, index) => sliceOf(point) !== sliceOf(points[index + 1] ?? [NaN]));
}

function axis(end, fromPixel, toPixel, direction) {
  const roughStep = (end * PIXELS_PER_TICK[direction]) / Math.max(Math.abs(toPixel - fromPixel), 1);
  const decade = 10 ** Math.floor(Math.log10(roughStep));
  const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= roughStep);
  return {
    end,
    at: (value) => fromPixel + (value / end) * (toPixel - fromPixel),
    ticks: Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step),
  };
}

function path(className, d) {
  return element("path", { class: className, d });
}

function label(seconds, x, y, anchor) {
  const text = element("text", { x, y, "text-anchor": anchor });
  text.textContent = `${Number(seconds.toFixed(1))} s`;
  return text;
}

function element(name, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}
