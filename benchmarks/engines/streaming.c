// Reads every input and writes every output once, on all threads, and computes next to nothing.
#include <stddef.h>
#include <stdint.h>

typedef uint64_t Line __attribute__((vector_size(64)));

typedef struct {
  Line* lines;
  size_t count;
} Buffer;

// The buffers advance together, the longest by this many lines a step, as a fused loop's would.
enum { kLinesPerStep = 16, kStepsWorthThreads = 256 };

static size_t CeilDiv(size_t a, size_t b) { return (a + b - 1) / b; }

void Stream(const Buffer* buffers, int inputs, int total) {
  size_t steps = 1;
  for (int b = 0; b < total; ++b) {
    const size_t needed = CeilDiv(buffers[b].count, kLinesPerStep);
    if (needed > steps) steps = needed;
  }
  size_t share[total];
  for (int b = 0; b < total; ++b) share[b] = CeilDiv(buffers[b].count, steps);

#pragma omp parallel if (steps >= kStepsWorthThreads)
  {
    Line seen = {0};
#pragma omp for schedule(static)
    for (size_t step = 0; step < steps; ++step) {
      for (int b = 0; b < total; ++b) {
        Line* const lines = buffers[b].lines;
        const size_t begin = step * share[b];
        const size_t end =
            begin + share[b] < buffers[b].count ? begin + share[b] : buffers[b].count;
        if (b < inputs) {
          for (size_t i = begin; i < end; ++i) seen ^= lines[i];
        } else {
          for (size_t i = begin; i < end; ++i) lines[i] = seen;
        }
      }
    }
    volatile Line kept = seen;  // So that no read can be left out.
    (void)kept;
  }
}
