cmake_minimum_required(VERSION 3.20)
# C is enabled because LLVM 14's CMake package does not configure without it.
project(cinn VERSION 0.1.0 LANGUAGES C CXX)

option(CINN_BUILD_PYTHON "Build the Python extension" OFF)
option(CINN_BUILD_TESTS "Build the C++ tests" OFF)
option(CINN_WITH_LLVM "Build the CPU back end, which needs LLVM" ON)
set(CINN_CUDA_DIR "" CACHE PATH "For cinn_gpu_tests: nvidia/cu13 of NVIDIA's runtime and NVRTC wheels")
set(CINN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
find_program(CINN_CCACHE ccache)
if(CINN_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CINN_CCACHE})
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# -O2 after the build type's -O3: the time goes to LLVM and to generated code, not to this code.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections $<$<CONFIG:Release>:-O2>)
if(CINN_SANITIZE)
  add_compile_options(-fsanitize=${CINN_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${CINN_SANITIZE})
endif()

find_package(Threads REQUIRED)

file(GLOB_RECURSE CINN_SOURCES CONFIGURE_DEPENDS cpp/cinn/*.cc)
if(CINN_WITH_LLVM)
  include(cmake/llvm.cmake)
  list(FILTER CINN_SOURCES EXCLUDE REGEX "/llvm/without_llvm\\.cc$")
  # Only these two see LLVM, so choosing another version recompiles nothing else.
  set_source_files_properties(cpp/cinn/backend/cpu/llvm/jit.cc
                              cpp/cinn/backend/cpu/llvm/processor.cc
                              PROPERTIES COMPILE_OPTIONS "-isystem;${LLVM_INCLUDE_DIR}")
else()
  list(FILTER CINN_SOURCES EXCLUDE REGEX "/llvm/(jit|processor)\\.cc$")
endif()
# The routines are the exception to -O2: their loops run in each call, and need vectors.
file(GLOB CINN_CPU_ROUTINES cpp/cinn/backend/cpu/routines/*.cc)
if(NOT CINN_SANITIZE)
  set_source_files_properties(${CINN_CPU_ROUTINES} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()
add_library(cinn STATIC ${CINN_SOURCES})
add_library(cinn::cinn ALIAS cinn)
target_compile_features(cinn PUBLIC cxx_std_20)
target_include_directories(cinn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp>
                                       $<INSTALL_INTERFACE:include>)
target_link_libraries(cinn PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS} ${CINN_LLVM_LIBRARIES})
# The disk cache tells builds apart by it.
target_link_options(cinn INTERFACE LINKER:--build-id)

if(CINN_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB_RECURSE CINN_BINDINGS CONFIGURE_DEPENDS cpp/bindings/*.cc)
  pybind11_add_module(_core NO_EXTRAS ${CINN_BINDINGS})
  # As one unit: pybind11's headers cost more than any of these files.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_definitions(_core PRIVATE CINN_VERSION="${PROJECT_VERSION}")
  target_include_directories(_core PRIVATE cpp)
  target_link_libraries(_core PRIVATE cinn)
  # Hidden symbols let this LLVM share a process with those of torch, jax and numba.
  target_link_options(_core PRIVATE LINKER:--gc-sections,--exclude-libs,ALL,--as-needed)
  install(TARGETS _core DESTINATION cinn)
else()
  install(TARGETS cinn EXPORT cinn)
  install(DIRECTORY cpp/cinn DESTINATION include FILES_MATCHING PATTERN *.h)
  install(EXPORT cinn NAMESPACE cinn:: FILE cinn-targets.cmake DESTINATION lib/cmake/cinn)
  configure_file(cmake/cinn-config.cmake.in cinn-config.cmake @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/cinn-config.cmake DESTINATION lib/cmake/cinn)
endif()

if(CINN_BUILD_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB CINN_TESTS CONFIGURE_DEPENDS tests/cpp/*.cc)
  add_executable(cinn_tests ${CINN_TESTS})
  target_link_libraries(cinn_tests PRIVATE cinn GTest::gtest)
  if(NOT CINN_SANITIZE)
    # Optimising the tests takes longer than running them.
    target_compile_options(cinn_tests PRIVATE -O0)
  endif()
  add_executable(cinn_math_sweep tests/math_sweep/main.cc)
  target_link_libraries(cinn_math_sweep PRIVATE cinn)
  if(CINN_CUDA_DIR)
    # They run with the build folder of tests/emulator on LD_LIBRARY_PATH.
    file(GLOB CINN_GPU_TESTS CONFIGURE_DEPENDS tests/cpp/cuda/*.cc)
    add_executable(cinn_gpu_tests ${CINN_GPU_TESTS})
    target_include_directories(cinn_gpu_tests SYSTEM PRIVATE ${CINN_CUDA_DIR}/include)
    target_link_libraries(cinn_gpu_tests PRIVATE cinn GTest::gtest ${CMAKE_DL_LIBS})
  endif()
endif()
