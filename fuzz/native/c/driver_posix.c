/* The driver on Linux and macOS, where each kernel gets a fork of its own.
 *
 * The kernels are linked with it, or are in the shared library that an argument names. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <link.h>
#endif

#include "driver.h"

static pid_t child;
static int status, out[2], err[2], is_stderr_open;

/* As the grader's is on one CPU. Races are for hooks.c to find, which puts its own in this one's place. */
__attribute__((weak)) void uir_parallel_for(int32_t count, void (*body)(int32_t, void *), void *context) {
    for (int32_t i = 0; i < count; i++) body(i, context);
}

static int64_t now_in_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void share(size_t bytes) {
    static size_t mapped;
    if (mapped) munmap(shared, mapped);
    shared = mmap(NULL, mapped = bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "mmap");
}

static Kernel find_kernel(void) { return (Kernel)dlsym(RTLD_DEFAULT, job.symbol); }

static int is_stray(void) { return getpid() != child; }

static void start_rows(Kernel kernel, int64_t end) {
    require(pipe(out) == 0 && pipe(err) == 0, "pipe");
    require((child = fork()) >= 0, "fork");
    setpgid(child, child);
    if (child == 0) {
        child = getpid();
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        call_rows(kernel, end, is_stray);
        _exit(0);
    }
    close(err[1]);
    is_stderr_open = 1;
}

static int has_ended(void) { return waitpid(child, &status, WNOHANG) == child; }

static int readable(int descriptor, int milliseconds) {
    struct pollfd watched = {descriptor, POLLIN, 0};
    return poll(&watched, 1, milliseconds) > 0;
}

static int has_printed(void) { return readable(out[0], 0); }

/* The pipe closes as the process ends, which is then a matter of microseconds. */
static int64_t read_stderr(char *chunk, int size, int milliseconds) {
    if (!is_stderr_open && milliseconds) usleep(50);
    if (!is_stderr_open || !readable(err[0], milliseconds)) return 0;
    ssize_t got = read(err[0], chunk, size);
    return (is_stderr_open = got > 0) ? got : 0;
}

/* Zero without /proc; the limit on the whole driver then stands in. */
static int64_t resident_bytes(void) {
    char path[64];
    long pages = 0;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)child);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    if (fscanf(file, "%*s %ld", &pages) != 1) pages = 0;
    fclose(file);
    return (int64_t)pages * sysconf(_SC_PAGESIZE);
}

static int64_t end_rows(const Report *report) {
    kill(-child, SIGKILL);
    if (report->outcome != ENDED && waitpid(child, &status, WNOHANG) == 0) {
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    close(out[0]);
    close(out[1]);
    close(err[0]);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

#ifdef __linux__
enum { MOST_STATIC_BYTES = 1 << 19 };

/* They are the library's last writable segment, less any start of it that is sealed once it is relocated. */
static int find_statics(struct dl_phdr_info *object, size_t unused, void *library) {
    if (strcmp(object->dlpi_name, library)) return 0;
    size_t start = 0, end = 0, sealed = 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type == PT_TLS) return 1;
        if (part->p_type == PT_GNU_RELRO) sealed = part->p_vaddr + part->p_memsz;
        if (part->p_type == PT_LOAD && part->p_flags & PF_W) start = part->p_vaddr, end = start + part->p_memsz;
    }
    if (start < sealed) start = sealed < end ? sealed : end;
    statics.at = (char *)object->dlpi_addr + start;
    statics.size = end - start;
    if (statics.size <= MOST_STATIC_BYTES && (statics.fresh = malloc(statics.size + 1)))
        memcpy(statics.fresh, statics.at, statics.size);
    return 1;
}
#endif

int main(int count, char **arguments) {
    /* One byte rather than none, as that also keeps Linux from piping the core to a crash reporter. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    /* If this fails, every kernel is reported as missing. */
    if (count == 2) dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
#ifdef __linux__
    if (count == 2) dl_iterate_phdr(find_statics, arguments[1]);
#endif
    run_jobs("jobs");
}
