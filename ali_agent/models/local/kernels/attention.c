/* Causal attention for a whole batch, straight from the blocks in which attention.py keeps keys and values. */
#include "kernels.h"

#define ROWS 4 /* Queries that share each load of a key or value. */

/* Consecutive tokens of one sequence. `table` is where its block numbers start in `tables`. */
typedef struct {
    int64_t row, count, position, table;
} Span;

/* sums[row] += the first `count` of factors[row], times as many rows of `matrix`, two vectors wide. */
INLINE void accumulate(floats sums[ROWS][2], const float *factors[ROWS], int64_t from, int64_t count,
                       const uint16_t *matrix, int64_t stride) {
    for (int64_t index = from; index < from + count; index++, matrix += stride) {
        floats left = from_fp16(matrix), right = from_fp16(matrix + LANES);
        UNROLLED for (int row = 0; row < ROWS; row++) {
            sums[row][0] += factors[row][index] * left;
            sums[row][1] += factors[row][index] * right;
        }
    }
}

/* Turns the first `seen` scores into weights and the rest into zeros. Returns the weights' sum. */
static float softmax(float *scores, int64_t seen, int64_t length, float scale) {
    for (int64_t index = seen; index < length; index++) scores[index] = -INFINITY;
    floats *vectors = (floats *)scores, largest = all(-INFINITY), sum = all(0);
    int64_t count = (seen + LANES - 1) / LANES;
    for (int64_t index = 0; index < count; index++) largest = larger(largest, vectors[index]);
    float top = largest_lane(largest);
    for (int64_t index = 0; index < count; index++)
        sum += vectors[index] = exponential((vectors[index] - top) * scale);
    for (int64_t index = seen; index < length; index++) scores[index] = 0;
    return sum_of_lanes(sum);
}

/* Attention for ROWS queries that share one head of keys, of which each sees its first `seen`. */
INLINE void attend_rows(const float *queries[ROWS], float *outs[ROWS], const int64_t seen[ROWS],
                        const uint16_t *keys, const uint16_t *values, const int64_t *table,
                        int64_t block_size, int64_t width, float scale, float *scores) {
    int64_t most = seen[ROWS - 1], length = (most + BLOCK - 1) / BLOCK * BLOCK;
    for (int64_t at = 0; at < most; at += 2 * LANES) {
        floats sums[ROWS][2] = {0};
        accumulate(sums, queries, 0, width, keys + table[at / BLOCK] * block_size + at % BLOCK, BLOCK);
        UNROLLED for (int row = 0; row < ROWS; row++) {
            floats *place = (floats *)(scores + row * length + at);
            place[0] = sums[row][0], place[1] = sums[row][1];
        }
    }
    const float *weights[ROWS];
    float shares[ROWS];
    for (int row = 0; row < ROWS; row++) {
        shares[row] = 1 / softmax(scores + row * length, seen[row], length, scale);
        weights[row] = scores + row * length;
    }
    for (int64_t part = 0; part < width; part += 2 * LANES) {
        floats sums[ROWS][2] = {0};
        for (int64_t at = 0; at < most; at += BLOCK)
            accumulate(sums, weights, at, MIN(BLOCK, most - at), values + table[at / BLOCK] * block_size + part,
                       width);
        UNROLLED for (int row = 0; row < ROWS; row++) {
            floats *place = (floats *)(outs[row] + part);
            place[0] = sums[row][0] * shares[row], place[1] = sums[row][1] * shares[row];
        }
    }
}

/* `queries` and `out` are [token][head][width] in fp32. `keys` is [block][key head][width][BLOCK] and
   `values` is [block][key head][BLOCK][width], in fp16. No sequence is longer than `longest`. */
void attend(const float *queries, float *out, const uint16_t *keys, const uint16_t *values, const Span *spans,
            int64_t span_count, const int64_t *tables, int64_t longest, int64_t heads, int64_t key_heads,
            int64_t width, double scale, int64_t threads) {
    int64_t group = heads / key_heads, head_size = BLOCK * width;
#pragma omp parallel num_threads(threads)
    {
        float *scores = malloc(ROWS * (longest + BLOCK) * sizeof(float));
        /* A head at a time, so that an opening which sequences share stays in the processor's cache. */
#pragma omp for collapse(2) schedule(dynamic) nowait
        for (int64_t head = 0; head < key_heads; head++)
            for (int64_t index = 0; index < span_count; index++) {
                Span span = spans[index];
                for (int64_t first = 0; first < span.count * group; first += ROWS) {
                    const float *asked[ROWS];
                    float *outs[ROWS];
                    int64_t seen[ROWS];
                    for (int row = 0; row < ROWS; row++) { /* The last query fills any spare rows. */
                        int64_t query = MIN(first + row, span.count * group - 1), token = query / group;
                        int64_t at = ((span.row + token) * heads + head * group + query % group) * width;
                        asked[row] = queries + at, outs[row] = out + at, seen[row] = span.position + token + 1;
                    }
                    attend_rows(asked, outs, seen, keys + head * head_size, values + head * head_size,
                                tables + span.table, key_heads * head_size, width, scale, scores);
                }
            }
        free(scores);
    }
}
