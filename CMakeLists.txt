cmake_minimum_required(VERSION 3.25)
project(clrscope VERSION 0.1.0 LANGUAGES C CXX)

option(CLRSCOPE_TESTS "Build the tests and the benchmarks' tools" OFF)
option(CLRSCOPE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(CLRSCOPE_STRICT "Treat compiler warnings as errors" OFF)
option(CLRSCOPE_UNITY "Compile the files of a folder together: a faster first build, slower later ones" ON)

if(NOT "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" MATCHES "^(Linux-(x86_64|aarch64)|Windows-x86_64)$")
  message(FATAL_ERROR "clrscope builds only on Linux: for x86-64, for arm64, and with scripts/windows/build.sh.")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEVELOPMENT "-O0 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_COMPILE_WARNING_AS_ERROR ${CLRSCOPE_STRICT})
add_compile_options(-Wall -Wextra -Wshadow)
# The C library of Windows counts bytes in 32 bits.
add_compile_options($<$<NOT:$<BOOL:${WIN32}>>:-Wconversion>)
add_compile_definitions(CLRSCOPE_IS_WINDOWS=$<BOOL:${WIN32}>)
# GCC 12 sees an overlap in ordinary std::string concatenation.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_compile_options(-fsigned-char -Wno-psabi)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, all checkouts share the cache. The rest is what precompiled headers need.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endif()

include(GNUInstallDirs)
if(WIN32)
  add_subdirectory(scripts/windows/libraries EXCLUDE_FROM_ALL)
  add_subdirectory(src)
  return()
endif()
include(scripts/libraries.cmake)

add_subdirectory(src)
add_subdirectory(packaging)
if(CLRSCOPE_TESTS)
  add_subdirectory(tests)
  add_subdirectory(tests/programs/native)
  add_subdirectory(bench)
endif()

configure_file(debugger/clrscope_lldb.py clrscope_lldb.py COPYONLY)
