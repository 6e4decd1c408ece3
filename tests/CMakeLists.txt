find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE cli agent unwind GTest::gtest_main rapidcheck
                                         Threads::Threads)

if(CLRSCOPE_SANITIZE)
  target_compile_options(unit_tests PRIVATE -fsanitize=address,undefined -fno-sanitize=vptr
                                            -fno-sanitize-recover=all -g1)
  target_link_options(unit_tests PRIVATE -fsanitize=address,undefined)
endif()
# Optimising the tests would take far longer than running them.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h> <rapidcheck.h> <filesystem> <fmt/format.h>)
