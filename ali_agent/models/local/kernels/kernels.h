/* What the kernels share. Python passes every integer as an int64_t, and every real number as a double. */
#pragma once
#include <stdlib.h>

#include "vectors.h"

#define BLOCK 32 /* Tokens in a block of the cache, as in blocks.py. */

/* A quantised matrix, as int8.py lays it out. `totals` holds the sum of each output's weights. */
typedef struct {
    const int8_t *weights;
    const float *scales;
    const int32_t *totals;
    int64_t outputs, inputs, block;
} Matrix;

/* out[token][output] = values[token] . weights[output] */
void product(const float *values, int64_t tokens, const Matrix *matrix, float *out, int64_t threads);
