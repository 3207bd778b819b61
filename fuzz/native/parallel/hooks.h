/* What hooks.c offers to the CUDA text, through emulated.h. A `line` is one of that text. */
#include <stddef.h>
#include <stdint.h>

#define UIRFUZZ_RED_ZONE "uirfuzz: no array of shared memory lies here..."
enum { UIRFUZZ_RED_ZONE_BYTES = 48, UIRFUZZ_TILE = 16 };

#ifdef __cplusplus
extern "C" {
#endif
/* The emulator's indices are signed, and a GPU's are unsigned. */
extern struct uirfuzz_signed_indices { struct { int x; } thread, block, threads; } uirfuzz_signed;
extern struct uirfuzz_unsigned_indices { struct { unsigned x; } thread, block, threads; } uirfuzz_unsigned;

void *uirfuzz_buffer(void *contents, size_t bytes, int position);
void uirfuzz_finish(void);
void uirfuzz_argument(int line, const volatile void *pointer);
void uirfuzz_launch(int line, long blocks, long threads, void (*body)(void *), void *context);
void uirfuzz_barrier(int is_for_warp);
void uirfuzz_move_tile(int line, void *tile, const void *memory, int size, long stride, int by_column, int writes);
void uirfuzz_multiply(int *d, const signed char *a, const signed char *b, const int *c);
void *uirfuzz_alloc(int line, int device, size_t bytes);
void uirfuzz_copy(int line, int to_device, void *to, int from_device, const void *from, size_t bytes);
void uirfuzz_device(int device);
void uirfuzz_sync(void);
void uirfuzz_free(int line, int device, void *pointer);
void *uirfuzz_memcpy(void *to, const void *from, size_t bytes);
void *uirfuzz_memset(void *to, int byte, size_t bytes);
#ifdef __cplusplus
}
#endif
