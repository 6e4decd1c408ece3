find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE cli agent gc unwind GTest::gtest_main rapidcheck
                                         Threads::Threads)
add_dependencies(unit_tests for_newer_glibc)

if(CLRSCOPE_SANITIZE)
  target_compile_options(unit_tests PRIVATE -fsanitize=address,undefined -fno-sanitize=vptr
                                            -fno-sanitize-recover=all -g1)
  target_link_options(unit_tests PRIVATE -fsanitize=address,undefined)
endif()
# Optimising the tests would take far longer than running them.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h> <rapidcheck.h> <filesystem> <fmt/format.h>)

# Every build compiles the fuzz targets. scripts/fuzz.sh links them, with Clang.
add_library(fuzz_targets OBJECT fuzz/chunks.cpp fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC inspect PkgConfig::ZSTD)
target_compile_options(fuzz_targets PRIVATE -O0)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CLRSCOPE_SANITIZE)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_compile_options(fuzz_targets PRIVATE -fsanitize=address,undefined -fno-sanitize=vptr)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
endif()
