# The presets need 3.25. But asked for that, Debian 12's CMake fails on a toolkit without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(Headrace VERSION 0.1.0 LANGUAGES CXX)

find_package(CUDAToolkit 12.8 QUIET)
option(HEADRACE_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})
option(HEADRACE_TESTS "Build the tests" ON)
option(HEADRACE_FUZZ "Build the fuzz targets, which need Clang" OFF)
option(HEADRACE_WERROR "Treat compiler warnings as errors" OFF)
set(HEADRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
if(HEADRACE_CUDA)
  find_package(CUDAToolkit 12.8 REQUIRED)
  set(CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})  # its libraries are loaded, not linked
endif()
message(STATUS "CUDA back end: ${HEADRACE_CUDA}")

add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(proto)
add_subdirectory(daemon)
if(NOT HEADRACE_SANITIZE)
  include(cmake/Install.cmake)
endif()

if(HEADRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(HEADRACE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
