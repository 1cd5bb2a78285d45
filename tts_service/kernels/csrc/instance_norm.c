/* Adaptive instance norm, then Snake: Huang and Belongie (2017), arXiv:1703.06868, and Ziyin et al.
 * (2020), arXiv:2006.08195.
 *
 * Each channel is normalized over time, and takes a gain and a shift from the stream's conditions.
 * If those also give the mean and the deviation, it streams, and a task is a block of steps. If the
 * pass is to measure them, it holds the whole sequence, and a task is a share of the channels.
 */
#include <math.h>
#include <string.h>

#include "kernels.h"

enum condition { GAIN, SHIFT, MEAN, DEVIATION };

/* A float's sum of squares would lose the variance of a long sequence that is far from zero. */
typedef double wide_vec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

static float *row_of(enum condition row, const struct op *op, const struct pass *pass) {
    return pass->conditions + row * pass->condition_stride + op->first_condition;
}

static void measure(const struct op *op, const struct pass *pass, int64_t first, int64_t end,
                    float *scratch) {
    const struct sequence x = input_of(op, 0, pass);
    wide_vec *sums = (wide_vec *)scratch, *squares = sums + x.stride / LANES;
    memset(scratch, 0, 2 * x.stride * sizeof(double));
    for (int64_t step = 0; step < x.end; step++)
        for (int64_t c = first; c < end; c += LANES) {
            wide_vec value = __builtin_convertvector(load(step_at(&x, step) + c), wide_vec);
            sums[c / LANES] += value;
            squares[c / LANES] += value * value;
        }
    for (int64_t c = first; c < min(end, op->channels); c++) {
        double mean = sums[c / LANES][c % LANES] / x.end;
        double variance = squares[c / LANES][c % LANES] / x.end - mean * mean;
        row_of(MEAN, op, pass)[c] = mean;
        row_of(DEVIATION, op, pass)[c] = sqrt(fmax(variance, 0) + NORM_EPSILON);
    }
}

int64_t instance_norm_tasks(const struct op *op, const struct pass *pass) {
    struct sequence y = output_of(op, pass);
    if (pass->measures) return min(pass->threads, op->stride / GROUP);
    return ceil_div(y.end - y.start, op->block);
}

/* The weights are each channel's alpha / pi, then its 1 / alpha. */
void instance_norm(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    const struct sequence x = input_of(op, 0, pass), y = output_of(op, pass);
    int64_t first = 0, end = y.stride, first_step = y.start, end_step = y.end;
    if (pass->measures) {
        int64_t groups = y.stride / GROUP, tasks = instance_norm_tasks(op, pass);
        first = groups * task / tasks * GROUP, end = groups * (task + 1) / tasks * GROUP;
        measure(op, pass, first, end, scratch);
    } else {
        first_step += task * op->block, end_step = min(first_step + op->block, y.end);
    }

    /* The padding channels read the next operation's conditions, which are finite. */
    float *scales = scratch, *shifts = scales + y.stride;
    for (int64_t c = first; c < end; c += LANES) {
        vec scale = load(row_of(GAIN, op, pass) + c) / load(row_of(DEVIATION, op, pass) + c);
        store(scales + c, scale);
        store(shifts + c, load(row_of(SHIFT, op, pass) + c) -
                              load(row_of(MEAN, op, pass) + c) * scale);
    }
    const float *rates = pass->weights + op->weights, *heights = rates + y.stride;
    for (int64_t step = first_step; step < end_step; step++) {
        const float *from = step_at(&x, step);
        float *to = step_at(&y, step);
        for (int64_t c = first; c < end; c += LANES) {
            vec value = load(from + c) * load(scales + c) + load(shifts + c);
            store(to + c, value + vsin_pi_squared(value * load(rates + c)) * load(heights + c));
        }
    }
}
