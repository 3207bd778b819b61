/* Runs kernels, apart from the process that watches them. driver.py is the other side, and driver_posix.c and
 * driver_windows.c each add what their system needs.
 *
 * The job file holds a Job for each kernel, followed by its buffers' sizes and its rows.
 * Stdout gets a mark, then a Report for each kernel, followed by its stderr and its finished rows.
 * A row is the bytes of all buffers, one after another. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
static struct {
    volatile int64_t rows_done;
    char rows[];
} *shared; /* With the kernel's process, which turns the rows from inputs into outputs. */

/* The kernels' static variables, and a copy of them as they were loaded, if the system has found them. Putting
 * that back isolates a row at a small share of the cost of a new process. */
static struct {
    char *at, *fresh;
    size_t size;
} statics;

/* For hooks.c and gpu.cuh, which say on which input a fault was met. */
long uirfuzz_row;

/* ---- What each system supplies. There is one kernel's process at a time ---- */

static int64_t now_in_milliseconds(void);
/* Points `shared` at that much memory. */
static void share(size_t bytes);
/* The kernel that the job names, or NULL. */
static Kernel find_kernel(void);
/* Has the kernel's process call `call_rows`. */
static void start_rows(Kernel kernel, int64_t end);
static int has_ended(void);
/* This one is asked in the kernel's process too. */
static int has_printed(void);
/* What the kernel has said on stderr. With nothing to be had it waits that long at most, or until the end. */
static int64_t read_stderr(char *chunk, int size, int milliseconds);
static int64_t resident_bytes(void);
/* Stops the kernel if need be. The exit code is negative for a crash. */
static int64_t end_rows(const Report *report);

/* ---- In the kernel's process ---- */

static void require(int holds, const char *what) {
    if (!holds) {
        perror(what);
        _Exit(DRIVER_FAILED);
    }
}

/* A variable that the kernel never sets is then true, or a huge positive number, which no sum or max hides. */
static void fill_stack(void) {
    char stack[FILLED_STACK];
    memset(stack, 0x7f, sizeof stack);
}

/* `is_stray` is for a kernel that has forked, whose copies must not go on. */
static void call_rows(Kernel kernel, int64_t end, int (*is_stray)(void)) {
    static void *buffers[MAX_BUFFERS];
    for (int i = 0; i < job.buffers; i++) require((buffers[i] = malloc(sizes[i])) || !sizes[i], "malloc");
    for (int64_t row = shared->rows_done; row < end; row++) {
        char *start = shared->rows + row * job.row_bytes, *at = start;
        for (int i = 0; i < job.buffers; at += sizes[i++]) memcpy(buffers[i], at, sizes[i]);
        uirfuzz_row = (long)row;
        if (job.isolate_rows && statics.fresh) memcpy(statics.at, statics.fresh, statics.size);
        fill_stack();
        kernel(X1024(BUFFER));
        fflush(stdout);
        if ((is_stray && is_stray()) || has_printed()) break;
        at = start;
        for (int i = 0; i < job.buffers; at += sizes[i++]) memcpy(at, buffers[i], sizes[i]);
        shared->rows_done = row + 1;
    }
}

/* ---- In the process that watches ---- */

static void emit(const void *data, size_t size) {
    require(fwrite(data, 1, size, stdout) == size, "write");
}

/* Keeps the start of the kernel's stderr. Returns whether there was more. */
static int keep_stderr(Report *report, int milliseconds) {
    char chunk[KEPT_STDERR];
    int64_t size = read_stderr(chunk, sizeof chunk, milliseconds);
    int64_t room = KEPT_STDERR - report->stderr_bytes, kept = size < room ? size : room;
    memcpy(errors + report->stderr_bytes, chunk, kept);
    report->stderr_bytes += kept;
    return size > 0;
}

/* Waits until the kernel ends or must be stopped. The clock starts again with every row. */
static int watch(Report *report) {
    int64_t row = shared->rows_done, row_started = now_in_milliseconds(), measured = row_started;
    while (!has_ended()) {
        keep_stderr(report, TICK_MILLISECONDS);
        int64_t now = now_in_milliseconds();
        /* A long gap means that all our processes were suspended. */
        if (now - measured > SUSPENDED_MILLISECONDS) row_started += now - measured;
        if (row != shared->rows_done) row = shared->rows_done, row_started = now;
        if (has_printed()) return PRINTED;
        if (now - row_started > job.milliseconds) return HUNG;
        if (now - measured < TICK_MILLISECONDS) continue;
        if (resident_bytes() > job.memory_bytes) return ATE_MEMORY;
        measured = now;
    }
    while (report->stderr_bytes < KEPT_STDERR && keep_stderr(report, 0)) continue;
    return has_printed() ? PRINTED : ENDED;
}

static void run_job(FILE *jobs) {
    size_t row_bytes = job.rows * job.row_bytes;
    share(sizeof *shared + row_bytes);
    shared->rows_done = 0;
    require(fread(sizes, sizeof *sizes, job.buffers, jobs) == (size_t)job.buffers, "read");
    require(fread(shared->rows, 1, row_bytes, jobs) == row_bytes, "read");
    Kernel kernel = find_kernel();
    Report report = {kernel ? FINISHED : MISSING, 0, 0, 0};
    while (report.outcome == FINISHED && shared->rows_done < job.rows) {
        int64_t end = job.isolate_rows && !statics.fresh ? shared->rows_done + 1 : job.rows;
        start_rows(kernel, end);
        report.stderr_bytes = 0;
        report.outcome = watch(&report);
        report.exit_code = end_rows(&report);
        if (report.outcome == ENDED && report.exit_code == 0 && shared->rows_done == end) report.outcome = FINISHED;
    }
    /* A wild write may have hit the counter. */
    report.rows_done = shared->rows_done >= 0 && shared->rows_done <= job.rows ? shared->rows_done : 0;
    emit(&report, sizeof report);
    emit(errors, report.stderr_bytes);
    emit(shared->rows, report.rows_done * job.row_bytes);
    fflush(stdout);
}

static void run_jobs(const char *path) {
    FILE *jobs = fopen(path, "rb");
    require(jobs != NULL, "open the job file");
    /* Unbuffered, or a forked kernel that calls exit would move the file offset that we share with it. */
    setvbuf(jobs, NULL, _IONBF, 0);
    emit("uirfuzz\n", 8);
    fflush(stdout);
    while (fread(&job, sizeof job, 1, jobs) == 1) run_job(jobs);
    _Exit(0);
}
