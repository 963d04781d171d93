# Finds LLVM and sets CINN_LLVM_LIBRARIES to its static libraries. LLVM_DIR selects a version.

# Debian and Ubuntu keep the CMake package off the search path; llvm-config knows where it is.
find_program(CINN_LLVM_CONFIG llvm-config)
if(CINN_LLVM_CONFIG)
  execute_process(COMMAND ${CINN_LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE CINN_LLVM_HINT
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT LLVM_DIR AND CINN_LLVM_HINT)
  set(LLVM_DIR ${CINN_LLVM_HINT} CACHE PATH "The folder of LLVMConfig.cmake" FORCE)
endif()

# No version here: LLVM's package takes one as an exact match, not as a minimum.
find_package(LLVM CONFIG)
if(NOT LLVM_FOUND OR LLVM_VERSION_MAJOR LESS 14)
  message(FATAL_ERROR "cinn needs LLVM 14 or later: apt-get install llvm-dev zlib1g-dev libzstd-dev")
endif()
llvm_map_components_to_libnames(CINN_LLVM_LIBRARIES orcjit passes irreader nativecodegen)
