/* Runs kernels, each in a process of its own. driver.py is the other side.
 *
 * The kernels are linked with it, or are in the shared library that a second argument names.
 *
 * The job file holds a Job for each kernel, followed by its buffers' sizes and its rows.
 * Stdout gets a mark, then a Report for each kernel, followed by its stderr and its finished rows.
 * A row is the bytes of all buffers, one after another. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_BUFFERS = 1024, TICK_MILLISECONDS = 10, SUSPENDED_MILLISECONDS = 1000 };
enum { KEPT_STDERR = 8192, FILLED_STACK = 32768, DRIVER_FAILED = 99 };
enum { FINISHED, MISSING, ENDED, HUNG, ATE_MEMORY, PRINTED };

typedef struct {
    char symbol[64];
    int64_t rows, buffers, row_bytes, isolate_rows, milliseconds, memory_bytes;
} Job;

typedef struct {
    int64_t outcome, exit_code, rows_done, stderr_bytes;
} Report;

/* The caller removes the arguments in every C ABI, so a kernel simply ignores those that it lacks. */
#define X4(F, i) F(i), F(i + 1), F(i + 2), F(i + 3)
#define X16(F, i) X4(F, i), X4(F, i + 4), X4(F, i + 8), X4(F, i + 12)
#define X64(F, i) X16(F, i), X16(F, i + 16), X16(F, i + 32), X16(F, i + 48)
#define X256(F, i) X64(F, i), X64(F, i + 64), X64(F, i + 128), X64(F, i + 192)
#define X1024(F) X256(F, 0), X256(F, 256), X256(F, 512), X256(F, 768)
#define TYPE(i) void *
#define BUFFER(i) buffers[i]
typedef void (*Kernel)(X1024(TYPE));

static Job job;
static int64_t sizes[MAX_BUFFERS];
static char errors[KEPT_STDERR];
/* Shared with the kernel's process, which turns the rows from inputs into outputs. */
static struct {
    volatile int64_t rows_done;
    char rows[];
} *shared;

/* For hooks.c and gpu.cuh, which say on which input a fault was met. */
long uirfuzz_row;

/* As the grader's is on one CPU. Races are for hooks.c to find, which puts its own in this one's place. */
__attribute__((weak)) void uir_parallel_for(int32_t count, void (*body)(int32_t, void *), void *context) {
    for (int32_t i = 0; i < count; i++) body(i, context);
}

static void require(int holds, const char *what) {
    if (!holds) {
        perror(what);
        _exit(DRIVER_FAILED);
    }
}

static void emit(const void *data, size_t size) {
    require(fwrite(data, 1, size, stdout) == size, "write");
}

static int64_t now_in_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Zero without /proc; the limit on the whole driver then stands in. */
static int64_t resident_bytes(pid_t pid) {
    char path[64];
    long pages = 0;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)pid);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    if (fscanf(file, "%*s %ld", &pages) != 1) pages = 0;
    fclose(file);
    return (int64_t)pages * sysconf(_SC_PAGESIZE);
}

static int readable(int descriptor, int milliseconds) {
    struct pollfd watched = {descriptor, POLLIN, 0};
    return poll(&watched, 1, milliseconds) > 0;
}

/* A variable that the kernel never sets is then true, or a huge positive number, which no sum or max hides. */
static void fill_stack(void) {
    char stack[FILLED_STACK];
    memset(stack, 0x7f, sizeof stack);
}

static void call_rows(Kernel kernel, int64_t end, int printed) {
    static void *buffers[MAX_BUFFERS];
    pid_t self = getpid();
    for (int i = 0; i < job.buffers; i++) require((buffers[i] = malloc(sizes[i])) || !sizes[i], "malloc");
    for (int64_t row = shared->rows_done; row < end; row++) {
        char *start = shared->rows + row * job.row_bytes, *at = start;
        for (int i = 0; i < job.buffers; at += sizes[i++]) memcpy(buffers[i], at, sizes[i]);
        uirfuzz_row = row;
        fill_stack();
        kernel(X1024(BUFFER));
        fflush(stdout);
        if (getpid() != self || readable(printed, 0)) break;
        at = start;
        for (int i = 0; i < job.buffers; at += sizes[i++]) memcpy(at, buffers[i], sizes[i]);
        shared->rows_done = row + 1;
    }
    _exit(0);
}

