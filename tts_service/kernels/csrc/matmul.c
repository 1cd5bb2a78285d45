/* The matrix product, where nearly all the time goes. */
#include "kernels.h"

/* The block of sums that stays in registers: 6 x 2 vectors of AVX2's 16, 6 x 4 of NEON's 32, and
 * 12 x 2 of AVX-512's 32. */
#define ROWS (LANES == 16 ? 12 : 6)
#define COLUMNS (LANES == 16 ? GROUP : PANEL)
#define VECTORS (COLUMNS / LANES)

INLINE void multiply_block(const int rows, float *c, int64_t c_stride, const float *a,
                           int64_t a_stride, const float *b, int64_t depth, uintptr_t *prefetch,
                           int64_t prefetch_step) {
    vec sums[ROWS][VECTORS];
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < VECTORS; v++) sums[r][v] = splat(0);
    for (int64_t k = 0; k < depth; k++) {
        vec weights[VECTORS];
        UNROLL for (int v = 0; v < VECTORS; v++)
            weights[v] = load(b + (v * LANES / PANEL * depth + k) * PANEL + v * LANES % PANEL);
        UNROLL for (int r = 0; r < rows; r++)
            UNROLL for (int v = 0; v < VECTORS; v++) sums[r][v] += a[r * a_stride + k] * weights[v];
        __builtin_prefetch((const void *)*prefetch);
        *prefetch += prefetch_step;
    }
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < VECTORS; v++) store(c + r * c_stride + v * LANES, sums[r][v]);
}

void matmul(float *c, int64_t c_stride, const float *a, int64_t a_stride, const float *b,
            int64_t rows, int64_t depth) {
    /* Weights are packed in the order of their use, and a large layer's come from main memory. So
     * the next group's are fetched meanwhile, evenly over the whole product. */
    uintptr_t prefetch = (uintptr_t)(b + depth * GROUP);
    int64_t prefetch_step = ceil_div(COLUMNS * sizeof(float), ceil_div(rows, ROWS));
    for (int column = 0; column < GROUP; column += COLUMNS) {
        int64_t row = 0;
#define TAKE(n)                                                                                \
    for (; rows - row >= (n); row += (n))                                                      \
        multiply_block(n, c + row * c_stride + column, c_stride, a + row * a_stride, a_stride, \
                       b + column * depth, depth, &prefetch, prefetch_step)
        TAKE(ROWS);
        TAKE(4);
        TAKE(2);
        TAKE(1);
    }
}
