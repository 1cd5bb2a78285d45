/* Portable vectors and the functions of them that the operations need.
 *
 * The compiler's vector extension lets one source serve every instruction set. The build sets
 * LANES: 4 for NEON, 8 for AVX2 and 16 for AVX-512.
 */
#pragma once

#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 16")

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));

INLINE vec load(const float *from) { return *(const unaligned_vec *)from; }
INLINE void store(float *to, vec x) { *(unaligned_vec *)to = x; }
INLINE vec splat(float x) { return x - (vec){0}; }

INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec vabs(vec x) { return (vec)((ivec)x & INT32_MAX); }
INLINE vec vmax(vec a, vec b) { return choose(a > b, a, b); }
INLINE vec vmin(vec a, vec b) { return choose(a < b, a, b); }

INLINE float sum_lanes(vec x) {
    float sum = 0;
    UNROLL for (int lane = 0; lane < LANES; lane++) sum += x[lane];
    return sum;
}

INLINE float max_lane(vec x) {
    float most = x[0];
    UNROLL for (int lane = 1; lane < LANES; lane++) most = x[lane] > most ? x[lane] : most;
    return most;
}

/* Leaky ReLU without a comparison. A slope of 1 gives x exactly, and 0 gives ReLU exactly. */
INLINE vec leaky(vec x, float slope) { return x * ((1 + slope) / 2) + vabs(x) * ((1 - slope) / 2); }

/* e^x = 2^n e^r with |r| <= ln(2) / 2, and a Taylor series for e^r. The relative error is 2e-7.
 * The lower bound keeps products of the result clear of denormals, which are slow. */
INLINE vec vexp(vec x) {
    const float rounder = 0x1.8p23f; /* Adding it leaves the nearest integer in the low bits. */
    x = vmin(vmax(x, splat(-60)), splat(80));
    vec rounded = x * 1.44269504f + rounder, n = rounded - rounder;
    vec r = x - n * 0.693359375f + n * 2.12194440e-4f; /* ln(2) in two parts */
    vec series = splat(1.0f / 5040);
    series = series * r + 1.0f / 720;
    series = series * r + 1.0f / 120;
    series = series * r + 1.0f / 24;
    series = series * r + 1.0f / 6;
    series = series * r + 0.5f;
    series = series * r + 1;
    series = series * r + 1;
    return series * (vec)((((ivec)rounded + 127) & 255) << 23);
}

/* The square of sin(pi x). Its period is 1, so a Taylor series within 1/2 of zero serves. */
INLINE vec vsin_pi_squared(vec x) {
    const float rounder = 0x1.8p23f;
    vec r = x - ((x + rounder) - rounder), square = r * r;
    vec series = square * -7.37043095e-3f + 8.21458866e-2f;
    series = series * square - 0.599264529f;
    series = series * square + 2.55016404f;
    series = series * square - 5.16771278f;
    series = series * square + 3.14159265f;
    return series * series * square;
}

INLINE vec vsigmoid(vec x) { return 1 / (1 + vexp(-x)); }
INLINE vec vtanh(vec x) { return 2 * vsigmoid(2 * x) - 1; }

/* The exact GELU, with erfc from Abramowitz and Stegun 7.1.26. Its error is 1.5e-7. */
INLINE vec vgelu(vec x) {
    vec z = vabs(x) * 0.70710678f, t = 1 / (1 + 0.3275911f * z);
    vec series = t * 1.061405429f - 1.453152027f;
    series = series * t + 1.421413741f;
    series = series * t - 0.284496736f;
    series = series * t + 0.254829592f;
    return vmax(x, splat(0)) - 0.5f * vabs(x) * series * t * vexp(-z * z);
}
