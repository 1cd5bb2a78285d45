/* Self-attention over a whole sequence, with learned keys and values for the `taps` positions
 * around each step: Shaw et al. (2018), arXiv:1803.02155. A task is one head.
 *
 * The learned keys and values are appended to the sequence's own, so two products serve for both.
 */
#include <string.h>

#include "kernels.h"

/* In place, over `count` scores. It may write up to the end of their last vector. */
static void softmax(float *scores, int64_t count) {
    for (int64_t i = count; i % LANES; i++) scores[i] = -1e30f;
    vec most = load(scores), sum = splat(0);
    for (int64_t i = LANES; i < count; i += LANES) most = vmax(most, load(scores + i));
    float shift = max_lane(most);
    for (int64_t i = 0; i < count; i += LANES) {
        vec weight = vexp(load(scores + i) - shift);
        store(scores + i, weight);
        sum += weight;
    }
    float inverse = 1 / sum_lanes(sum);
    for (int64_t i = 0; i < count; i += LANES) store(scores + i, load(scores + i) * inverse);
}

void attention(const struct op *op, const struct pass *pass, int64_t head, float *scratch) {
    const struct sequence q = input_of(op, 0, pass), k = input_of(op, 1, pass);
    const struct sequence v = input_of(op, 2, pass), y = output_of(op, pass);
    int64_t steps = y.end, size = y.stride / op->heads, first = head * size;
    int64_t depth = steps + op->taps, width = ceil_div(depth, GROUP) * GROUP;
    const float *near_keys = pass->weights + op->weights;
    const float *near_values = near_keys + op->taps * size;

    /* Both are packed like weights: keys as [size] x [width], and values as [depth] x [size]. */
    float *keys = scratch, *values = keys + size * width, *scores = values + size * width;
    for (int64_t j = 0; j < width; j++) {
        const float *key = j < steps   ? step_at(&k, j) + first
                           : j < depth ? near_keys + (j - steps) * size
                                       : zeros;
        for (int64_t c = 0; c < size; c++)
            keys[(j / PANEL * size + c) * PANEL + j % PANEL] = key[c];
    }
    for (int64_t j = 0; j < depth; j++) {
        const float *value = j < steps ? step_at(&v, j) + first : near_values + (j - steps) * size;
        for (int64_t c = 0; c < size; c += PANEL)
            memcpy(values + c * depth + j * PANEL, value + c, PANEL * sizeof(float));
    }

    for (int64_t step = 0; step < steps; step += op->block) {
        const float *queries = step_at(&q, step) + first;
        float *mixed = step_at(&y, step) + first;
        int64_t rows = min(op->block, steps - step);
        for (int64_t j = 0; j < width; j += GROUP)
            matmul(scores + j, width, queries, q.stride, keys + j * size, rows, size);
        for (int64_t row = 0; row < rows; row++) {
            float *own = scores + row * width, *near = own + steps;
            int64_t leftmost = step + row - op->left;
            for (int64_t j = max(leftmost, 0); j < min(leftmost + op->taps, steps); j++)
                own[j] += near[j - leftmost];
            softmax(own, steps);
            for (int64_t j = leftmost; j < leftmost + op->taps; j++)
                near[j - leftmost] = j >= 0 && j < steps ? own[j] : 0;
        }
        for (int64_t c = 0; c < size; c += GROUP)
            matmul(mixed + c, y.stride, scores, width, values + c * depth, rows, depth);
    }
}
