// What a kernel, compiled for the host, and the emulator know of each other. It includes nothing,
// since one system header takes longer to compile than most kernels.
#pragma once

#pragma GCC visibility push(default)
namespace emulator {

struct Index {
  unsigned x, y, z;
};

/// Where the running thread is.
struct Position {
  Index thread, block, block_size, grid_size;
};

struct Parameter {
  int bytes;  // 0 ends a list.
  bool pointer;
  bool writable;
};

/// A `__global__` function. Each argument is at the start of a word.
struct Entry {
  void (*run)(const unsigned long long* arguments);
  const Parameter* parameters;
  int max_threads;
};

extern Position position;
extern unsigned char dynamic_shared[];

/// The block's memory for the `__shared__` declaration that `site` stands for.
void* StaticShared(const void* site, const char* name, unsigned long bytes, unsigned alignment);
void Barrier(int line);
unsigned long long ShuffleXor(int line, unsigned mask, unsigned long long bits, int distance);
unsigned long long CompareAndSwap(unsigned long long* word, unsigned long long expected,
                                  unsigned long long desired);

void CheckLoad(const char* address, unsigned long bytes);
void CheckStore(char* address, unsigned long bytes);
/// Ends the launch with a fault.
[[noreturn]] void Trap(const char* what, unsigned line);

// PTX instructions, with _ for each dot.
unsigned short cvt_rn_f16_f32(float x);
unsigned short cvt_rn_bf16_f32(float x);
unsigned cvt_rn_bf16x2_f32(float high, float low);
float cvt_f32_f16(unsigned short bits);
float cvt_f32_bf16(unsigned short bits);
float min_NaN_f32(float a, float b);
float max_NaN_f32(float a, float b);

}  // namespace emulator
#pragma GCC visibility pop
