/* The two halves of a layer, before and after attention. `Layer` in layers.py is the same in torch. */
#include "kernels.h"

#define EACH_TOKEN \
    _Pragma("omp parallel for num_threads(threads) if (tokens > 4)") for (int64_t token = 0; token < tokens; token++)

static float *room_for(int64_t tokens, int64_t width) { return malloc(tokens * width * sizeof(float)); }

static void rms_norm(const float *values, const float *weights, float epsilon, float *out, int64_t width) {
    floats squares = all(0);
    for (int64_t at = 0; at < width; at += LANES)
        squares += *(const floats *)(values + at) * *(const floats *)(values + at);
    float scale = 1 / sqrtf(sum_of_lanes(squares) / width + epsilon);
    for (int64_t at = 0; at < width; at++) out[at] = values[at] * scale * weights[at];
}

static void add_scaled(float *states, const float *change, float scale, int64_t width) {
    for (int64_t at = 0; at < width; at++) states[at] += scale * change[at];
}

/* Rotary position embeddings for one head. `turns` holds the cosines of the angles, then their sines. */
static void turn(float *head, const float *turns, int64_t half) {
    for (int64_t at = 0; at < half; at++) {
        float x = head[at], y = head[half + at], cosine = turns[at], sine = turns[half + at];
        head[at] = x * cosine - y * sine, head[half + at] = y * cosine + x * sine;
    }
}

/* Writes each token's queries to `queries`, and its key and value to the block and offset in `places`.
   `turns` is NULL in a layer without positions. attention.c describes `keys` and `values`. */
void begin_layer(const float *states, int64_t tokens, const float *norm, double epsilon, const Matrix *matrix,
                 const float *turns, const int64_t *places, uint16_t *keys, uint16_t *values, int64_t heads,
                 int64_t key_heads, int64_t width, float *queries, int64_t threads) {
    int64_t hidden = matrix->inputs;
    float *normed = room_for(tokens, hidden), *mixed = room_for(tokens, matrix->outputs);
    EACH_TOKEN rms_norm(states + token * hidden, norm, epsilon, normed + token * hidden, hidden);
    product(normed, tokens, matrix, mixed, threads);
    EACH_TOKEN {
        float *own = mixed + token * matrix->outputs, *key = own + heads * width, *value = key + key_heads * width;
        for (int64_t head = 0; turns && head < heads + key_heads; head++)
            turn(own + head * width, turns + token * width, width / 2);
        memcpy(queries + token * heads * width, own, heads * width * sizeof(float));
        for (int64_t head = 0; head < key_heads; head++) {
            int64_t start = (places[2 * token] * key_heads + head) * BLOCK * width, offset = places[2 * token + 1];
            for (int64_t at = 0; at < width; at++) {
                keys[start + at * BLOCK + offset] = _cvtss_sh(key[head * width + at], 0);
                values[start + offset * width + at] = _cvtss_sh(value[head * width + at], 0);
            }
        }
    }
    free(normed), free(mixed);
}

/* Adds to `states` what attention saw, and then what the gated MLP makes of them. */
void end_layer(float *states, const float *seen, int64_t tokens, const Matrix *attention_out, const float *norm,
               double epsilon, const Matrix *gate_and_up, const Matrix *down, double residual, int64_t threads) {
    int64_t hidden = down->outputs, inner = down->inputs;
    float *narrow = room_for(tokens, hidden), *wide = room_for(tokens, 2 * inner), *gated = room_for(tokens, inner);
    product(seen, tokens, attention_out, narrow, threads);
    EACH_TOKEN {
        add_scaled(states + token * hidden, narrow + token * hidden, residual, hidden);
        rms_norm(states + token * hidden, norm, epsilon, narrow + token * hidden, hidden);
    }
    product(narrow, tokens, gate_and_up, wide, threads);
    EACH_TOKEN for (int64_t at = 0; at < inner; at += LANES) {
        floats gate = *(floats *)(wide + 2 * token * inner + at), up = *(floats *)(wide + (2 * token + 1) * inner + at);
        *(floats *)(gated + token * inner + at) = up * gate / (1 + exponential(-larger(all(-60), gate)));
    }
    product(gated, tokens, down, narrow, threads);
    EACH_TOKEN add_scaled(states + token * hidden, narrow + token * hidden, residual, hidden);
    free(narrow), free(wide), free(gated);
}
