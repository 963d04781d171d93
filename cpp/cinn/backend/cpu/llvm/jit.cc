#include "cinn/backend/cpu/llvm/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <array>
#include <atomic>
#include <bit>

#include "cinn/backend/cache/code_cache.h"
#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"
#include "cinn/runtime/allowance.h"

namespace cinn::backend::cpu {
namespace {

/// The code is vectorised and unrolled already; LLVM's own -O2 triples the compile time and gains
/// nothing. The last two take products of symbolic strides out of inner loops, which makes a
/// symbolic convolution five times as fast.
constexpr const char* kPasses =
    "function(mem2reg,sroa,early-cse,simplifycfg,reassociate,loop-mssa(licm))";

// LLVM aborts the process when it runs out of memory. These are several times what it takes.
constexpr int64_t kBytesToCompile = 32 << 20;
constexpr int64_t kBytesForEachByte = 256;  // Of source.
constexpr int64_t kBytesToLink = 8 << 20;

using runtime::SpareMemory;

// A generic model, since the features say what matters and CPU names differ between releases.
#ifdef __x86_64__
constexpr const char* kCpuModel = "x86-64";
#else
constexpr const char* kCpuModel = "generic";
#endif

template <class Pointee>
std::unique_ptr<Pointee, void (*)(Pointee*)> Own(Pointee* pointer, void (*dispose)(Pointee*)) {
  return {pointer, dispose};
}

void Check(LLVMErrorRef error) {
  if (error == nullptr) return;
  throw InternalError("LLVM: ", Own(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
}

/// Calls an LLVM function that returns whether it failed, and says why through a pointer.
template <class Function>
void CheckMessage(Function function) {
  char* message = nullptr;
  if (function(&message) != 0)
    throw InternalError("LLVM: ", Own(message, LLVMDisposeMessage).get());
}

/// These options have no form for a single function, and are private to our static LLVM.
void SetOptions() {
#ifdef __x86_64__
  constexpr std::array kArguments = {
      "cinn",
      // A kernel works on several vectors at once to hide latency. To save registers, LLVM would
      // finish one first, which makes a chain such as log1p(exp(x)) up to 1.5 times as slow on
      // AVX2.
      "-misched-regpressure=false",
      // Addresses are emitted in the processor's own form. Strength reduction would take a third of
      // the time to compile, and gain about 1%.
      "-disable-lsr"};
  LLVMParseCommandLineOptions(kArguments.size(), kArguments.data(), nullptr);
#endif
}

/// Never destroyed, so code can be unloaded at any time, even while the process exits.
LLVMOrcLLJITRef Linker() {
  static LLVMOrcLLJITRef linker = [] {
    SetOptions();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMOrcLLJITRef created = nullptr;
    Check(LLVMOrcCreateLLJIT(&created, nullptr));
    return created;
  }();
  return linker;
}

/// One for each thread, as they are costly to make and cannot be shared.
LLVMTargetMachineRef MachineFor(const Processor& processor) {
  thread_local auto machine = Own(LLVMTargetMachineRef{}, LLVMDisposeTargetMachine);
  thread_local std::string features;
  if (machine == nullptr || features != processor.features) {
    const char* triple = LLVMOrcLLJITGetTripleString(Linker());
    LLVMTargetRef target = nullptr;
    CheckMessage([&](char** why) { return LLVMGetTargetFromTriple(triple, &target, why); });
    features = processor.features;
    machine.reset(LLVMCreateTargetMachine(target, triple, kCpuModel, features.c_str(),
                                          LLVMCodeGenLevelLess, LLVMRelocDefault,
                                          LLVMCodeModelJITDefault));
  }
  return machine.get();
}

/// Numbers the functions that `module` defines, after `prefix`. Gives their count.
int RenameFunctions(LLVMModuleRef module, const std::string& prefix) {
  int count = 0;
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function) != 0) continue;
    const std::string name = Str(prefix, count++);
    LLVMSetValueName2(function, name.data(), name.size());
  }
  return count;
}

/// Hides from instruction selection where an integer vector comes from. It costs no instruction.
void Freeze(LLVMBuilderRef builder, LLVMValueRef value) {
  if (LLVMIsAInstruction(value) == nullptr ||
      LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind)
    return;
  const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode == LLVMPHI || opcode == LLVMLoad || opcode == LLVMFreeze) return;
  LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(value));
  LLVMValueRef frozen = LLVMBuildFreeze(builder, value, "");
  LLVMReplaceAllUsesWith(value, frozen);
  LLVMSetOperand(frozen, 0, value);
}

