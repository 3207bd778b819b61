/* Calls the kernel once on the buffers in inputs.bin, leaves them in outputs.bin, and prints the seconds.
 * call.h defines SIZES, the bytes of each buffer, and `call`, which passes them to the kernel. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
typedef HANDLE Thread;
#define THREAD_RESULT DWORD
#define START(thread, function, given) (thread = CreateThread(NULL, 0, function, given, 0, NULL))
#define JOIN(thread) (WaitForSingleObject(thread, INFINITE), CloseHandle(thread))

static int64_t processors(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwNumberOfProcessors;
}

static double now(void) {
    LARGE_INTEGER ticks, each_second;
    QueryPerformanceCounter(&ticks), QueryPerformanceFrequency(&each_second);
    return (double)ticks.QuadPart / (double)each_second.QuadPart;
}
#else
#include <pthread.h>
#include <unistd.h>
typedef pthread_t Thread;
#define THREAD_RESULT void *
#define START(thread, function, given) !pthread_create(&thread, NULL, function, given)
#define JOIN(thread) pthread_join(thread, NULL)

static int64_t processors(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
#endif

#include "call.h"

enum { MOST_THREADS = 64 };

typedef struct {
    int32_t from, to;
    void (*body)(int32_t, void *);
    void *context;
} Chunk;

static THREAD_RESULT run_chunk(void *given) {
    Chunk *chunk = given;
    for (int32_t i = chunk->from; i < chunk->to; i++) chunk->body(i, chunk->context);
    return 0;
}

/* It shares out the iterations as the grader's does. */
void uir_parallel_for(int32_t n, void (*body)(int32_t, void *), void *context) {
    Chunk chunks[MOST_THREADS];
    Thread threads[MOST_THREADS];
    int64_t count = processors();
    if (count > MOST_THREADS) count = MOST_THREADS;
    if (count > n) count = n;
    for (int64_t k = count - 1; k >= 0; k--) {
        chunks[k] = (Chunk){(int32_t)(n * k / count), (int32_t)(n * (k + 1) / count), body, context};
        if (k == 0) run_chunk(chunks);
        else if (!START(threads[k], run_chunk, &chunks[k])) abort();
    }
    for (int64_t k = 1; k < count; k++) JOIN(threads[k]);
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
