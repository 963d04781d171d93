#include "cinn/backend/cpu/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <atomic>
#include <bit>
#include <unordered_map>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::backend::cpu {
namespace {

/// The code is vectorised, unrolled and hoisted already; LLVM's own -O2 triples the compile time
/// and gains nothing.
constexpr const char* kPasses = "mem2reg,early-cse,simplifycfg";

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

/// Never destroyed, so code can be unloaded at any time, even while the process exits.
LLVMOrcLLJITRef Linker() {
  static LLVMOrcLLJITRef linker = [] {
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

/// Gives each function that `module` defines a name that no other module has.
std::vector<std::string> RenameFunctions(LLVMModuleRef module) {
  static std::atomic<int64_t> serial = 0;
  std::vector<std::string> names;
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function) != 0) continue;
    names.push_back(Str("cinn_phase_", serial++));
    LLVMSetValueName2(function, names.back().data(), names.back().size());
  }
  return names;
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
  LLVMMemoryBufferRef bytes = nullptr;
  std::vector<std::string> functions;
};

ObjectFile CompileToObject(const std::string& source, const Processor& processor) {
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
  ObjectFile object{.functions = RenameFunctions(module)};
  const auto options = Own(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  Check(LLVMRunPasses(module, kPasses, machine, options.get()));
  HideComparedIntegers(module);
  CheckMessage([&](char** why) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, why, &object.bytes);
  });
  return object;
}

struct LoadedModule;
using Cache = std::unordered_map<std::string, std::weak_ptr<LoadedModule>>;

Cache& LoadedModules() {
  static auto* cache = new Cache;
  return *cache;
}

struct LoadedModule {
  std::string key;
  LLVMOrcSymbolStringPoolRef names = nullptr;
  LLVMOrcResourceTrackerRef tracker = nullptr;
  std::vector<runtime::PhaseFunction> functions;

  void Load(const ObjectFile& object) {
    names = LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(Linker()));
    tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(Linker()));
    Check(LLVMOrcLLJITAddObjectFileWithRT(Linker(), tracker, object.bytes));
    for (const std::string& name : object.functions) {
      LLVMOrcExecutorAddress address = 0;
      Check(LLVMOrcLLJITLookup(Linker(), &address, name.c_str()));
      functions.push_back(std::bit_cast<runtime::PhaseFunction>(address));
    }
  }

  ~LoadedModule() {
    if (tracker == nullptr) return;
    {
      const auto no_fork = DelayFork();
      LLVMConsumeError(LLVMOrcResourceTrackerRemove(tracker));
      LLVMOrcReleaseResourceTracker(tracker);
      LLVMOrcSymbolStringPoolClearDeadEntries(names);
    }
    const auto lock = Lock(GlobalLock::kCodeCache);
    const auto entry = LoadedModules().find(key);
    if (entry != LoadedModules().end() && entry->second.expired()) LoadedModules().erase(entry);
  }
};

std::shared_ptr<LoadedModule> FindLoaded(const std::string& key) {
  const auto lock = Lock(GlobalLock::kCodeCache);
  const auto entry = LoadedModules().find(key);
  return entry == LoadedModules().end() ? nullptr : entry->second.lock();
}

}  // namespace

MachineCode CompileModule(const std::string& source, const Processor& processor) {
  const std::string key = Str(processor.features, "\n", source);
  std::shared_ptr<LoadedModule> module = FindLoaded(key);
  if (module == nullptr) {
    module = std::make_shared<LoadedModule>();
    module->key = key;
    {
      const auto no_fork = DelayFork();
      module->Load(CompileToObject(source, processor));
    }
    const auto lock = Lock(GlobalLock::kCodeCache);
    LoadedModules()[key] = module;
  }
  return {module, &module->functions};
}

}  // namespace cinn::backend::cpu
