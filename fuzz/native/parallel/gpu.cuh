/* The course's macros on real GPUs. Unlike the grader's, they check every status, and end at the first error. */
#include <cuda_runtime.h>
#include <mma.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

namespace wmma = nvcuda::wmma;
extern "C" long uirfuzz_row;

namespace uirfuzz_gpu {
static struct { void *host, *device; size_t bytes; } buffers[1024];
static int buffer_count, current;
static size_t copied;

static void check(cudaError_t status, const char *what, int line) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "\nuirfuzz-fault %ld gpu %s{line %d} gives %s\n", uirfuzz_row, what, line, cudaGetErrorName(status));
    _exit(4);
}

static int count() {
    int found = 0;
    check(cudaGetDeviceCount(&found), "looking for a GPU", 0);
    return found;
}

static void select(int device, int line) { check(cudaSetDevice(device % count()), "choosing a device", line); }

static void wait(int line) {
    for (int device = 0; device < count(); device++) {
        select(device, line);
        check(cudaDeviceSynchronize(), "waiting for the launches", line);
    }
    select(current, line);
}

static void *alloc(int line, int device, size_t bytes) {
    void *pointer = nullptr;
    select(device, line);
    check(cudaMalloc(&pointer, bytes ? bytes : 1), "UIR_ALLOC", line);
    /* New memory is often zero by luck. */
    check(cudaMemset(pointer, 0xA5, bytes), "UIR_ALLOC", line);
    check(cudaDeviceSynchronize(), "UIR_ALLOC", line);
    select(current, line);
    return pointer;
}

static void copy(int line, int to_device, void *to, int from_device, const void *from, size_t bytes) {
    check(cudaMemcpyPeer(to, to_device % count(), from, from_device % count(), bytes), "UIR_COPY", line);
    copied += bytes;
}

static void release(int line, int device, void *pointer) {
    select(device, line);
    check(cudaFree(pointer), "UIR_FREE", line);
    select(current, line);
}
}

#define UIR_LAUNCH(function, blocks, threads, ...) \
    do { \
        long uirfuzz_blocks = (blocks); \
        if (uirfuzz_blocks > 0) function<<<uirfuzz_blocks, (threads)>>>(__VA_ARGS__); \
        uirfuzz_gpu::check(cudaGetLastError(), "the launch", __LINE__); \
    } while (0)
#define UIR_ALLOC(device, bytes) uirfuzz_gpu::alloc(__LINE__, device, bytes)
#define UIR_COPY(...) uirfuzz_gpu::copy(__LINE__, __VA_ARGS__)
#define UIR_DEVICE(device) uirfuzz_gpu::select(uirfuzz_gpu::current = (device), __LINE__)
#define UIR_SYNC() uirfuzz_gpu::wait(__LINE__)
#define UIR_FREE(device, pointer) uirfuzz_gpu::release(__LINE__, device, pointer)

static void *uirfuzz_buffer(void *contents, size_t bytes, int) {
    using namespace uirfuzz_gpu;
    buffers[buffer_count] = {contents, alloc(0, 0, bytes), bytes};
    check(cudaMemcpy(buffers[buffer_count].device, contents, bytes, cudaMemcpyHostToDevice), "copying a buffer in", 0);
    return buffers[buffer_count++].device;
}

static void uirfuzz_finish() {
    using namespace uirfuzz_gpu;
    current = 0;
    uirfuzz_gpu::wait(0);
    for (int i = 0; i < buffer_count; i++) {
        check(cudaMemcpy(buffers[i].host, buffers[i].device, buffers[i].bytes, cudaMemcpyDeviceToHost), "copying a buffer out", 0);
        release(0, 0, buffers[i].device);
    }
    if (uirfuzz_row == 0) fprintf(stderr, "\nuirfuzz-copied %zu\n", copied);
    buffer_count = 0, copied = 0;
}
