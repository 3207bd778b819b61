/* Stands in for ThreadSanitizer's library, and so sees every access of a kernel that was built for it.
 *
 * All threads run on one system thread, in a fixed order: block by block, and in a block warp by warp and lane by
 * lane, each as far as its next barrier. A clock ticks at each switch. So the time of an earlier access tells
 * whether a barrier lies between it and this one, and no luck is needed to see a race.
 *
 * A fault is a line on stderr, which reports.py reads. One that the grader would see ends the run. Of the others only
 * the first is told, and the run goes on, to show whether the buffers come out right all the same. */
#ifdef _WIN32
#include "hooks_windows.h"
#else
#include "hooks_posix.h"
#endif

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hooks.h"

enum { WARP = 32, MOST_THREADS = 1024, STOPPED = 4 };
enum { MOST_REGIONS = 1 << 14, GAP = 1 << 18, GUARD = 32, UNSET = 0xA5, TILE_ALIGNMENT = 32 };
enum { MOST_SHARED_BYTES = 48 << 10, PAGE = 64, BUCKETS = 1 << 14 };
enum { HIDDEN, FIRM };

extern long uirfuzz_row; /* The driver's. */
struct uirfuzz_signed_indices uirfuzz_signed;
struct uirfuzz_unsigned_indices uirfuzz_unsigned;

/* ---- Faults ---- */

/* Where in the text something happened: a return address, or minus a line. */
typedef intptr_t Site;
#define CALLER ((Site)__builtin_return_address(0) - 1)

static const char *text(const char *format, ...) {
    static char texts[8][200];
    static int next;
    char *own = texts[next++ % 8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(own, sizeof *texts, format, arguments);
    va_end(arguments);
    return own;
}

static const char *at(Site site) {
    return site < 0 ? text("{line %ld}", (long)-site) : text("{address %llx}", (long long)ADDRESS_IN_FILE(site));
}

static int has_hidden_fault;

static void fault(int is_firm, const char *kind, const char *format, ...) {
    if (!is_firm && has_hidden_fault++) return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "\nuirfuzz-fault %ld %s ", uirfuzz_row, kind);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (is_firm) _Exit(STOPPED);
}

static void trapped(void *address) { fault(FIRM, "trap", "%s", at((Site)address)); }

static char *reserve(size_t bytes) {
    char *memory = map(bytes);
    if (!memory) fault(FIRM, "device", "there is no room for %zu bytes", bytes);
    return memory;
}

/* ---- The memory of the devices ---- */

/* A buffer or an allocation. A wide gap on each side catches an index that is whole rows too far. */
typedef struct {
    char *start;
    size_t bytes;
    int device, position, line; /* The position of a buffer among the arguments, else -1 and its line. */
    int is_freed, is_pending;   /* Pending: a launch has written it, and nothing has waited for that. */
    void *contents;             /* The driver's own copy of a buffer. */
} Region;

static Region regions[MOST_REGIONS];
static int region_count, device;
static size_t copied;

static Region *new_region(size_t bytes, int owner) {
    if (region_count == MOST_REGIONS) fault(FIRM, "device", "UIR_ALLOC is called %d times", MOST_REGIONS);
    regions[region_count] = (Region){reserve(bytes + 2 * GAP) + GAP, bytes, owner, -1, 0, 0, 0, NULL};
    return &regions[region_count++];
}

static Region *region_near(const volatile void *pointer) {
    for (Region *each = regions; each < regions + region_count; each++)
        if ((uintptr_t)pointer - (uintptr_t)(each->start - GAP) < each->bytes + 2 * GAP) return each;
    return NULL;
}

static int holds(const Region *region, const volatile void *pointer, size_t bytes) {
    return bytes <= region->bytes && (uintptr_t)pointer - (uintptr_t)region->start <= region->bytes - bytes;
}

static int is_shared(const char *address) { return address >= shared_start && address < shared_end; }

static const char *name_of(const Region *region) {
    if (region->position >= 0) return text("argument %d of kernel", region->position + 1);
    return text("device %d's allocation (made%s)", region->device, at(-region->line));
}

static const char *cell_name(const char *address, size_t size) {
    const Region *region = region_near(address);
    if (!region) return is_shared(address) ? "a cell of shared memory" : "a variable outside the buffers";
    return text("element %ld of %s", (long)(address - region->start) / (long)(size < 4 ? 1 : 4), name_of(region));
}

