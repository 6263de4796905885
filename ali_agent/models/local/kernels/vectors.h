/* The widest vectors that this processor has: 512 bits with AVX-512, otherwise the 256 of AVX2. */
#pragma once
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512BW__)
#define LANES 16
#define INTRINSIC(name) _mm512_##name
typedef __m512i bits;
typedef __m256i half_bits;
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define LANES 8
#define INTRINSIC(name) _mm256_##name
typedef __m256i bits;
typedef __m128i half_bits;
#else
#error "These kernels need an x86 processor with AVX2."
#endif

/* Both may lie at any address, and take the arithmetic operators. */
typedef float floats __attribute__((vector_size(4 * LANES), aligned(1), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(1), may_alias));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define MIN(a, b) ((a) < (b) ? (a) : (b))

INLINE floats larger(floats a, floats b) { return INTRINSIC(max_ps)(a, b); }

INLINE floats all(float value) { return INTRINSIC(set1_ps)(value); }

INLINE ints rounded(floats values) { return (ints)INTRINSIC(cvtps_epi32)(values); }

INLINE floats as_floats(ints values) { return __builtin_convertvector(values, floats); }

INLINE floats from_fp16(const uint16_t *values) {
    half_bits loaded;
    memcpy(&loaded, values, sizeof loaded);
    return INTRINSIC(cvtph_ps)(loaded);
}

INLINE float largest_lane(floats values) {
    float largest = values[0];
    for (int lane = 1; lane < LANES; lane++) largest = values[lane] > largest ? values[lane] : largest;
    return largest;
}

INLINE float sum_of_lanes(floats values) {
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += values[lane];
    return sum;
}

/* e^x for x up to 88, as 2^n times the Taylor series of what is left. It stays above e^-60, because
   products of smaller numbers turn subnormal, which is slow. */
INLINE floats exponential(floats x) {
    x = larger(all(-60), x);
    ints n = rounded(x * (float)M_LOG2E);
    floats rest = x - as_floats(n) * (float)M_LN2, series = all(1);
    UNROLLED for (int term = 6; term > 0; term--) series = 1 + series * (rest * (1.0f / term));
    return series * (floats)((n + 127) << 23);
}
