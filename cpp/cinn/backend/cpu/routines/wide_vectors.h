// Lets a routine's hot loop use AVX2, in a library that is built for any processor.
#pragma once

namespace cinn::backend::cpu {

#ifdef __x86_64__
template <class Body>
__attribute__((target("avx2"), flatten)) auto InlinedWithAvx2(Body body) {
  return body();
}
#endif

/// Runs `body`, which is compiled twice with all that it calls. No multiply and add are fused, so
/// both forms give the same bits.
template <class Body>
auto WithWideVectors(Body body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return InlinedWithAvx2(body);
#endif
  return body();
}

}  // namespace cinn::backend::cpu