void *uirfuzz_buffer(void *contents, size_t bytes, int position) {
    Region *region = new_region(bytes, 0);
    region->position = position, region->contents = contents;
    return memcpy(region->start, contents, bytes);
}

void *uirfuzz_alloc(int line, int owner, size_t bytes) {
    Region *region = new_region(bytes, owner);
    region->line = line;
    memset(region->start - GUARD, UNSET, bytes + 2 * GUARD);
    return region->start;
}

static void check_copy(int line, int owner, const void *pointer, size_t bytes, const char *role) {
    const Region *region = region_near(pointer);
    int real = region ? region->device : 0;
    if (real != owner)
        fault(FIRM, "device", "UIR_COPY%s names device %d for its %s, which is on device %d", at(-line), owner, role, real);
    if (!region) fault(HIDDEN, "device", "the %s of UIR_COPY%s is not in the memory of a device", role, at(-line));
    else if (region->is_freed) fault(FIRM, "device", "UIR_COPY%s uses %s, which is freed", at(-line), name_of(region));
    else if (!holds(region, pointer, bytes))
        fault(region->position < 0, "range", "UIR_COPY%s runs outside %s", at(-line), name_of(region));
}

void uirfuzz_copy(int line, int to_device, void *to, int from_device, const void *from, size_t bytes) {
    check_copy(line, to_device, to, bytes, "target");
    check_copy(line, from_device, from, bytes, "source");
    const Region *source = region_near(from);
    /* The course's scheme does not wait before it copies a buffer in, so only allocations count. */
    if (source && source->position < 0 && source->is_pending)
        fault(HIDDEN, "sync", "UIR_COPY%s reads %s, with no UIR_SYNC since a launch wrote it", at(-line), name_of(source));
    copied += bytes;
    memmove(to, from, bytes);
}

void uirfuzz_device(int chosen) { device = chosen; }

void uirfuzz_sync(void) {
    for (int i = 0; i < region_count; i++) regions[i].is_pending = 0;
}

void uirfuzz_free(int line, int owner, void *pointer) {
    Region *region = region_near(pointer);
    if (!region || region->start != pointer || region->position >= 0 || region->is_freed)
        fault(FIRM, "device", "UIR_FREE%s gets a pointer that is no live allocation", at(-line));
    if (region->device != owner)
        fault(FIRM, "device", "UIR_FREE%s names device %d for %s", at(-line), owner, name_of(region));
    for (int i = 0; i < GUARD; i++)
        if ((unsigned char)region->start[-1 - i] != UNSET || (unsigned char)region->start[region->bytes + i] != UNSET)
            fault(FIRM, "range", "something has written just outside %s", name_of(region));
    region->is_freed = 1;
}

void uirfuzz_argument(int line, const volatile void *pointer) {
    const Region *region = region_near(pointer);
    /* A pointer that was moved out of its allocation on purpose is judged where it is used. */
    if (region && holds(region, pointer, 1) && region->device != device)
        fault(FIRM, "device", "the launch%s runs on device %d, and gets %s", at(-line), device, name_of(region));
}

void uirfuzz_finish(void) {
    for (Region *each = regions; each < regions + region_count; each++) {
        if (each->position >= 0) memcpy(each->contents, each->start, each->bytes);
        else if (!each->is_freed) fault(HIDDEN, "leak", "%s is never freed", name_of(each));
        unmap(each->start - GAP, each->bytes + 2 * GAP);
    }
    if (uirfuzz_row == 0) fprintf(stderr, "\nuirfuzz-copied %zu\n", copied);
    region_count = device = 0, copied = 0;
}

/* ---- Who touched each byte ---- */

typedef struct {
    uint32_t time;
    int32_t block, thread;
    Site site;
} Touch;

/* A write races with some earlier read only if it does with the first of the launch, of the stretch between two
 * barriers of the block, or of that between two barriers of the warp. */
typedef struct {
    Touch write, reads[3];
} Shadow;

typedef struct Page {
    uintptr_t number;
    struct Page *next;
    Shadow bytes[PAGE];
} Page;

static Shadow *shadow_of(const char *address) {
    static Page *buckets[BUCKETS];
    uintptr_t number = (uintptr_t)address / PAGE;
    Page **bucket = &buckets[(number ^ number >> 14) % BUCKETS], *page = *bucket;
    while (page && page->number != number) page = page->next;
    if (!page) {
        if (!(page = calloc(1, sizeof *page))) abort();
        page->number = number, page->next = *bucket, *bucket = page;
    }
    return &page->bytes[(uintptr_t)address % PAGE];
}

