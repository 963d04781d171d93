// Multiplies and adds float32 as fast as the processor can, on every core.
#define BYTES __BIGGEST_ALIGNMENT__
// So many independent sums hide the latency, and still fit the registers.
#define SUMS 12

typedef float Vector __attribute__((vector_size(BYTES)));

static volatile float sink;

// Gives the number of operations that it has done.
double MultiplyAndAdd(long steps, float factor) {
  double operations = 0;
#pragma omp parallel reduction(+ : operations)
  {
    Vector sums[SUMS];
    for (int s = 0; s < SUMS; ++s) sums[s] = (Vector){0} + (float)s;
    for (long step = 0; step < steps; ++step) {
#pragma GCC unroll 12
      for (int s = 0; s < SUMS; ++s) sums[s] = sums[s] * factor + factor;
    }
    for (int s = 0; s < SUMS; ++s) sink = sums[s][0];
    operations = 2.0 * steps * SUMS * BYTES / sizeof(float);
  }
  return operations;
}
