#include <stdbool.h>
#include <stdint.h>
#include <math.h>

void kernel(float *b0) {
  float v1 = fmaxf((0.0f / 0.0f), 0.0f);
  float t2[] = {v1};
  b0[0] = t2[0];
}