/// Without AVX-512, LLVM 14 takes the wrong side of a select once it proves the sign of what is
/// compared, as in `(x & 1) < 0`. This must follow the passes, which would undo it.
void HideComparedIntegers(LLVMModuleRef module) {
  const auto builder =
      Own(LLVMCreateBuilderInContext(LLVMGetModuleContext(module)), LLVMDisposeBuilder);
  for (auto* function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    for (auto* block = LLVMGetFirstBasicBlock(function); block != nullptr;
         block = LLVMGetNextBasicBlock(block)) {
      for (auto* user = LLVMGetFirstInstruction(block); user != nullptr;
           user = LLVMGetNextInstruction(user)) {
        if (LLVMIsAICmpInst(user) == nullptr) continue;
        for (const unsigned i : {0, 1}) Freeze(builder.get(), LLVMGetOperand(user, i));
      }
    }
  }
}

struct ObjectFile {
  std::string bytes;
  std::string prefix;  // Of each function's name, which ends with its number.
  int function_count;
};

ObjectFile CompileToObject(const std::string& source, const Processor& processor) {
  const SpareMemory spare(kBytesToCompile + kBytesForEachByte * std::ssize(source));
  LLVMTargetMachineRef machine = MachineFor(processor);
  const auto context = Own(LLVMContextCreate(), LLVMContextDispose);
  LLVMModuleRef module = nullptr;  // The context owns it.
  CheckMessage([&](char** why) {
    LLVMMemoryBufferRef text =
        LLVMCreateMemoryBufferWithMemoryRange(source.c_str(), source.size(), "kernel", 1);
    return LLVMParseIRInContext(context.get(), text, &module, why);
  });
  LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(Linker()));
  LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(Linker()));
  // With the source's hash in it, the prefix cannot also be a run of the source's constants.
  ObjectFile object{.prefix = Str("cinn_", Digest(source), "_")};
  object.function_count = RenameFunctions(module, object.prefix);
  const auto options = Own(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  Check(LLVMRunPasses(module, kPasses, machine, options.get()));
  HideComparedIntegers(module);
  LLVMMemoryBufferRef buffer = nullptr;
  CheckMessage([&](char** why) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, why, &buffer);
  });
  const auto owner = Own(buffer, LLVMDisposeMemoryBuffer);
  object.bytes.assign(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  return object;
}

/// The linker has one set of names, and an object may be loaded again before its old copy has gone.
void MakeNamesUnique(ObjectFile& object) {
  static std::atomic<int64_t> serial = 0;
  std::string unique = Str("cinn_", serial++);
  unique.resize(object.prefix.size(), '_');
  for (size_t at = 0; (at = object.bytes.find(object.prefix, at)) != std::string::npos;)
    at += unique.copy(&object.bytes[at], unique.size());
  object.prefix = std::move(unique);
}

void Unload(LLVMOrcResourceTrackerRef tracker) {
  const auto no_fork = DelayFork();
  LLVMConsumeError(LLVMOrcResourceTrackerRemove(tracker));
  LLVMOrcReleaseResourceTracker(tracker);
  LLVMOrcSymbolStringPoolClearDeadEntries(
      LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(Linker())));
}

MachineCode Load(ObjectFile object) {
  const SpareMemory spare(kBytesToLink);
  MakeNamesUnique(object);
  auto* tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(Linker()));
  Check(LLVMOrcLLJITAddObjectFileWithRT(
      Linker(), tracker,
      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes.data(), object.bytes.size(), "")));
  auto functions = std::make_unique<std::vector<runtime::PhaseFunction>>();
  for (int i = 0; i < object.function_count; ++i) {
    LLVMOrcExecutorAddress address = 0;
    Check(LLVMOrcLLJITLookup(Linker(), &address, Str(object.prefix, i).c_str()));
    functions->push_back(std::bit_cast<runtime::PhaseFunction>(address));
  }
  return {functions.release(), [tracker](const auto* unused) {
            delete unused;
            Unload(tracker);
          }};
}

}  // namespace

MachineCode CompileModule(const std::string& source, const Processor& processor) {
  const auto compile = [&]() -> Artifacts {
    auto [bytes, prefix, function_count] = CompileToObject(source, processor);
    return {std::move(bytes), std::move(prefix), Str(function_count)};
  };
  const auto load = [](Artifacts parts) {
    return Load({std::move(parts.at(0)), std::move(parts.at(1)), std::stoi(parts.at(2))});
  };
  return std::static_pointer_cast<MachineCode::element_type>(
      FindOrCompile({reinterpret_cast<const void*>(LLVMContextCreate),
                     Str(processor.features, "\n", source), compile, load}));
}

}  // namespace cinn::backend::cpu