/* When each of these last began. */
static struct { uint32_t launch, block, stretch, warp, warp_stretch, thread; } began;
static uint32_t now;
static enum { HOST, GPU, CPU_THREADS } running;
static int block, thread;
/* The frame that began the loop or the launch, and how far its stack reaches. */
static struct { uintptr_t frame; size_t above, below; } host;

static void begin_at(char *frame) {
    began.launch = ++now;
    host.frame = (uintptr_t)frame, host.above = stack_above(frame), host.below = stack_below(frame);
}

static int is_unordered(const Touch *earlier, int is_own_to_block) {
    uint32_t time = earlier->time;
    if (time >= began.thread || time < began.launch) return 0;
    if (time < began.block) return !is_own_to_block;
    return time >= began.stretch && (time < began.warp || time >= began.warp_stretch);
}

static const char *who(int own_block, int own_thread) {
    return running == GPU ? text("thread %d of block %d", own_thread, own_block) : text("iteration %d", own_block);
}

static const char *verb(int writes) { return writes ? "writes" : "reads"; }

static void race(const Touch *earlier, int wrote, const char *address, size_t size, int writes, Site site) {
    fault(HIDDEN, earlier->block == block ? "race" : "block-race", "%s %s %s%s, and %s %s it%s%s",
          who(earlier->block, earlier->thread), verb(wrote), cell_name(address, size), at(earlier->site),
          who(block, thread), verb(writes), at(site), earlier->block == block ? ", with no barrier between" : "");
}

/* The watch goes on, since the cell may be one that a later thread writes with no barrier between. */
static void unset(Site site) {
    static int is_told;
    if (is_told++) return;
    fault(HIDDEN, "unset", "%s reads a cell of shared memory%s that its block has not written", who(block, thread), at(site));
    has_hidden_fault = 0;
}

/* What lies between two red zones, and what the latest block to touch it has done there. */
typedef struct { uint32_t of_block, written; int is_read; } SharedArray;

/* NULL in a red zone. */
static SharedArray *array_at(const char *address) {
    enum { STEP = 16 };
    static SharedArray **arrays;
    if (!arrays) {
        /* The zones are looked for before the first access, which may overwrite one. */
        size_t steps = (shared_end - shared_start + STEP - 1) / STEP;
        SharedArray *array = calloc(steps, sizeof *array);
        if (!array || !(arrays = calloc(steps, sizeof *arrays))) abort();
        for (char *each = shared_start; each < shared_end; each += STEP)
            if (each + UIRFUZZ_RED_ZONE_BYTES <= shared_end && !memcmp(each, UIRFUZZ_RED_ZONE, sizeof UIRFUZZ_RED_ZONE))
                each += UIRFUZZ_RED_ZONE_BYTES - STEP, array++;
            else arrays[(each - shared_start) / STEP] = array;
    }
    return arrays[(address - shared_start) / STEP];
}

/* The declarations cannot be seen from here, but all that is declared has to be zeroed. So the bytes written
   are counted, in the arrays that are read as well: nvcc drops the others. */
static void count_shared_byte(SharedArray *array, int writes, Site site) {
    static uint32_t of_block, count;
    if (of_block != began.block) of_block = began.block, count = 0;
    if (array->of_block != began.block) *array = (SharedArray){began.block, 0, 0};
    if (writes) array->written++, count += array->is_read;
    else if (!array->is_read) array->is_read = 1, count += array->written;
    if (count > MOST_SHARED_BYTES)
        fault(HIDDEN, "launch", "block %d uses more than 48 KiB of shared memory%s", block, at(site));
}

static void note(const char *address, size_t size, int writes, Site site) {
    const Touch touch = {now, block, thread, site};
    const uint32_t starts[] = {began.launch, began.stretch, began.warp_stretch};
    int shared = is_shared(address);
    SharedArray *array = shared ? array_at(address) : NULL;
    for (size_t i = 0; i < size && !has_hidden_fault; i++) {
        Shadow *shadow = shadow_of(address + i);
        if (is_unordered(&shadow->write, shared)) race(&shadow->write, 1, address + i, size, writes, site);
        else if (!writes && shared && shadow->write.time < began.block) unset(site);
        for (int k = 0; k < 3; k++)
            if (writes && is_unordered(&shadow->reads[k], shared)) race(&shadow->reads[k], 0, address + i, size, 1, site);
            else if (!writes && shadow->reads[k].time < starts[k]) shadow->reads[k] = touch;
        if (array && (!writes || shadow->write.time < began.block)) count_shared_byte(array, writes, site);
        if (writes) shadow->write = touch;
    }
}

