/* A Windows program that stands for a Linux one under Wine, such as Debian's cross compiler. -DTOOL names that.
 *
 * Wine starts a Linux program, but gives no way to wait for it or to read its output. So a shell runs it, and
 * leaves its output and its exit code in files. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static wchar_t stem[MAX_PATH];
static char *(*linux_path)(const wchar_t *);

static const wchar_t *file(const wchar_t *suffix) {
    static wchar_t path[MAX_PATH + 8];
    return wcscat(wcscpy(path, stem), suffix);
}

/* As one word of the shell, and in Linux's spelling if it is a full path. */
static void write_word(FILE *script, const wchar_t *word) {
    static char plain[1 << 15];
    WideCharToMultiByte(CP_UTF8, 0, word, -1, plain, sizeof plain, NULL, NULL);
    fputs(" '", script);
    for (char *at = word[0] && word[1] == ':' ? linux_path(word) : plain; *at; at++)
        *at == '\'' ? fputs("'\\''", script) : fputc(*at, script);
    fputc('\'', script);
}

static void hand_on(const wchar_t *suffix, FILE *stream) {
    FILE *kept = _wfopen(file(suffix), L"rb");
    for (int byte; (byte = fgetc(kept)) != EOF;) fputc(byte, stream);
    fclose(kept);
    _wremove(file(suffix));
}

int wmain(int count, wchar_t **arguments) {
    wchar_t folder[MAX_PATH];
    linux_path = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "wine_get_unix_file_name");
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"cc", 0, stem);
    FILE *script = _wfopen(stem, L"wb"), *code;
    GetCurrentDirectoryW(MAX_PATH, folder);
    fputs("unset TMPDIR TEMP TMP\nexport PATH=/usr/bin:/bin\ncd", script), write_word(script, folder);
    fputs(" && " TOOL, script);
    for (int at = 1; at < count; at++) write_word(script, arguments[at]);
    fputs(" >\"$0.out\" 2>\"$0.err\"\necho $? >\"$0.new\"\nmv \"$0.new\" \"$0.code\"\n", script);
    fclose(script);
    char line[2 * MAX_PATH];
    STARTUPINFOA plainly = {.cb = sizeof plainly};
    snprintf(line, sizeof line, "sh \"%s\"", linux_path(stem));
    if (!CreateProcessA("Z:\\bin\\sh", line, NULL, NULL, FALSE, 0, NULL, NULL, &plainly, &(PROCESS_INFORMATION){0})) return 127;
    while (!(code = _wfopen(file(L".code"), L"rb"))) Sleep(5);
    int status = 127;
    fscanf(code, "%d", &status);
    fclose(code), _wremove(file(L".code")), _wremove(stem);
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    hand_on(L".out", stdout), hand_on(L".err", stderr);
    return status;
}