/* Keeps the start of the child's stderr. Returns 0 once the pipe is closed. */
static int keep_stderr(int descriptor, Report *report) {
    char chunk[KEPT_STDERR];
    ssize_t size = read(descriptor, chunk, sizeof chunk);
    int64_t room = KEPT_STDERR - report->stderr_bytes, kept = size < room ? size : room;
    if (size <= 0) return 0;
    memcpy(errors + report->stderr_bytes, chunk, kept);
    report->stderr_bytes += kept;
    return 1;
}

/* Waits until the child ends or must be stopped. The clock starts again with every row. */
static int watch(pid_t child, int printed, int complaints, Report *report, int *status) {
    int64_t row = shared->rows_done, row_started = now_in_milliseconds(), measured = row_started;
    int is_open = 1;
    while (waitpid(child, status, WNOHANG) != child) {
        if (!is_open) usleep(50);
        else if (readable(complaints, TICK_MILLISECONDS)) is_open = keep_stderr(complaints, report);
        int64_t now = now_in_milliseconds();
        /* A long gap means that all our processes were suspended. */
        if (now - measured > SUSPENDED_MILLISECONDS) row_started += now - measured;
        if (row != shared->rows_done) row = shared->rows_done, row_started = now;
        if (readable(printed, 0)) return PRINTED;
        if (now - row_started > job.milliseconds) return HUNG;
        if (now - measured < TICK_MILLISECONDS) continue;
        if (resident_bytes(child) > job.memory_bytes) return ATE_MEMORY;
        measured = now;
    }
    while (is_open && report->stderr_bytes < KEPT_STDERR && readable(complaints, 0))
        is_open = keep_stderr(complaints, report);
    return ENDED;
}

static void run_until(Kernel kernel, int64_t end, Report *report) {
    int out[2], err[2], status = 0;
    require(pipe(out) == 0 && pipe(err) == 0, "pipe");
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        setpgid(0, 0);
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        call_rows(kernel, end, out[0]);
    }
    setpgid(child, child);
    close(err[1]);
    report->stderr_bytes = 0;
    report->outcome = watch(child, out[0], err[0], report, &status);
    kill(-child, SIGKILL);
    if (report->outcome != ENDED) {
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    } else if (readable(out[0], 0)) {
        report->outcome = PRINTED;
    } else if (status == 0 && shared->rows_done == end) {
        report->outcome = FINISHED;
    }
    report->exit_code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    close(out[0]);
    close(out[1]);
    close(err[0]);
}

static void run_job(FILE *jobs) {
    size_t row_bytes = job.rows * job.row_bytes, size = sizeof *shared + row_bytes;
    shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "mmap");
    require(fread(sizes, sizeof *sizes, job.buffers, jobs) == (size_t)job.buffers, "read");
    require(fread(shared->rows, 1, row_bytes, jobs) == row_bytes, "read");
    Kernel kernel = (Kernel)dlsym(RTLD_DEFAULT, job.symbol);
    Report report = {kernel ? FINISHED : MISSING, 0, 0, 0};
    while (report.outcome == FINISHED && shared->rows_done < job.rows)
        run_until(kernel, job.isolate_rows ? shared->rows_done + 1 : job.rows, &report);
    /* A wild write may have hit the counter. */
    report.rows_done = shared->rows_done >= 0 && shared->rows_done <= job.rows ? shared->rows_done : 0;
    emit(&report, sizeof report);
    emit(errors, report.stderr_bytes);
    emit(shared->rows, report.rows_done * job.row_bytes);
    fflush(stdout);
    munmap(shared, size);
}

int main(int count, char **arguments) {
    /* One byte rather than none, as that also keeps Linux from piping the core to a crash reporter. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    FILE *jobs = count >= 2 ? fopen(arguments[1], "rb") : NULL;
    require(jobs != NULL, "open the job file");
    /* Unbuffered, or a kernel that calls exit would move the file offset that we share with it. */
    setvbuf(jobs, NULL, _IONBF, 0);
    /* If this fails, every kernel is reported as missing. */
    if (count == 3) dlopen(arguments[2], RTLD_NOW | RTLD_GLOBAL);
    emit("uirfuzz\n", 8);
    fflush(stdout);
    while (fread(&job, sizeof job, 1, jobs) == 1) run_job(jobs);
    _exit(0);
}
