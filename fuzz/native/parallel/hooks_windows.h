/* What hooks_posix.h gives, on Windows. The coroutines are fibers. */
#define WIN32_LEAN_AND_MEAN
#include <stdint.h>
#include <windows.h>

enum { STACK_BYTES = 1 << 19, HOST_STACK_BYTES = 8 << 20, MOST_FIBERS = 1 << 13 };

/* The linker sorts these sections by name, and so puts those of emulated.h between them. */
__attribute__((section(".data$uirfuzz_a"), aligned(32))) char shared_start[32] = {1};
__attribute__((section(".data$uirfuzz_z"), aligned(32))) char shared_end[32] = {1};

#define ADDRESS_IN_FILE(address) ((address) - (intptr_t)GetModuleHandleW(NULL) + 0x140000000)

static void trapped(void *address);
static void start_thread(void);

static LONG WINAPI on_exception(EXCEPTION_POINTERS *raised) {
    DWORD code = raised->ExceptionRecord->ExceptionCode;
    if (code == EXCEPTION_ILLEGAL_INSTRUCTION || code == EXCEPTION_BREAKPOINT)
        trapped(raised->ExceptionRecord->ExceptionAddress);
    return EXCEPTION_CONTINUE_SEARCH;
}

__attribute__((constructor)) static void catch_traps(void) { AddVectoredExceptionHandler(1, on_exception); }

static char *map(size_t bytes) { return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }
static void unmap(char *memory, size_t bytes) { (void)bytes, VirtualFree(memory, 0, MEM_RELEASE); }

/* The heap may lie right beside a stack here, so the bounds have to be exact. */
static size_t stack_above(const char *frame) { return (uintptr_t)((NT_TIB *)NtCurrentTeb())->StackBase - (uintptr_t)frame; }
static size_t stack_below(const char *frame) { return HOST_STACK_BYTES - stack_above(frame); }

static void *scheduler, *fibers[MOST_FIBERS];

static void WINAPI run_fiber(void *unused) {
    for ((void)unused;; SwitchToFiber(scheduler)) start_thread();
}

static int make_coroutines(int count) {
    if (!scheduler) scheduler = ConvertThreadToFiber(NULL);
    for (int number = 0; number < count; number++)
        if (!fibers[number] && !(fibers[number] = CreateFiberEx(0, STACK_BYTES, 0, run_fiber, NULL))) return 0;
    return 1;
}

static void resume(int number) { SwitchToFiber(fibers[number]); }
static void suspend(int number) { (void)number, SwitchToFiber(scheduler); }

static int is_on_a_coroutines_stack(const char *address) { return stack_above(address) <= STACK_BYTES; }
