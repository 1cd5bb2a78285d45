/* The operations, and what they share. ops.py describes each one and mirrors these structs.
 *
 * A program is a list of operations, each of which makes one sequence of steps from earlier ones.
 * A step is a row of channels. Steps are numbered from the start of the stream, and a sequence is
 * zero before step 0 and after its last step, which is the padding that convolutions see.
 *
 * A pass feeds some more frames in. Each operation then makes the steps that have become
 * computable, so it trails the input by a fixed `lag` until the last pass. The final `tail` steps
 * of its output are carried to the next pass in the stream's state, for later operations to read.
 *
 * Nothing here checks its arguments or allocates: the binding has done both.
 */
#pragma once

#include <stdint.h>

#include "vector.h"

#define GROUP 32 /* Channels are padded to whole groups, with finite values. */
#define PANEL 16 /* Weights are packed as [depth][PANEL], whatever the instruction set. */
#define MAX_CHANNELS 2048
#define MAX_POINTS 16
#define MAX_BLOCK 96
#define MAX_THREADS 2
#define NORM_EPSILON 1e-5f
#define LINE 16 /* Floats in a cache line. */

enum kind { INPUT, OUTPUT, CONV, DEPTHWISE, MIXDOWN, NORM, ATTENTION, SPLINE, INSTANCE_NORM, REFLECT };
enum activation { LEAKY_RELU, GELU, TANH, EXP, GATE };

struct op {
    int64_t kind, channels, activation;
    int64_t inputs[3], addends[2]; /* Indexes of earlier operations, or -1. */
    int64_t taps, dilation, left;  /* `left` steps of a kernel's span lie before its output. */
    int64_t points, block;         /* Of a Winograd tile, or 0; tiles or rows in a task. */
    int64_t upsample, crop;        /* Steps in an output row; steps dropped from the first. */
    int64_t heads, bins, port;     /* `port` indexes `pass.ports`. */
    int64_t first_condition;       /* Its first column in `pass.conditions`. */
    int64_t weights, bias;         /* Offsets into `pass.weights`. */
    int64_t bias_stride;           /* From one row of a table of biases to the next, or 0. */
    int64_t stride, rate;          /* Floats in a step; steps in a frame. */
    int64_t lag, tail;             /* In steps. */
    int64_t surplus;               /* Steps that it has after its last whole frame. */
    int64_t offset, frame_offset;  /* It lives at offset + frames * frame_offset in the arena. */
    int64_t state;                 /* Offset of its tail in `pass.state`. */
    float input_slope, slope, scale, bound;
};

struct pass {
    const struct op *ops;
    int64_t first, count; /* It runs the operations from `first` until `count`. */
    const float *weights;
    float *state, *arena, *scratch[MAX_THREADS];
    float **ports;      /* The caller's input and output arrays. */
    int64_t start, end; /* The frames that this pass feeds in. */
    int64_t is_last, bias_row, threads;
    float *conditions; /* The stream's gains, shifts, means and deviations, as four rows. */
    int64_t condition_stride;
    int64_t measures; /* Whether instance norms write the last two rows before they read them. */
};

/* An operation's output in one pass. Steps from `start` to `end` are new. */
struct sequence {
    float *at_start;
    int64_t start, end, stride;
};

INLINE int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

INLINE struct sequence output_of(const struct op *op, const struct pass *pass) {
    int64_t offset = op->offset + (pass->end - pass->start) * op->frame_offset;
    return (struct sequence){
        .at_start = pass->arena + offset + op->tail * op->stride,
        .start = max(pass->start * op->rate - op->lag, 0),
        .end = max(pass->end * op->rate + (pass->is_last ? op->surplus : -op->lag), 0),
        .stride = op->stride,
    };
}

INLINE struct sequence input_of(const struct op *op, int which, const struct pass *pass) {
    return output_of(&pass->ops[op->inputs[which]], pass);
}

INLINE float *step_at(const struct sequence *x, int64_t step) {
    return x->at_start + (step - x->start) * x->stride;
}

extern const float zeros[MAX_CHANNELS];

INLINE const float *padded_step_at(const struct sequence *x, int64_t step) {
    return step >= 0 && step < x->end ? step_at(x, step) : zeros;
}

/* The end of most operations: output = (activation(sum + bias) + addends) * scale. */
struct epilogue {
    struct sequence output, addends[2];
    const float *bias;
    int64_t activation, addend_count;
    float slope, scale;
};

INLINE struct epilogue epilogue_of(const struct op *op, const struct pass *pass) {
    struct epilogue e = {
        .output = output_of(op, pass),
        .bias = pass->weights + op->bias + pass->bias_row * op->bias_stride,
        .activation = op->activation,
        .slope = op->slope,
        .scale = op->scale,
    };
    for (int i = 0; i < 2 && op->addends[i] >= 0; i++)
        e.addends[e.addend_count++] = output_of(&pass->ops[op->addends[i]], pass);
    return e;
}

/* Applies any activation but leaky ReLU to a group, in place. A gate fills only half of it. */
void activate(float *group, int64_t activation);

INLINE void emit_channels(const struct epilogue *e, const int count, vec y[], int64_t step,
                          int64_t channel) {
    for (int a = 0; a < e->addend_count; a++) {
        const float *addend = step_at(&e->addends[a], step) + channel;
        UNROLL for (int v = 0; v < count / LANES; v++) y[v] += load(addend + v * LANES);
    }
    float *to = step_at(&e->output, step) + channel;
    UNROLL for (int v = 0; v < count / LANES; v++) store(to + v * LANES, y[v] * e->scale);
}

/* Finishes the group of sums that begins at `column`, and writes it. It may overwrite `sums`. */
INLINE void emit(const struct epilogue *e, float *sums, int64_t step, int64_t column) {
    vec y[GROUP / LANES];
    UNROLL for (int v = 0; v < GROUP / LANES; v++)
        y[v] = load(sums + v * LANES) + load(e->bias + column + v * LANES);
    if (e->activation != LEAKY_RELU) {
        UNROLL for (int v = 0; v < GROUP / LANES; v++) store(sums + v * LANES, y[v]);
        activate(sums, e->activation);
        UNROLL for (int v = 0; v < GROUP / LANES; v++) y[v] = load(sums + v * LANES);
    } else if (e->slope != 1) {
        UNROLL for (int v = 0; v < GROUP / LANES; v++) y[v] = leaky(y[v], e->slope);
    }
    if (e->activation == GATE) emit_channels(e, GROUP / 2, y, step, column / 2);
    else emit_channels(e, GROUP, y, step, column);
}

/* c[rows][GROUP] = a[rows][depth] b, where b is the group's two panels. */
void matmul(float *c, int64_t c_stride, const float *a, int64_t a_stride, const float *b,
            int64_t rows, int64_t depth);

/* An operation is cut into tasks that write different outputs, so that threads can share it. */
typedef void kernel(const struct op *op, const struct pass *pass, int64_t task, float *scratch);

kernel copy_in, copy_out, conv, depthwise, mixdown, norm, attention, spline, instance_norm, reflect;
int64_t conv_tasks(const struct op *op, const struct pass *pass);
int64_t instance_norm_tasks(const struct op *op, const struct pass *pass);
