import random

import pytest

from fuzz.native import (
    foreign_calls,
    host_functions_in_kernels,
    loop_words,
    recursive_functions,
    signature_problem,
)
from fuzz.native.ctext import read_c
from fuzz.native.packing import translation_units


def test_loop_words_are_whole_words_outside_comments_and_literals():
    assert loop_words('/* for */ // do\nchar *s = "while \\" //", q = \'"\'; double format; goto x;') == {
        "goto"
    }
    assert loop_words("#define ONCE(x) do { x } while (0)") == {"do", "while"}


@pytest.mark.parametrize(
    "source",
    [
        "void kernel(const float *restrict a, int *b) {}",
        "void kernel(float a[], int32_t b[static 2]) { int main = 0; }",
        "typedef float real; void kernel(real *, int *); void kernel(real *a, signed int *b) {}",
        "#define ARGS float *a, int *b\nvoid kernel(ARGS) {}",
        "#define ENTRY(name) void name(float *a, int *b)\nENTRY(kernel) {}",
        "#define ENTRY void kernel(float *a, int *b)\nENTRY {}",
        "void kernel(float *a, int *b) {}\n#ifdef TEST\nint main(void) {}\n#endif",
        "__attribute__((hot)) void (kernel)(float *a, int *b) {}",
        "void kernel(a, b) float *a; int *b; {}",
    ],
)
def test_an_unusual_but_correct_signature_passes(source):
    assert signature_problem(read_c(source), ["f32", "i32"]) is None


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("void run(float *a, int *b) {} // kernel", "no function named kernel"),
        ("void kernel(float *a, int *b);", "no function named kernel"),
        ("void kernel(void) {}", "0 parameters for 2 buffers"),
        ("void kernel(double *a, int *b) {}", "parameter 1 of kernel points to double"),
        ("void kernel(float *a, const float b[]) {}", "holds int32_t"),
        ("void kernel(float *a, int *b) {} int main() {}", "defines main"),
    ],
)
def test_a_plainly_wrong_signature_is_named(source, words):
    assert words in signature_problem(read_c(source), ["f32", "i32"])


def test_direct_and_mutual_recursion_is_found():
    source = """
    int odd(int); int even(int n) { return n ? odd(n - 1) : 1; } int odd(int n) { return even(n - 1); }
    int self(int n) { return self(n); } int plain(int n) { return even(n); }
    """
    assert recursive_functions(read_c(source)) == ["even", "odd", "self"]


def test_only_foreign_calls_are_listed():
    source = """
    #define APPLY(f, x) f(x)
    #define CLEAR(b) memset(b, 0, 4)
    #define UNUSED abort()
    static float own(float x) { return isnan(x) ? sqrtf(x) : (float)(x); }
    void kernel(float *b) {
        float t[2] __attribute__((aligned(16))); float (*pointer)(float) = own; int32_t (*rows)[2];
        if (sizeof(t)) memcpy(t, b, UINT32_C(4)); /* puts("x") */
        b[0] = APPLY(own, pointer(1)) + abs(1) + __builtin_inff(); CLEAR(b);
    }
    """
    assert foreign_calls(read_c(source)) == ["abs", "__builtin_inff", "memset"]


def test_any_jumble_of_tokens_is_read_without_an_exception():
    words = '( ) { } [ ] ; , = * kernel x enum struct void __attribute__ \n#define \n#if \n#endif " /* () {}'
    generator = random.Random(1)
    for _ in range(3000):
        source = " ".join(generator.choices(words.split(" "), k=generator.randrange(9)))
        assert signature_problem(read_c(source), ["f32"]) != ""
        assert set(recursive_functions(read_c(source)) + foreign_calls(read_c(source))) <= {"kernel", "x"}
        assert len(translation_units({0: read_c(source)})) == 1


def test_only_a_helper_that_surely_lacks_device_is_named():
    source = """
    #define BOTH static __host__ __device__
    static int deep(int x) { return x; } static int of_the_host(int x) { return x; }
    BOTH int by_macro(int x) { return x; } __device__ int by_prototype(int);
    int by_prototype(int x) { return x; }
    static __device__ inline int marked(int x) { return deep(x); }
    __global__ void k(int *b) { *b = marked(by_macro(by_prototype(1))); }
    void kernel(int *b) { UIR_LAUNCH(k, of_the_host(1), 1, b); }
    """
    assert host_functions_in_kernels(read_c(source)) == ["deep"]
