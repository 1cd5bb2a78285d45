/* The convolution, plain or in Winograd tiles: Lavin and Gray (2016), arXiv:1509.09308.
 *
 * A convolution multiplies two polynomials, which can be done by evaluating both at a few points,
 * multiplying there, and interpolating. A tile of `points` steps gives `points - taps + 1` outputs
 * for `points` products over the channels, where each output alone would take `taps`.
 *
 * A task takes a block of tiles through three stages while they are in cache:
 *   1. spread: load each tile's steps, activate them, and transform them to the points;
 *   2. for each point, multiply by that point's weights, a group of output channels at a time;
 *   3. collect: transform the group back, and emit it.
 * A plain convolution is the same with one point, at which the taps lie side by side.
 *
 * Points come in pairs, p and -p, whose coefficients differ only in the sign of the odd terms.
 * So both transforms sum the even and the odd terms apart, which halves their work.
 */
#include "kernels.h"

#define MATRIX (MAX_POINTS * MAX_POINTS / 2)
#define LIGHT_CHANNELS 128
#define SKEW LINE /* Between one point's rows and the next's, to keep cache sets apart. */

/* How one pass of a convolution is cut into tasks. A row is `upsample` output steps. */
struct tiling {
    int64_t first_row, end_row;
    int64_t rows_per_tile, tiles, tiles_per_block;
    int64_t groups, parts; /* Each block's groups of output channels are shared out in parts. */
};

static struct tiling tiling_of(const struct op *op, const struct pass *pass) {
    struct sequence y = output_of(op, pass);
    struct tiling t = {
        .first_row = (y.start + op->crop) / op->upsample,
        .end_row = ceil_div(y.end + op->crop, op->upsample),
        .rows_per_tile = op->points ? op->points - op->taps + 1 : 1,
        .groups = op->stride * op->upsample * (op->activation == GATE ? 2 : 1) / GROUP,
    };
    /* A dilation interleaves that many tiles, so they come in runs. */
    int64_t rows = t.end_row - t.first_row, run = t.rows_per_tile * op->dilation;
    t.tiles = rows / run * op->dilation + min(rows % run, op->dilation);
    int64_t blocks = ceil_div(t.tiles, op->block);
    t.tiles_per_block = min(ceil_div(t.tiles, 6 * blocks) * 6, op->block);
    /* With few blocks, fetching the weights is the cost, so threads divide those. */
    t.parts = blocks < 4 * pass->threads ? min(pass->threads, t.groups) : 1;
    return t;
}

int64_t conv_tasks(const struct op *op, const struct pass *pass) {
    struct tiling t = tiling_of(op, pass);
    return ceil_div(t.tiles, t.tiles_per_block) * t.parts;
}

/* `matrix` is [points / 2][points]. A leaky ReLU is x + bend |x|, times a factor in the matrix. */
INLINE void spread_points(const int points, float *to, int64_t point_stride, const float *steps[],
                          int64_t channels, const vec *matrix, float bend) {
    for (int64_t c = 0; c < channels; c += LANES) {
        vec sums[2][MAX_POINTS / 2];
        UNROLL for (int parity = 0; parity < 2; parity++)
            UNROLL for (int j = parity; j < points; j += 2) {
                vec x = load(steps[j] + c);
                x += vabs(x) * bend;
                UNROLL for (int p = 0; p < points / 2; p++) {
                    vec term = x * matrix[p * points + j];
                    sums[parity][p] = j < 2 ? term : sums[parity][p] + term;
                }
            }
        float *at = to + c;
        UNROLL for (int p = 0; p < points / 2; p++, at += 2 * point_stride) {
            store(at, sums[0][p] + sums[1][p]);
            store(at + point_stride, sums[0][p] - sums[1][p]);
        }
    }
}

/* `matrix` is [rows][points / 2]. */
INLINE void collect_points(const int points, float to[][GROUP], int64_t rows, const float *products,
                           int64_t point_stride, const vec *matrix) {
    for (int c = 0; c < GROUP; c += LANES) {
        vec pairs[2][MAX_POINTS / 2];
        UNROLL for (int p = 0; p < points / 2; p++) {
            vec plus = load(products + 2 * p * point_stride + c);
            vec minus = load(products + (2 * p + 1) * point_stride + c);
            pairs[0][p] = plus + minus;
            pairs[1][p] = plus - minus;
        }
        UNROLL for (int row = 0; row < points - 1; row++) {
            if (row == rows) break;
            vec sum = pairs[row % 2][0] * matrix[row * points / 2];
            UNROLL for (int p = 1; p < points / 2; p++)
                sum += pairs[row % 2][p] * matrix[row * points / 2 + p];
            store(to[row] + c, sum);
        }
    }
}

/* The transforms are compiled for each number of points, so that their sums stay in registers. */
#define WITH_CONSTANT(points, function, ...)       \
    switch (points) {                              \
        case 4: function(4, __VA_ARGS__); break;   \
        case 6: function(6, __VA_ARGS__); break;   \
        case 8: function(8, __VA_ARGS__); break;   \
        case 10: function(10, __VA_ARGS__); break; \
        case 12: function(12, __VA_ARGS__); break; \
        case 14: function(14, __VA_ARGS__); break; \
        case 16: function(16, __VA_ARGS__); break; \
    }

