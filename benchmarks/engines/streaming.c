// Reads every input and writes every output once, on all threads, and computes next to nothing.
#include <stddef.h>
#include <stdint.h>

// The widest that a register holds: a wider one would pass through the stack.
typedef uint64_t Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));

typedef struct {
  Vector* vectors;
  size_t bytes;
} Buffer;

// The buffers advance together, the longest by this many bytes a step, as a fused loop's would.
enum { kBytesPerStep = 1024, kStepsWorthThreads = 256 };

static size_t CeilDiv(size_t a, size_t b) { return (a + b - 1) / b; }

void Stream(const Buffer* buffers, int inputs, int total) {
  size_t steps = 1;
  for (int b = 0; b < total; ++b) {
    const size_t needed = CeilDiv(buffers[b].bytes, kBytesPerStep);
    if (needed > steps) steps = needed;
  }
  size_t share[total];
  for (int b = 0; b < total; ++b) share[b] = CeilDiv(buffers[b].bytes / sizeof(Vector), steps);

#pragma omp parallel if (steps >= kStepsWorthThreads)
  {
    Vector seen = {0};
#pragma omp for schedule(static)
    for (size_t step = 0; step < steps; ++step) {
      for (int b = 0; b < total; ++b) {
        Vector* const vectors = buffers[b].vectors;
        const size_t count = buffers[b].bytes / sizeof(Vector);
        const size_t begin = step * share[b];
        const size_t end = begin + share[b] < count ? begin + share[b] : count;
        if (b < inputs) {
          for (size_t i = begin; i < end; ++i) seen ^= vectors[i];
        } else {
          for (size_t i = begin; i < end; ++i) vectors[i] = seen;
        }
      }
    }
    volatile Vector kept = seen;  // So that no read can be left out.
    (void)kept;
  }
}
