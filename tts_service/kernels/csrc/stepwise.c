/* The light operations, which work a step at a time. A task is `op->block` steps. */
#include <math.h>
#include <string.h>

#include "kernels.h"

#define MAX_BINS 32
#define MIN_BIN_SHARE 1e-3f
#define MIN_SLOPE 1e-3f

#define FOR_EACH_STEP(step, y)                                                     \
    for (int64_t step = (y).start + task * op->block,                              \
                 task_end = min(step + op->block, (y).end); step < task_end; step++)

const float zeros[MAX_CHANNELS];

void activate(float *group, int64_t activation) {
    for (int c = 0; c < (activation == GATE ? GROUP / 2 : GROUP); c += LANES) {
        vec x = load(group + c);
        switch (activation) {
            case GELU: x = vgelu(x); break;
            case TANH: x = vtanh(x); break;
            case EXP: x = vexp(x); break;
            case GATE: x = vtanh(x) * vsigmoid(load(group + GROUP / 2 + c)); break;
        }
        store(group + c, x);
    }
}

void copy_in(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    (void)scratch;
    const struct sequence y = output_of(op, pass);
    FOR_EACH_STEP(step, y) {
        const float *from = pass->ports[op->port] + (step - y.start) * op->channels;
        memcpy(step_at(&y, step), from, op->channels * sizeof(float));
        memset(step_at(&y, step) + op->channels, 0, (y.stride - op->channels) * sizeof(float));
    }
}

void copy_out(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    (void)scratch;
    const struct sequence x = input_of(op, 0, pass), y = output_of(op, pass);
    FOR_EACH_STEP(step, y) {
        float *to = pass->ports[op->port] + (step - y.start) * op->channels;
        for (int64_t c = 0; c < op->channels; c++) to[c] = step_at(&x, step)[c];
    }
}

void reflect(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    (void)scratch;
    const struct sequence x = input_of(op, 0, pass), y = output_of(op, pass);
    FOR_EACH_STEP(step, y) {
        const float *from = padded_step_at(&x, step ? step - 1 : 1);
        memcpy(step_at(&y, step), from, y.stride * sizeof(float));
    }
}

/* One group of channels, each convolved with its own taps. The weights are [taps][stride]. */
INLINE void convolve_channels(vec sums[], const struct op *op, const struct sequence *x,
                              const float *weights, int64_t step, int64_t channel) {
    for (int64_t tap = 0; tap < op->taps; tap++) {
        const float *from = padded_step_at(x, step - op->left + tap * op->dilation) + channel;
        UNROLL for (int v = 0; v < GROUP / LANES; v++)
            sums[v] += leaky(load(from + v * LANES), op->input_slope) *
                       load(weights + tap * x->stride + channel + v * LANES);
    }
}

void depthwise(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    (void)scratch;
    const struct sequence x = input_of(op, 0, pass);
    const struct epilogue e = epilogue_of(op, pass);
    FOR_EACH_STEP(step, e.output) {
        /* Each step of an upsampled row has taps of its own. */
        int64_t row = step / op->upsample, phase = step % op->upsample;
        const float *weights = pass->weights + op->weights + phase * op->taps * x.stride;
        for (int64_t channel = 0; channel < x.stride; channel += GROUP) {
            vec sums[GROUP / LANES] = {0};
            convolve_channels(sums, op, &x, weights, row, channel);
            emit(&e, (float *)sums, step, channel);
        }
    }
}

/* Its one channel is not padded, so a task is a group of steps, which is activated at once. */
void mixdown(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    (void)scratch;
    const struct sequence x = input_of(op, 0, pass), y = output_of(op, pass);
    float samples[GROUP] = {0};
    int64_t count = 0;
    FOR_EACH_STEP(step, y) {
        vec sums[GROUP / LANES] = {0};
        for (int64_t channel = 0; channel < x.stride; channel += GROUP)
            convolve_channels(sums, op, &x, pass->weights + op->weights, step, channel);
        UNROLL for (int v = 1; v < GROUP / LANES; v++) sums[0] += sums[v];
        samples[count++] = sum_lanes(sums[0]) + pass->weights[op->bias];
        if (count == GROUP || step + 1 == task_end) {
            activate(samples, op->activation);
            memcpy(step_at(&y, step + 1 - count), samples, count * sizeof(float));
            count = 0;
        }
    }
}

