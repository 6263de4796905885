/* Prints the most that all the cores can do: int8 operations a second on values that are already in
   registers, with the instructions of our product, and bytes read from memory a second. */
#include <omp.h>
#include <stdio.h>

#include "../../ali_agent/models/local/kernels/product.c"

static double operations_a_second(void) {
    double started = omp_get_wtime(), operations = 0;
#pragma omp parallel reduction(+ : operations)
    {
        ints sums[10] = {0};
        bits a = INTRINSIC(set1_epi32)(1), b = a, c = a;
        for (int turn = 0; turn < 10000000; turn++) UNROLLED for (int index = 0; index < 10; index++) {
            __asm__ volatile("" : "+v"(a), "+v"(b), "+v"(c)); /* So that nothing is computed only once. */
            sums[index] = add_products(sums[index], a, c, b, c);
            __asm__ volatile("" : "+v"(sums[index]));
        }
        operations += 1e8 * LANES * 8 * 2;
    }
    return operations / (omp_get_wtime() - started);
}

static double bytes_a_second(const char *memory, int64_t size) {
    double started = omp_get_wtime();
#pragma omp parallel for
    for (int64_t at = 0; at < size; at += sizeof(ints)) {
        __builtin_prefetch(memory + at + 4096, 0, 2);
        __asm__ volatile("" : : "v"(*(const ints *)(memory + at)));
    }
    return size / (omp_get_wtime() - started);
}

int main(void) {
    int64_t size = 1 << 29;
    char *memory = memset(aligned_alloc(64, size), 1, size);
    double operations = 0, bytes = 0;
    for (int trial = 0; trial < 5; trial++) {
        operations = fmax(operations, operations_a_second());
        bytes = fmax(bytes, bytes_a_second(memory, size));
    }
    printf("%g %g\n", operations, bytes);
}
