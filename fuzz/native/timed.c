/* Calls the kernel once on the buffers in inputs.bin, leaves them in outputs.bin, and prints the seconds.
 * call.h defines SIZES, the bytes of each buffer, and `call`, which passes them to the kernel. */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "call.h"

enum { MOST_THREADS = 64 };

typedef struct {
    int32_t from, to;
    void (*body)(int32_t, void *);
    void *context;
} Chunk;

static void *run_chunk(void *given) {
    Chunk *chunk = given;
    for (int32_t i = chunk->from; i < chunk->to; i++) chunk->body(i, chunk->context);
    return NULL;
}

/* It shares out the iterations as the grader's does. */
void uir_parallel_for(int32_t n, void (*body)(int32_t, void *), void *context) {
    Chunk chunks[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    int64_t count = sysconf(_SC_NPROCESSORS_ONLN);
    if (count > MOST_THREADS) count = MOST_THREADS;
    if (count > n) count = n;
    for (int64_t k = count - 1; k >= 0; k--) {
        chunks[k] = (Chunk){(int32_t)(n * k / count), (int32_t)(n * (k + 1) / count), body, context};
        if (k == 0) run_chunk(chunks);
        else if (pthread_create(&threads[k], NULL, run_chunk, &chunks[k])) abort();
    }
    for (int64_t k = 1; k < count; k++) pthread_join(threads[k], NULL);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void) {
    static const size_t sizes[] = {SIZES 0};
    enum { COUNT = sizeof sizes / sizeof *sizes - 1 };
    void *buffers[COUNT + 1];
    FILE *inputs = fopen("inputs.bin", "rb"), *outputs = fopen("outputs.bin", "wb");
    for (int at = 0; at < COUNT; at++)
        if (fread(buffers[at] = malloc(sizes[at]), 1, sizes[at], inputs) != sizes[at]) abort();
    double start = now();
    call(buffers);
    printf("%.9f\n", now() - start);
    for (int at = 0; at < COUNT; at++) fwrite(buffers[at], 1, sizes[at], outputs);
    return fclose(outputs) != 0;
}