static void on_access(const char *address, size_t size, int writes, Site site) {
    uintptr_t above_host_frame = (uintptr_t)address - host.frame;
    if (running == CPU_THREADS) {
        /* What lies below the loop's own frame is the stack of this iteration. */
        if (-above_host_frame > host.below) note(address, size, writes, site);
        return;
    }
    if (is_on_a_coroutines_stack(address)) return;
    Region *region = region_near(address);
    if (running == HOST) {
        if (region) fault(HIDDEN, "host", "the host itself %s %s%s", verb(writes), cell_name(address, size), at(site));
        return;
    }
    const char *problem = NULL, *kind = "device";
    if (region && !holds(region, address, size)) kind = "range", problem = text("which has %zu bytes", region->bytes);
    else if (region && region->is_freed) problem = "which is freed";
    else if (region && region->device != device) problem = text("but runs on device %d", device);
    else if (is_shared(address) && !array_at(address)) kind = "range", problem = "which is outside its array";
    else if (above_host_frame < host.above) problem = "which is the host's";
    if (problem && !has_hidden_fault)
        fault(HIDDEN, kind, "%s %s %s%s, %s", who(block, thread), verb(writes), cell_name(address, size), at(site), problem);
    if (region) region->is_pending |= writes;
    note(address, size, writes, site);
}

#define HOOK(name, size, writes) void __tsan_##name(void *address) { on_access(address, size, writes, CALLER); }
#define HOOKS(size) \
    HOOK(read##size, size, 0) HOOK(write##size, size, 1) HOOK(unaligned_read##size, size, 0) HOOK(unaligned_write##size, size, 1)
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void *address, size_t size) { on_access(address, size, 0, CALLER); }
void __tsan_write_range(void *address, size_t size) { on_access(address, size, 1, CALLER); }
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}

#define COPY(name) \
    void *name(void *to, const void *from, size_t bytes) { \
        if (bytes) on_access(from, bytes, 0, CALLER), on_access(to, bytes, 1, CALLER); \
        return memmove(to, from, bytes); \
    }
#define FILL(name) \
    void *name(void *to, int byte, size_t bytes) { \
        if (bytes) on_access(to, bytes, 1, CALLER); \
        return memset(to, byte, bytes); \
    }
COPY(uirfuzz_memcpy) COPY(__tsan_memcpy) COPY(__tsan_memmove) FILL(uirfuzz_memset) FILL(__tsan_memset)

/* ---- The threads of render: each iteration is a block of one thread ---- */

void uir_parallel_for(int32_t count, void (*body)(int32_t, void *), void *context) {
    int is_outermost = running == HOST;
    if (is_outermost) running = CPU_THREADS, begin_at(__builtin_frame_address(0));
    for (int32_t i = 0; i < count; i++) {
        if (is_outermost) block = i, began.block = began.stretch = began.warp = began.warp_stretch = began.thread = ++now;
        body(i, context);
    }
    if (is_outermost) running = HOST;
}

/* ---- The threads of a block, as coroutines ---- */

typedef struct {
    enum { AT_BLOCK_BARRIER, AT_WARP_BARRIER, DONE } state;
    Site site;
    const void *tile;
} Thread;

static Thread threads[8 * MOST_THREADS];
static int thread_count;
static void (*launched)(void *), *launched_context;

static void start_thread(void) {
    launched(launched_context);
    threads[thread].state = DONE;
}

static void wait_at(int is_for_warp, Site site) {
    if (running != GPU) fault(FIRM, "barrier", "the host waits at a barrier%s", at(site));
    threads[thread].state = is_for_warp ? AT_WARP_BARRIER : AT_BLOCK_BARRIER, threads[thread].site = site;
    suspend(thread);
}

void uirfuzz_barrier(int is_for_warp) { wait_at(is_for_warp, CALLER); }

