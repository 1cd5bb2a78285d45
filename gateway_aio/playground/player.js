// Plays one turn's PCM through Web Audio, each chunk from the very sample after the last.

const JITTER_BUFFER_S = 0.06;
const FADE_S = 0.03;

let sharedContext = null;

/** An AudioContext at the voice's own rate: resampling chunks one by one would click. */
function contextAt(sampleRate) {
  if (sharedContext?.sampleRate !== sampleRate) {
    sharedContext?.close();
    sharedContext = new AudioContext({ sampleRate, latencyHint: "interactive" });
  }
  sharedContext.resume();
  return sharedContext;
}

export class Player {
  gaps = 0;
  #context;
  #output;
  #chunks = [];
  #samples = 0;
  // The stretch now playing without a break: the context's frame at its start, and the turn's.
  #run = null;

  /** Call it from a click or a key press: browsers allow sound only then. */
  constructor(sampleRate) {
    this.#context = contextAt(sampleRate);
    this.#output = new GainNode(this.#context);
    this.#output.connect(this.#context.destination);
  }

  get receivedSeconds() {
    return this.#samples / this.#context.sampleRate;
  }

  get playedSeconds() {
    if (!this.#run) return 0;
    const { currentTime, outputLatency = 0, sampleRate } = this.#context;
    const intoRun = Math.max(0, (currentTime - outputLatency) * sampleRate - this.#run.frame);
    return Math.min(this.#run.sample + intoRun, this.#samples) / sampleRate;
  }

  add(bytes) {
    const pcm = new Int16Array(bytes);
    const { sampleRate } = this.#context;
    const buffer = new AudioBuffer({ length: pcm.length, sampleRate });
    buffer.copyToChannel(Float32Array.from(pcm, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#output);
    source.start(this.#nextFrame() / sampleRate);
    this.#chunks.push(bytes);
    this.#samples += pcm.length;
  }

  stop() {
    this.#output.gain.setTargetAtTime(0, this.#context.currentTime, FADE_S / 4);
    setTimeout(() => this.#output.disconnect(), 4000 * FADE_S);
  }

  toWav() {
    const { sampleRate } = this.#context;
    const size = this.#samples * 2;
    const format = [
      Uint32Array.of(16),
      Uint16Array.of(1, 1),
      Uint32Array.of(sampleRate, sampleRate * 2),
      Uint16Array.of(2, 16),
    ];
    const header = ["RIFF", Uint32Array.of(36 + size), "WAVEfmt ", ...format, "data"];
    return new Blob([...header, Uint32Array.of(size), ...this.#chunks], { type: "audio/wav" });
  }

  #nextFrame() {
    const { currentTime, sampleRate } = this.#context;
    if (this.#run) {
      const next = this.#run.frame + this.#samples - this.#run.sample;
      if (next >= currentTime * sampleRate) return next;
      this.gaps += 1;
    }
    const frame = Math.ceil((currentTime + JITTER_BUFFER_S) * sampleRate);
    this.#run = { frame, sample: this.#samples };
    return frame;
  }
}
