/* The product of fp32 inputs with int8 weights. int8.py explains the method and lays out the weights. */
#include "kernels.h"

#ifdef __GLIBC__
#include <malloc.h>
/* glibc would give a layer's outputs back to the system and fault them in again for the next layer. In a
   virtual machine that can take as long as the arithmetic. */
__attribute__((constructor)) static void keep_freed_memory(void) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}
#endif

#define PANEL 32         /* Outputs whose weights lie together, as [inputs / 4][PANEL][4]. */
#define ROWS (LANES / 2) /* Tokens whose sums fit in the registers at once, two vectors for each. */
#define ZERO 128         /* The instructions take unsigned inputs, so this stands for zero. */

#if LANES == 16 && defined(__AVX512VNNI__)
#define DOT _mm512_dpbusd_epi32
#elif LANES == 8 && defined(__AVXVNNI__)
#define DOT _mm256_dpbusd_avx_epi32
#endif

/* Adds eight products to each lane of `sum`: four from the first pair of arguments, four from the second. */
INLINE ints add_products(ints sum, bits inputs, bits weights, bits more_inputs, bits more_weights) {
#ifdef DOT
    return (ints)DOT(DOT((bits)sum, inputs, weights), more_inputs, more_weights);
#else
    /* Four products meet in 16 bits here. int8.py scales the weights so that they cannot overflow. */
    bits fours = INTRINSIC(add_epi16)(INTRINSIC(maddubs_epi16)(inputs, weights),
                                      INTRINSIC(maddubs_epi16)(more_inputs, more_weights));
    return sum + (ints)INTRINSIC(madd_epi16)(fours, INTRINSIC(set1_epi16)(1));
#endif
}

/* The fast Walsh-Hadamard transform of each `block` values, scaled to keep their length. */
void rotate(const float *values, float *rotated, int64_t count, int64_t block) {
    ints lane;
    for (int index = 0; index < LANES; index++) lane[index] = index;
    float scale = 1 / sqrtf(block);
    for (int64_t start = 0; start < count; start += block) {
        floats *out = (floats *)(rotated + start);
        for (int index = 0; index < block / LANES; index++) {
            floats x = ((const floats *)(values + start))[index] * scale;
            UNROLLED for (int gap = 1; gap < LANES; gap *= 2)
                x = __builtin_shuffle(x, lane ^ gap) + x * as_floats(((lane & gap) != 0) | 1);
            out[index] = x;
        }
        for (int gap = 1; gap < block / LANES; gap *= 2)
            for (int first = 0; first < block / LANES; first += 2 * gap)
                for (int index = first; index < first + gap; index++) {
                    floats a = out[index], b = out[index + gap];
                    out[index] = a + b, out[index + gap] = a - b;
                }
    }
}

/* Rotates and rounds one token's inputs, and returns their scale. Each four bytes go ROWS words apart. */
static float quantise(const float *values, int32_t *words, int64_t inputs, int64_t block) {
    floats rotated[inputs / LANES], largest = all(1e-20f);
    rotate(values, (float *)rotated, inputs, block);
    for (int index = 0; index < inputs / LANES; index++)
        largest = larger(largest, larger(rotated[index], -rotated[index]));
    float scale = largest_lane(largest) / 127, inverse = 1 / scale;
    uint8_t bytes[inputs];
    for (int index = 0; index < inputs; index++)
        bytes[index] = (int32_t)(((float *)rotated)[index] * inverse + (ZERO + 0.5f));
    for (int word = 0; word < inputs / 4; word++) memcpy(words + word * ROWS, bytes + 4 * word, 4);
    return scale;
}

/* The sums of `rows` tokens for two vectors of outputs. Meanwhile it fetches weights that are needed next,
   `pace` bytes for every 64 that it reads, so that memory and arithmetic work at the same time. */
INLINE void tile(int rows, const int32_t *words, const int8_t *weights, int64_t inputs, ints sums[ROWS][2],
                 const int8_t *next, int64_t pace) {
    ints sum[ROWS][2] = {0};
    for (const int8_t *end = weights + inputs * PANEL; weights < end; weights += 8 * PANEL) {
        UNROLLED for (int line = 0; line < 4; line++) __builtin_prefetch(next + line * pace, 0, 2);
        const ints *first = (const ints *)weights, *second = (const ints *)(weights + 4 * PANEL);
        UNROLLED for (int row = 0; row < rows; row++) {
            bits a = INTRINSIC(set1_epi32)(words[row]), b = INTRINSIC(set1_epi32)(words[ROWS + row]);
            UNROLLED for (int half = 0; half < 2; half++) {
                sum[row][half] = add_products(sum[row][half], a, (bits)first[half], b, (bits)second[half]);
                __asm__("" : "+v"(sum[row][half])); /* Keeps GCC from moving the sums out of registers. */
            }
        }
        words += 2 * ROWS, next += 4 * pace;
    }
    UNROLLED for (int row = 0; row < rows; row++) sums[row][0] = sum[row][0], sums[row][1] = sum[row][1];
}

void product(const float *values, int64_t tokens, const Matrix *matrix, float *out, int64_t threads) {
    const int64_t inputs = matrix->inputs, outputs = matrix->outputs, block = matrix->block;
    const int8_t *weights = matrix->weights;
    const float *scales = matrix->scales;
    const int32_t *totals = matrix->totals;
    int32_t *words = malloc((tokens + ROWS) * inputs); /* The rounded inputs, ROWS tokens at a time. */
    float token_scales[tokens];
    int64_t passes = (tokens + ROWS - 1) / ROWS * (PANEL / (2 * LANES)), pace = 64 / passes;
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (int64_t token = 0; token < tokens; token++) {
            int32_t *place = words + token / ROWS * ROWS * inputs / 4 + token % ROWS;
            token_scales[token] = quantise(values + token * inputs, place, inputs, block);
        }
#pragma omp for schedule(guided, 2) nowait
        for (int64_t panel = 0; panel < outputs; panel += PANEL) {
            const int8_t *next = weights + (panel + PANEL) * inputs;
            for (int64_t token = 0; token < tokens; token += ROWS)
                for (int64_t output = panel; output < panel + PANEL; output += 2 * LANES) {
                    const int8_t *own = weights + panel * inputs + (output - panel) * 4;
                    int rows = MIN(ROWS, tokens - token);
                    ints sums[ROWS][2];
                    for (int row = 0; row < rows; row++)
                        for (int half = 0; half < 2; half++)
                            __builtin_prefetch(out + (token + row) * outputs + output + half * LANES, 1, 2);
                    /* A copy of the loop for each number of rows, since registers cannot be indexed. */
                    UNROLLED for (int fixed = 1; fixed <= ROWS; fixed++)
                        if (rows == fixed) tile(fixed, words + token * inputs / 4, own, inputs, sums, next, pace);
                    next += pace * inputs / 2;
                    for (int row = 0; row < rows; row++)
                        for (int half = 0; half < 2; half++) {
                            int64_t at = output + half * LANES;
                            floats sum = as_floats(sums[row][half] - ZERO * *(const ints *)(totals + at));
                            *(floats *)(out + (token + row) * outputs + at) =
                                sum * *(const floats *)(scales + at) * token_scales[token + row];
                        }
                }
        }
    }
    free(words);
}
