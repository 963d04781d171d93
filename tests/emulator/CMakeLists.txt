# An emulated NVIDIA driver for the tests. A process that loads these libraries first, or finds
# them through LD_LIBRARY_PATH, runs CUDA kernels on the host.
cmake_minimum_required(VERSION 3.20)
project(emulator LANGUAGES CXX)

set(CUDA_DIR "" CACHE PATH "nvidia/cu13 of NVIDIA's runtime and NVRTC wheels")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-plt)
add_link_options(LINKER:--no-undefined,-Bsymbolic-functions,-z,nodelete)
include_directories(.)
include_directories(SYSTEM ${CUDA_DIR}/include)

# Cached files depend on these.
file(GLOB NVRTC_BUILTINS ${CUDA_DIR}/lib/libnvrtc-builtins.so.*)
file(SIZE ${CUDA_DIR}/lib/libnvrtc.so.13 NVRTC_SIZE)
file(GLOB NVRTC_WHEEL RELATIVE ${CUDA_DIR}/../.. ${CUDA_DIR}/../../nvidia_cuda_nvrtc-*)
file(GLOB KERNEL_FILES kernel/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${KERNEL_FILES})
foreach(path ${KERNEL_FILES})
  file(READ ${path} text)
  string(MD5 KERNEL_HASH "${KERNEL_HASH}${text}")
endforeach()

add_library(hooks OBJECT kernel/sanitizer_hooks.cc)
target_compile_options(hooks PRIVATE -O2 -fno-asynchronous-unwind-tables)

file(GLOB DRIVER_SOURCES CONFIGURE_DEPENDS driver/*.cc executor/*.cc)
add_library(cuda SHARED ${DRIVER_SOURCES})
add_dependencies(cuda hooks)
set_target_properties(cuda PROPERTIES SOVERSION 1)
set_source_files_properties(driver/cublas.cc executor/access.cc executor/block.cc executor/grid.cc
                            executor/ptx.cc PROPERTIES COMPILE_OPTIONS -O2)
set_property(SOURCE executor/host_code.cc PROPERTY COMPILE_DEFINITIONS
             EMULATOR_CACHE="${PROJECT_BINARY_DIR}/cache"
             EMULATOR_COMPILER="${CMAKE_CXX_COMPILER}"
             EMULATOR_BUILTINS="${PROJECT_SOURCE_DIR}/kernel/builtins.h"
             EMULATOR_HOOKS="$<TARGET_OBJECTS:hooks>"
             EMULATOR_DRIVER="$<TARGET_FILE:cuda>"
             EMULATOR_KERNEL_HASH="${KERNEL_HASH}")

# Its functions need the driver's insides, so they are there, and dlsym finds them through this.
file(CONFIGURE OUTPUT nothing.cc CONTENT "")
add_library(cublas SHARED ${PROJECT_BINARY_DIR}/nothing.cc)
set_target_properties(cublas PROPERTIES SOVERSION 13)
target_link_options(cublas PRIVATE LINKER:--no-as-needed)
target_link_libraries(cublas PRIVATE cuda)

add_library(nvrtc SHARED nvrtc.cc)
set_target_properties(nvrtc PROPERTIES SOVERSION 13)
target_compile_definitions(nvrtc PRIVATE
                           EMULATOR_CACHE="${PROJECT_BINARY_DIR}/cache"
                           EMULATOR_NVRTC="${CUDA_DIR}/lib/libnvrtc.so.13"
                           EMULATOR_NVRTC_BUILTINS="${NVRTC_BUILTINS}"
                           EMULATOR_NVRTC_VERSION="${NVRTC_WHEEL} ${NVRTC_SIZE}")