/* The weights are the gains, then each channel's share of the mean: zero for the padding. */
void norm(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    const struct sequence x = input_of(op, 0, pass);
    const struct epilogue e = epilogue_of(op, pass);
    const float *gains = pass->weights + op->weights, *shares = gains + x.stride;
    FOR_EACH_STEP(step, e.output) {
        const float *from = step_at(&x, step);
        vec sum = splat(0), squares = splat(0);
        for (int64_t c = 0; c < x.stride; c += LANES) sum += load(from + c) * load(shares + c);
        float mean = sum_lanes(sum);
        for (int64_t c = 0; c < x.stride; c += LANES) {
            vec centred = load(from + c) - mean;
            squares += centred * centred * load(shares + c);
        }
        float inverse = 1 / sqrtf(sum_lanes(squares) + NORM_EPSILON);
        for (int64_t c = 0; c < x.stride; c += LANES)
            store(scratch + c, (load(from + c) - mean) * inverse * load(gains + c));
        for (int64_t c = 0; c < x.stride; c += GROUP) emit(&e, scratch + c, step, c);
    }
}

/* The edges of bins from -bound to bound, whose sizes are the softmax of the scaled logits. */
static void find_edges(float *edges, const float *logits, const struct op *op) {
    float most = logits[0], total = 0, share = 0;
    for (int64_t i = 1; i < op->bins; i++) most = fmaxf(most, logits[i]);
    for (int64_t i = 0; i < op->bins; i++)
        total += edges[i + 1] = expf((logits[i] - most) * op->scale);
    edges[0] = -op->bound;
    for (int64_t i = 1; i <= op->bins; i++) {
        share += MIN_BIN_SHARE + (1 - MIN_BIN_SHARE * op->bins) * edges[i] / total;
        edges[i] = (2 * share - 1) * op->bound;
    }
}

static float slope_at(int64_t knot, const float *logits, int64_t bins) {
    if (knot == 0 || knot == bins) return 1;
    float logit = logits[knot - 1];
    return MIN_SLOPE + fmaxf(logit, 0) + log1pf(expf(-fabsf(logit)));
}

/* Solves a rational-quadratic spline for x: Durkan et al. (2019), arXiv:1906.04032. */
void spline(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    (void)scratch;
    const struct sequence values = input_of(op, 0, pass), knots = input_of(op, 1, pass);
    const struct sequence out = output_of(op, pass);
    FOR_EACH_STEP(step, out) {
        const float *logits = step_at(&knots, step);
        float xs[MAX_BINS + 1], ys[MAX_BINS + 1];
        find_edges(xs, logits, op);
        find_edges(ys, logits + op->bins, op);
        float y = *step_at(&values, step), inside = fminf(fmaxf(y, -op->bound), op->bound);
        int64_t bin = 0;
        while (bin + 1 < op->bins && inside >= ys[bin + 1]) bin++;
        float slope0 = slope_at(bin, logits + 2 * op->bins, op->bins);
        float slope1 = slope_at(bin + 1, logits + 2 * op->bins, op->bins);
        float width = xs[bin + 1] - xs[bin], height = ys[bin + 1] - ys[bin];
        float rise = inside - ys[bin], chord = height / width;
        float bend = rise * (slope0 + slope1 - 2 * chord);
        float a = height * (chord - slope0) + bend, b = height * slope0 - bend, c = chord * rise;
        float x = xs[bin] + width * 2 * c / (b + sqrtf(fmaxf(b * b + 4 * a * c, 0)));
        memset(step_at(&out, step), 0, out.stride * sizeof(float));
        *step_at(&out, step) = x + (y - inside);
    }
}
