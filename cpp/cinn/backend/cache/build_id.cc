#include "cinn/backend/cache/build_id.h"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>

namespace cinn::backend {
namespace {

using Segment = ElfW(Phdr);

/// Each note is a header, a name and a value, and the last two are padded to `alignment`.
std::string_view FindBuildId(std::string_view notes, size_t alignment) {
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) note; notes.size() >= sizeof(note);) {
    std::memcpy(&note, notes.data(), sizeof(note));
    const size_t value = padded(sizeof(note) + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof(note)).starts_with(ELF_NOTE_GNU))
      return notes.substr(value, note.n_descsz);
    notes.remove_prefix(std::min(padded(value + note.n_descsz), notes.size()));
  }
  return {};
}

struct Search {
  uintptr_t address;
  std::string_view id;
};

/// Gives 1, which ends the search, for the object that holds the address.
int Visit(dl_phdr_info* object, size_t, void* state) {
  Search& search = *static_cast<Search*>(state);
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto start = [&](const Segment& segment) { return object->dlpi_addr + segment.p_vaddr; };
  const auto holds_address = [&](const Segment& segment) {
    return segment.p_type == PT_LOAD && search.address - start(segment) < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_address)) return 0;
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE || !search.id.empty()) continue;
    search.id = FindBuildId({std::bit_cast<const char*>(start(segment)), segment.p_memsz},
                            std::max<size_t>(segment.p_align, 4));
  }
  return 1;
}

}  // namespace

std::string BuildIdOf(const void* address) {
  Search search{std::bit_cast<uintptr_t>(address)};
  dl_iterate_phdr(Visit, &search);
  return std::string(search.id);
}

}  // namespace cinn::backend