NOINLINE void spread(const struct op *op, float *to, int64_t point_stride, const struct sequence *x,
                     int64_t row, const vec *matrix) {
    const float *steps[MAX_POINTS];
    for (int j = 0; j < op->points; j++)
        steps[j] = padded_step_at(x, row - op->left + j * op->dilation);
    WITH_CONSTANT(op->points, spread_points, to, point_stride, steps, x->stride, matrix,
                  (1 - op->input_slope) / (1 + op->input_slope))
}

NOINLINE void collect(int64_t points, float to[][GROUP], int64_t rows, const float *products,
                      int64_t point_stride, const vec *matrix) {
    WITH_CONSTANT(points, collect_points, to, rows, products, point_stride, matrix)
}

static void lay_out_taps(const struct op *op, float *restrict to, const struct sequence *x,
                         int64_t row) {
    for (int64_t tap = 0; tap < op->taps; tap++, to += x->stride) {
        const float *step = padded_step_at(x, row - op->left + tap * op->dilation);
        for (int64_t c = 0; c < x->stride; c += LANES)
            store(to + c, leaky(load(step + c), op->input_slope));
    }
}

INLINE void prefetch_steps(const struct sequence *x, int64_t first, int64_t end) {
    const float *last = step_at(x, min(end, x->end));
    for (const float *at = step_at(x, min(first, x->end)); at < last; at += LINE)
        __builtin_prefetch(at, 0, 2);
}

/* A light layer's steps come from beyond the second-level cache, in an order that the CPU cannot
 * foresee. So the next block's rows are fetched in shares, between this block's products. */
INLINE void prefetch_rows(const struct op *op, const struct sequence *x, const struct epilogue *e,
                          int64_t first, int64_t end) {
    prefetch_steps(x, first + op->left, end + op->left);
    prefetch_steps(&e->output, first, end);
    for (int a = 0; a < e->addend_count; a++)
        if (op->addends[a] != op->inputs[0]) prefetch_steps(&e->addends[a], first, end);
}

void conv(const struct op *op, const struct pass *pass, int64_t task, float *scratch) {
    const struct tiling t = tiling_of(op, pass);
    const struct sequence x = input_of(op, 0, pass);
    const struct epilogue e = epilogue_of(op, pass);
    int64_t points = max(op->points, 1), depth = op->points ? x.stride : op->taps * x.stride;

    /* The weights are the two transforms' matrices, then [group][point][2][depth][PANEL]. */
    const float *weights = pass->weights + op->weights;
    /* As vectors, a coefficient is an operand in memory and takes no register. */
    vec spreading[MATRIX], collecting[MATRIX];
    for (int64_t i = 0; i < op->points * op->points / 2; i++) {
        spreading[i] = splat(weights[i] * (1 + op->input_slope) / 2);
        collecting[i] = splat(weights[MATRIX + i]);
    }
    if (op->points) weights += 2 * MATRIX;

    int64_t first_tile = task / t.parts * t.tiles_per_block, part = task % t.parts;
    int64_t tiles = min(t.tiles_per_block, t.tiles - first_tile);
    int64_t inputs_stride = tiles * depth + SKEW, products_stride = tiles * GROUP + SKEW;
    float *inputs = scratch, *products = inputs + points * inputs_stride;

    int64_t first_rows[MAX_BLOCK];
    for (int64_t i = 0; i < tiles; i++) {
        int64_t run = (first_tile + i) / op->dilation, phase = (first_tile + i) % op->dilation;
        first_rows[i] = t.first_row + run * t.rows_per_tile * op->dilation + phase;
        if (op->points) spread(op, inputs + i * depth, inputs_stride, &x, first_rows[i], spreading);
        else lay_out_taps(op, inputs + i * depth, &x, first_rows[i]);
    }

    int is_light = op->points && op->upsample == 1 && x.stride <= LIGHT_CHANNELS;
    int64_t next_row = t.first_row + (first_tile + tiles) * t.rows_per_tile;
    int64_t share = ceil_div(tiles * t.rows_per_tile, points);
    for (int64_t g = t.groups * part / t.parts; g < t.groups * (part + 1) / t.parts; g++) {
        for (int64_t p = 0; p < points; p++) {
            if (is_light && g == 0)
                prefetch_rows(op, &x, &e, next_row + p * share, next_row + (p + 1) * share);
            matmul(products + p * products_stride, GROUP, inputs + p * inputs_stride, depth,
                   weights + (g * points + p) * depth * GROUP, tiles, depth);
        }
        for (int64_t i = 0; i < tiles; i++) {
            _Alignas(64) float collected[MAX_POINTS][GROUP];
            float *sums = products + i * GROUP;
            if (op->points) {
                collect(points, collected, t.rows_per_tile, sums, products_stride, collecting);
                sums = collected[0];
            }
            /* The last tiles overhang. What they read there reaches only rows that are dropped. */
            int64_t row = first_rows[i];
            for (int64_t n = 0; n < t.rows_per_tile && row < t.end_row; n++, row += op->dilation)
                emit(&e, sums + n * GROUP, row * op->upsample - op->crop, g * GROUP);
        }
    }
}
