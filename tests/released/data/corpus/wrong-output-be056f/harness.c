/* Calls kernel once and prints each buffer on a line, as the bits of its elements in hexadecimal.
 * clang -std=c11 -O2 -ffp-contract=off -fsanitize=undefined -fsanitize-trap=undefined \
 *     kernel.c harness.c -o run -lm */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void kernel(float *b0);

static float b0[1]; /* 0.0 */
static const uint32_t b0_bits[] = {0x00000000};

static void print_buffer(const char *name, const void *buffer, int length, int element_size) {
    const unsigned char *bytes = buffer;
    printf("%s:", name);
    for (int i = 0; i < length; i++) {
        uint32_t bits = bytes[i];
        if (element_size == 4) memcpy(&bits, bytes + 4 * i, 4);
        printf(" %0*x", 2 * element_size, (unsigned)bits);
    }
    printf("\n");
}

int main(void) {
    memcpy(b0, b0_bits, sizeof b0);
    kernel(b0);
    print_buffer("b0", b0, 1, 4);
    printf("done\n");
    return 0;
}