/* Whether these threads wait at such a barrier. If one does, all must, and at the same one. */
static int all_wait(int first, int end, unsigned state) {
    int one = first;
    while (one < end && threads[one].state != state) one++;
    for (int other = first; other < end && one < end; other++) {
        int is_absent = threads[other].state != state;
        if (is_absent || threads[other].site != threads[one].site)
            fault(is_absent, "barrier", "%s waits at a barrier%s, and thread %d %s", who(block, one), at(threads[one].site),
                  other, is_absent ? "never comes there" : text("at another%s", at(threads[other].site)));
    }
    return one < end;
}

static void run_warp(int first, int end) {
    began.warp = ++now;
    do {
        began.warp_stretch = ++now;
        for (thread = first; thread < end; thread++) {
            began.thread = ++now;
            uirfuzz_unsigned.thread.x = uirfuzz_signed.thread.x = thread;
            resume(thread);
        }
    } while (all_wait(first, end, AT_WARP_BARRIER));
}

void uirfuzz_launch(int line, long blocks, long count, void (*body)(void *), void *context) {
    if (running != HOST) fault(FIRM, "launch", "a kernel launches another%s", at(-line));
    if (count < 1 || count > MOST_THREADS)
        fault(count > 8 * MOST_THREADS, "launch", "the launch%s asks for %ld threads in a block", at(-line), count);
    if (count > 0 && !make_coroutines(count)) fault(FIRM, "device", "there is no room for %ld threads", count);
    running = GPU, begin_at(__builtin_frame_address(0));
    launched = body, launched_context = context;
    uirfuzz_unsigned.threads.x = uirfuzz_signed.threads.x = thread_count = count;
    for (block = 0; block < blocks; block++) {
        began.block = ++now;
        uirfuzz_unsigned.block.x = uirfuzz_signed.block.x = block;
        do {
            began.stretch = ++now;
            for (int first = 0; first < count; first += WARP) run_warp(first, first + WARP < count ? first + WARP : count);
        } while (all_wait(0, count, AT_BLOCK_BARRIER));
    }
    running = HOST;
}

/* ---- Tiles ---- */

/* The lanes of a warp move a tile together, so it counts as one access, between two barriers of the warp. */
void uirfuzz_move_tile(int line, void *tile, const void *memory, int size, long stride, int by_column, int writes) {
    if (running == GPU) threads[thread].tile = memory;
    wait_at(1, -line);
    int is_first = thread % WARP == 0;
    if (is_first) {
        if (thread + WARP > thread_count)
            fault(HIDDEN, "tile", "a warp of %d threads moves a tile%s", thread_count - thread, at(-line));
        for (int lane = thread; lane < thread + WARP && lane < thread_count; lane++)
            if (threads[lane].tile != memory)
                fault(HIDDEN, "tile", "threads %d and %d of one warp name different tiles%s", thread, lane, at(-line));
        if ((uintptr_t)memory % TILE_ALIGNMENT || stride * size % 16)
            fault(HIDDEN, "misaligned", "the tile%s starts %d bytes past a multiple of 32, with rows %ld bytes apart",
                  at(-line), (int)((uintptr_t)memory % TILE_ALIGNMENT), stride * size);
    }
    for (int row = 0; row < UIRFUZZ_TILE && (is_first || !writes); row++) {
        char *cell = (char *)memory + row * stride * size;
        for (int column = 0; column < UIRFUZZ_TILE; column++, cell += size) {
            char *own = (char *)tile + size * (by_column ? column * UIRFUZZ_TILE + row : row * UIRFUZZ_TILE + column);
            if (is_first) on_access(cell, size, writes, -line);
            if (size == 1) *own = *cell;
            else memcpy(writes ? cell : own, writes ? own : cell, sizeof(int));
        }
    }
    wait_at(1, -line);
}

void uirfuzz_multiply(int *d, const signed char *a, const signed char *b, const int *c) {
    for (int i = 0; i < UIRFUZZ_TILE; i++) {
        unsigned sums[UIRFUZZ_TILE];
        memcpy(sums, c + i * UIRFUZZ_TILE, sizeof sums);
        for (int k = 0; k < UIRFUZZ_TILE; k++)
            for (int j = 0; j < UIRFUZZ_TILE; j++) sums[j] += a[i * UIRFUZZ_TILE + k] * b[k * UIRFUZZ_TILE + j];
        memcpy(d + i * UIRFUZZ_TILE, sums, sizeof sums);
    }
}
