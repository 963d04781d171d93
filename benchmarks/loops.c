// The programs of loops.py, as a C programmer would write them.
#include <math.h>
#include <stdint.h>
#include <string.h>

void lu(int64_t n, const double* input, double* a) {
  memcpy(a, input, n * n * sizeof(double));
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t i = k + 1; i < n; ++i) {
      const double factor = a[i * n + k] /= a[k * n + k];
      for (int64_t j = k + 1; j < n; ++j) a[i * n + j] -= factor * a[k * n + j];
    }
  }
}

void biquad(int64_t n, const double* x, double* y) {
  double last = 0;
  double before = 0;
  for (int64_t i = 0; i < n; ++i) {
    const double next = 0.25 * x[i] + (1.25 * last - 0.5 * before);
    before = last;
    y[i] = last = next;
  }
}

void edit_distance(int64_t n, int64_t m, const int64_t* s, const int64_t* t, int64_t* row) {
  for (int64_t j = 0; j <= m; ++j) row[j] = j;
  for (int64_t i = 0; i < n; ++i) {
    int64_t diagonal = i;
    int64_t left = row[0] = i + 1;
    for (int64_t j = 0; j < m; ++j) {
      const int64_t above = row[j + 1];
      const int64_t moved = (above < left ? above : left) + 1;
      const int64_t replaced = diagonal + (s[i] != t[j]);
      row[j + 1] = left = moved < replaced ? moved : replaced;
      diagonal = above;
    }
  }
}

void sparse_product(int64_t rows, const int64_t* starts, const int64_t* columns,
                    const double* values, const double* x, double* y) {
  for (int64_t i = 0; i < rows; ++i) {
    double total = 0;
    for (int64_t j = starts[i]; j < starts[i + 1]; ++j) total += values[j] * x[columns[j]];
    y[i] = total;
  }
}

void smoothing(int64_t rows, int64_t columns, const double* x, double* y) {
  memset(y, 0, rows * columns * sizeof(double));
  for (int64_t i = 1; i < rows - 1; ++i) {
    for (int64_t j = 1; j < columns - 1; ++j) {
      const double* at = x + i * columns + j;
      y[i * columns + j] = sqrt(0.25 * (at[-columns] + at[columns] + at[-1] + at[1]));
    }
  }
}

void ordered_product(int64_t n, const double* x, const double* y, double* z) {
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      double total = 0;
      for (int64_t k = 0; k < n; ++k) total += x[i * n + k] * y[k * n + j];
      z[i * n + j] = total;
    }
  }
}
