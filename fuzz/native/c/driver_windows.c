/* The driver on Windows, which has no fork. A second start of this program runs the kernels.
 *
 * A start is dear here, so that process goes on to the next kernel for as long as nothing odd has happened. */
#define _CRT_SECURE_NO_WARNINGS
#define WIN32_LEAN_AND_MEAN
#define PSAPI_VERSION 2
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#include <psapi.h>

#include "driver.h"

enum { PIPE_BYTES = 1 << 16 };

/* driver.py writes this table, since a program's own functions cannot be looked up by name. */
extern const struct { const char *symbol; Kernel kernel; } uirfuzz_kernels[];

/* At the start of the shared memory. An inherited handle has the same number in both processes. */
static struct {
    Job job;
    int64_t sizes[MAX_BUFFERS], end;
    HANDLE go, done, out;
} *order;
static SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
static HANDLE mapping, child, go, done, out, err;

static int64_t now_in_milliseconds(void) { return (int64_t)GetTickCount64(); }

static void map(void) {
    require((order = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0)) != NULL, "map the shared memory");
    shared = (void *)(order + 1);
}

static DWORD end_child(void) {
    DWORD code = 0;
    if (!child) return code;
    TerminateProcess(child, STATUS_CONTROL_C_EXIT);
    WaitForSingleObject(child, INFINITE);
    GetExitCodeProcess(child, &code);
    CloseHandle(child), CloseHandle(out), CloseHandle(err);
    child = NULL;
    return code;
}

static void share(size_t bytes) {
    static uint64_t room;
    if (sizeof *order + bytes <= room) return;
    end_child();
    if (room) UnmapViewOfFile(order), CloseHandle(mapping);
    room = sizeof *order + bytes + (1 << 20);
    mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, room >> 32, (DWORD)room, NULL);
    map();
}

static Kernel find_kernel(void) {
    int at = 0;
    while (uirfuzz_kernels[at].symbol && strcmp(uirfuzz_kernels[at].symbol, job.symbol)) at++;
    return uirfuzz_kernels[at].kernel;
}

static void start_child(void) {
    static wchar_t program[1 << 15];
    wchar_t line[40] = L"kernels ";
    STARTUPINFOW streams = {.cb = sizeof streams, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION started;
    require(CreatePipe(&out, &streams.hStdOutput, &inherited, PIPE_BYTES), "pipe");
    require(CreatePipe(&err, &streams.hStdError, &inherited, PIPE_BYTES), "pipe");
    GetModuleFileNameW(NULL, program, sizeof program / sizeof *program);
    _ultow((unsigned long)(uintptr_t)mapping, line + wcslen(line), 10);
    ResetEvent(go);
    require(CreateProcessW(program, line, NULL, NULL, TRUE, 0, NULL, NULL, &streams, &started), "start");
    CloseHandle(started.hThread), CloseHandle(streams.hStdOutput), CloseHandle(streams.hStdError);
    child = started.hProcess;
}

static void start_rows(Kernel kernel, int64_t end) {
    (void)kernel;
    order->go = go, order->done = done;
    if (!child) start_child();
    order->job = job, order->end = end, order->out = out;
    memcpy(order->sizes, sizes, sizeof sizes);
    ResetEvent(done);
    SetEvent(go);
}

static int ends_within(int milliseconds) {
    return WaitForMultipleObjects(2, (HANDLE[]){child, done}, FALSE, milliseconds) != WAIT_TIMEOUT;
}

static int has_ended(void) { return ends_within(0); }

static DWORD bytes_in(HANDLE pipe) {
    DWORD bytes;
    return PeekNamedPipe(pipe, NULL, 0, NULL, &bytes, NULL) ? bytes : 0;
}

static int has_printed(void) { return bytes_in(out) > 0; }

static int64_t read_stderr(char *chunk, int size, int milliseconds) {
    DWORD got = 0;
    if (bytes_in(err)) ReadFile(err, chunk, size, &got, NULL);
    else ends_within(milliseconds);
    return got;
}

static int64_t resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS counters;
    return GetProcessMemoryInfo(child, &counters, sizeof counters) ? (int64_t)counters.WorkingSetSize : 0;
}

static int64_t end_rows(const Report *report) {
    if (report->outcome == ENDED && WaitForSingleObject(done, 0) == WAIT_OBJECT_0) {
        /* hooks.c keeps what it has told of in static variables. */
        if (job.isolate_rows || report->stderr_bytes) end_child();
        return 0;
    }
    DWORD code = end_child();
    return code >> 28 == 0x8 || code >> 28 == 0xC ? (int64_t)(int32_t)code : (int64_t)code;
}

/* Windows would first look for a debugger, and write a report. */
static LONG WINAPI die(EXCEPTION_POINTERS *crash) {
    return TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
}

static void serve(void) {
    SetUnhandledExceptionFilter(die);
    setvbuf(stderr, NULL, _IONBF, 0);
    map();
    go = order->go, done = order->done;
    while (WaitForSingleObject(go, INFINITE) == WAIT_OBJECT_0) {
        job = order->job, out = order->out;
        memcpy(sizes, order->sizes, sizeof sizes);
        call_rows(find_kernel(), order->end, NULL);
        SetEvent(done);
    }
}

int main(int count, char **arguments) {
    _setmode(_fileno(stdout), _O_BINARY), _setmode(_fileno(stderr), _O_BINARY);
    if (count == 2) {
        mapping = (HANDLE)(uintptr_t)strtoul(arguments[1], NULL, 10);
        serve();
        return DRIVER_FAILED;
    }
    go = CreateEventW(&inherited, FALSE, FALSE, NULL), done = CreateEventW(&inherited, TRUE, FALSE, NULL);
    run_jobs("jobs");
}
