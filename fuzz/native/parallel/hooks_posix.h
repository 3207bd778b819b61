/* What hooks.c needs of Linux and macOS: memory, coroutines, word of a trap, and where shared memory lies. */
#define _GNU_SOURCE
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 19, HOST_STACK_BYTES = 8 << 20 };

#ifdef __APPLE__
extern char shared_start[] __asm("section$start$__DATA$uirfuzz_shared");
extern char shared_end[] __asm("section$end$__DATA$uirfuzz_shared");
#else
extern char __start_uirfuzz_shared[] __attribute__((weak)), __stop_uirfuzz_shared[] __attribute__((weak));
#define shared_start __start_uirfuzz_shared
#define shared_end __stop_uirfuzz_shared
#endif

/* The address that addr2line knows a place in the code by. */
#define ADDRESS_IN_FILE(address) (address)

static void trapped(void *address);
static void start_thread(void);

static void on_trap(int number, siginfo_t *signal, void *context) {
    (void)number, (void)context;
    trapped(signal->si_addr);
}

__attribute__((constructor)) static void catch_traps(void) {
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
}

/* Zeros, or NULL. */
static char *map(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unmap(char *memory, size_t bytes) { munmap(memory, bytes); }

/* How far the running stack reaches above and below a frame on it. */
static size_t stack_above(const char *frame) { return (void)frame, HOST_STACK_BYTES; }
static size_t stack_below(const char *frame) { return (void)frame, HOST_STACK_BYTES; }

static ucontext_t scheduler, *coroutines;
static char *stacks;
static size_t stacks_bytes;

static void run_coroutine(int number) {
    for (;; swapcontext(&coroutines[number], &scheduler)) start_thread();
}

static void make_coroutine(int number) {
    ucontext_t *context = &coroutines[number];
    getcontext(context);
    context->uc_stack.ss_sp = stacks + (size_t)number * STACK_BYTES, context->uc_stack.ss_size = STACK_BYTES;
    makecontext(context, (void (*)(void))run_coroutine, 1, number);
}

/* Each calls start_thread when it is resumed, unless it is inside that. Returns whether there is room for so many. */
static int make_coroutines(int count) {
    if ((size_t)count <= stacks_bytes / STACK_BYTES) return 1;
    stacks = map(stacks_bytes = (size_t)count * STACK_BYTES);
    coroutines = (ucontext_t *)map(count * sizeof *coroutines);
    for (int number = 0; number < count && stacks && coroutines; number++) make_coroutine(number);
    return stacks && coroutines;
}

static void resume(int number) { swapcontext(&scheduler, &coroutines[number]); }
static void suspend(int number) { swapcontext(&coroutines[number], &scheduler); }
static int is_on_a_coroutines_stack(const char *address) { return (uintptr_t)address - (uintptr_t)stacks < stacks_bytes; }
