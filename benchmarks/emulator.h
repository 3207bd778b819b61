// CUDA on real threads, as the course's grader is described: blocks in turn, and a new POSIX thread for each thread.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __align__(n) __attribute__((aligned(n)))

struct Index { int x; };
static thread_local Index threadIdx;
static Index blockIdx, blockDim;
static pthread_barrier_t of_block, of_warp[32];

inline void __syncthreads() { pthread_barrier_wait(&of_block); }
inline void __syncwarp() { pthread_barrier_wait(&of_warp[threadIdx.x / 32]); }

template <class Function, class... Arguments> void UIR_LAUNCH(Function function, int blocks, int threads, Arguments... given) {
    auto call = [&] { function(given...); };
    struct Thread { pthread_t id; int index; decltype(call) *body; };
    std::vector<Thread> all(threads);
    blockDim.x = threads;
    pthread_barrier_init(&of_block, nullptr, threads);
    for (auto &barrier : of_warp) pthread_barrier_init(&barrier, nullptr, 32);
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        for (int index = 0; index < threads; index++) {
            all[index].index = index, all[index].body = &call;
            pthread_create(&all[index].id, nullptr, [](void *own) -> void * {
                threadIdx.x = ((Thread *)own)->index;
                (*((Thread *)own)->body)();
                return nullptr;
            }, &all[index]);
        }
        for (auto &thread : all) pthread_join(thread.id, nullptr);
    }
}

inline void *UIR_ALLOC(int, size_t bytes) { return memset(malloc(bytes), 0xA5, bytes); }
inline void UIR_COPY(int, void *to, int, const void *from, size_t bytes) { memcpy(to, from, bytes); }
inline void UIR_FREE(int, void *pointer) { free(pointer); }
inline void UIR_DEVICE(int) {}
inline void UIR_SYNC() {}

namespace wmma {
struct matrix_a; struct matrix_b; struct accumulator; struct row_major;
enum { mem_row_major };
template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment { T x[16][16]; };

template <class Tile, class T> void load_matrix_sync(Tile &tile, const T *from, int stride, int = 0) {
    for (int row = 0; row < 16; row++) memcpy(tile.x[row], from + row * stride, sizeof tile.x[row]);
}
template <class Tile> void store_matrix_sync(int *to, const Tile &tile, int stride, int) {
    __syncwarp();
    for (int row = 0; row < 16 && threadIdx.x % 32 == 0; row++) memcpy(to + row * stride, tile.x[row], sizeof tile.x[row]);
    __syncwarp();
}
template <class C, class A, class B> void mma_sync(C &d, const A &a, const B &b, const C &c) {
    for (int i = 0; i < 16; i++)
        for (int j = 0; j < 16; j++) {
            unsigned sum = c.x[i][j];
            for (int k = 0; k < 16; k++) sum += a.x[i][k] * b.x[k][j];
            d.x[i][j] = sum;
        }
}
}
