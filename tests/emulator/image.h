// How a kernel's source gets from the compiler to the driver: it follows the cubin's last byte.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

namespace emulator {

/// After the cubin come this mark, the architecture's number, a line break, the source and a 0.
inline constexpr std::string_view kSourceMark = "source for sm_";

template <class T>
T ReadAt(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// A cubin is an ELF file that ends with its tables of headers.
inline size_t CubinSize(const char* cubin) {
  const auto header = ReadAt<Elf64_Ehdr>(cubin);
  return std::max(header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr),
                  header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
}

/// 0 if there is no such section.
inline size_t SectionSize(const char* cubin, std::string_view name) {
  const auto header = ReadAt<Elf64_Ehdr>(cubin);
  const auto section = [&](int i) {
    return ReadAt<Elf64_Shdr>(cubin + header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  const char* names = cubin + section(header.e_shstrndx).sh_offset;
  for (int i = 0; i < header.e_shnum; ++i) {
    if (names + section(i).sh_name == name) return section(i).sh_size;
  }
  return 0;
}

}  // namespace emulator
