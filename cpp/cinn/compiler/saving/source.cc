#include "cinn/compiler/saving/source.h"

#include <algorithm>
#include <cstring>

#include "cinn/compiler/saving/version_1.h"
#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/binary_form.h"
#include "cinn/graph/ops/complex.h"

namespace cinn::compiler {
namespace {

using Names = std::vector<std::string>;

void CheckComplexArguments(const Signature& signature) {
  graph::Variables arguments = signature.inputs;
  arguments.insert(arguments.end(), signature.outputs.begin(), signature.outputs.end());
  graph::ops::CheckPairs(TypesOf(arguments), signature.complex);
}

}  // namespace

Source::Source(const Rewritten& rewritten) {
  graph::Encoder encoder;
  encoder.Write(rewritten.target.arch == Target::Arch::NVGPU ? Str("cuda") : Str("cpu"));
  encoder.Write(rewritten.target.features);
  encoder.Write(
      frontend::TranslateSpellings(rewritten.program, IdsOf(rewritten.signature.outputs)));
  encoder.Write(IdList(rewritten.signature.inputs));
  encoder.Write(IdList(rewritten.signature.outputs));
  encoder.Write(std::ssize(rewritten.signature.requirements));
  for (const runtime::Requirement& requirement : rewritten.signature.requirements) {
    encoder.Write(requirement.non_negative);
    encoder.Write(requirement.message);
    encoder.Write(int64_t{requirement.kind == ErrorKind::kIndex});
  }
  encoder.Write(rewritten.grouping_passes);
  if (!rewritten.signature.complex.empty()) encoder.Write(rewritten.signature.complex);
  encoded_ = std::move(encoder.bytes);
  encoded_.shrink_to_fit();
  for (const Tensor& tensor : encoder.tensors) {
    positions_.emplace(std::pair(tensor.data(), tensor.bytes()), tensors_.size());
    tensors_.push_back({tensor.bytes()});
  }
}

Rewritten Source::Decode(std::string_view encoded, std::span<const Tensor> tensors,
                         int64_t version) {
  graph::Decoder decoder(encoded, tensors, version,
                         version == 1 ? OpsOfVersion1() : graph::Dialect());
  const auto target = decoder.Next<std::string>();
  if (target != "cpu" && target != "cuda")
    throw ValueError(R"(expected the target "cpu" or "cuda", got )", Quote(target));
  Rewritten rewritten{target == "cpu" ? common::DefaultHostTarget() : common::DefaultNVGPUTarget()};
  decoder.Read(rewritten.target.features);
  decoder.Read(rewritten.program);
  const graph::Variables inputs = rewritten.program.Find(decoder.Next<Names>());
  const graph::Variables outputs = rewritten.program.Find(decoder.Next<Names>());
  rewritten.signature = SignatureOf(rewritten.program, inputs, outputs);
  rewritten.signature.requirements.clear();
  for (int64_t count = decoder.Count(); count > 0; --count) {
    runtime::Requirement requirement{decoder.Next<Dim>(), decoder.Next<std::string>()};
    if (version > 1 && decoder.Below(2) == 1) requirement.kind = ErrorKind::kIndex;
    rewritten.signature.requirements.push_back(std::move(requirement));
  }
  if (version == 1) {
    // Its regions were text, and what they require was not stored.
    rewritten.program = frontend::TranslateSpellings(
        WithRequirements(rewritten.program, rewritten.signature), IdsOf(outputs));
  }
  decoder.Read(rewritten.grouping_passes);
  if (!decoder.AtEnd()) decoder.Read(rewritten.signature.complex);
  CheckComplexArguments(rewritten.signature);
  decoder.ExpectEnd();
  return rewritten;
}

void Source::Hold(HeldConstant constant) {
  // A constant that a decomposition has made since is made again when the program is loaded.
  if (!positions_.contains(constant.original)) return;
  std::vector<HeldConstant>& held = tensors_[positions_.at(constant.original)].held;
  if (!held.empty() && !held[0].unpack) return;
  if (!constant.unpack) held.clear();
  held.push_back(std::move(constant));
}

Tensor Source::Data(size_t tensor) const {
  const auto& [bytes, held] = tensors_[tensor];
  if (!held.empty() && !held[0].unpack) return held[0].held;
  Tensor original(UInt(8), {bytes});
  std::memset(original.data(), 0, bytes);
  for (const HeldConstant& copy : held) copy.unpack(copy.held, original);
  return original;
}

}  // namespace cinn::compiler
