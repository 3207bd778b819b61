/* The CUDA names that the grader's emulator has, and no others. hooks.c does their work. */
#include <string.h>
#ifdef UIRFUZZ_ALONE
/* These are slow to read, but the grader's header may make up for a text that leaves them out. */
#include <cstring>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#endif
#include "hooks.h"

#define __global__
#define __device__
#define __align__(n) __attribute__((aligned(n)))
#define __syncthreads() uirfuzz_barrier(0)
#define __syncwarp(...) uirfuzz_barrier(1)
#define threadIdx UIRFUZZ_INDICES.thread
#define blockIdx UIRFUZZ_INDICES.block
#define blockDim UIRFUZZ_INDICES.threads

#ifdef __APPLE__
#define UIRFUZZ_SECTION "__DATA,uirfuzz_shared"
#elif defined(_WIN32)
#define UIRFUZZ_SECTION ".data$uirfuzz_m"
#else
#define UIRFUZZ_SECTION "uirfuzz_shared"
#endif
#define UIRFUZZ_PLAIN_SHARED static __attribute__((section(UIRFUZZ_SECTION)))
/* The red zone also leaves the next array misaligned for a tile, unless the text asks for more. */
#define UIRFUZZ_ZONE(n) UIRFUZZ_NAMED_ZONE(n)
#define UIRFUZZ_NAMED_ZONE(n) \
    UIRFUZZ_PLAIN_SHARED __attribute__((used, aligned(32))) char uirfuzz_zone##n[UIRFUZZ_RED_ZONE_BYTES] = UIRFUZZ_RED_ZONE;
#define UIRFUZZ_GUARDED_SHARED UIRFUZZ_ZONE(__COUNTER__) UIRFUZZ_PLAIN_SHARED

#define UIR_LAUNCH(...) uirfuzz_launch_function(__LINE__, __VA_ARGS__)
#define UIR_ALLOC(device, bytes) uirfuzz_alloc(__LINE__, device, bytes)
#define UIR_COPY(...) uirfuzz_copy(__LINE__, __VA_ARGS__)
#define UIR_DEVICE(device) uirfuzz_device(device)
#define UIR_SYNC() uirfuzz_sync()
#define UIR_FREE(device, pointer) uirfuzz_free(__LINE__, device, pointer)

#define UIRFUZZ_UNWATCHED __attribute__((no_sanitize("thread")))
template <class T> inline void uirfuzz_note(int line, T *pointer) { uirfuzz_argument(line, pointer); }
template <class T> inline void uirfuzz_note(int, const T &) {}

template <class... Parameters, class... Arguments>
void uirfuzz_launch_function(int line, void (*function)(Parameters...), long blocks, long threads, Arguments... given) {
    if (blocks <= 0) return;
    int noted[] = {0, (uirfuzz_note(line, given), 0)...};
    (void)noted;
    auto call = [&]() UIRFUZZ_UNWATCHED { function(given...); };
    uirfuzz_launch(line, blocks, threads, [](void *context) { (*(decltype(call) *)context)(); }, &call);
}

namespace wmma {
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major { enum { by_column = 0 }; };
struct col_major { enum { by_column = 1 }; };
enum layout_t { mem_row_major, mem_col_major };

/* Each lane holds the whole tile, by rows. */
template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    static_assert(M == 16 && N == 16 && K == 16, "the emulator has only tiles of 16x16x16");
    enum { num_elements = M * N };
    T x[M * N];
};
typedef fragment<accumulator, 16, 16, 16, int> sums;

template <class Use, class Layout>
void load_matrix_sync(fragment<Use, 16, 16, 16, signed char, Layout> &tile, const signed char *from, unsigned stride,
                      int line = __builtin_LINE()) {
    uirfuzz_move_tile(line, tile.x, from, 1, stride, Layout::by_column, 0);
}
inline void load_matrix_sync(sums &tile, const int *from, unsigned stride, layout_t layout, int line = __builtin_LINE()) {
    uirfuzz_move_tile(line, tile.x, from, 4, stride, layout == mem_col_major, 0);
}
inline void store_matrix_sync(int *to, const sums &tile, unsigned stride, layout_t layout, int line = __builtin_LINE()) {
    uirfuzz_move_tile(line, (void *)tile.x, to, 4, stride, layout == mem_col_major, 1);
}
template <class Fragment, class T> UIRFUZZ_UNWATCHED void fill_fragment(Fragment &tile, T value) {
    for (auto &element : tile.x) element = value;
}
template <class A, class B>
void mma_sync(sums &d, const fragment<matrix_a, 16, 16, 16, signed char, A> &a,
              const fragment<matrix_b, 16, 16, 16, signed char, B> &b, const sums &c) {
    uirfuzz_multiply(d.x, a.x, b.x, c.x);
}
}

namespace std {
using ::uirfuzz_memcpy;
using ::uirfuzz_memset;
}
