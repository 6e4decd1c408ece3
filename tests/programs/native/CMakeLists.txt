# Beside the program that loads them.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/dotnet/bin/Probe/release)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-O2)
link_libraries(old_glibc)
set(CMAKE_SKIP_BUILD_RPATH ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Signed return addresses, as several distributions have them.
  add_compile_options(-mbranch-protection=pac-ret)
endif()

foreach(name first other)
  add_library(probe_${name} MODULE probe.cpp)
  target_compile_definitions(probe_${name} PRIVATE PROBE_NAME=mix_${name} PROBE_TEXT="${name}")
  target_link_options(probe_${name} PRIVATE LINKER:--build-id)
endforeach()

# Bound at once, since the loader needs more stack than it leaves.
add_library(neighbours MODULE neighbours.cpp)
target_link_options(neighbours PRIVATE LINKER:-z,now)

add_library(main_profiler MODULE main_profiler.cpp)
target_include_directories(main_profiler PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(main_profiler PROPERTIES CXX_VISIBILITY_PRESET default)

add_library(newer_glibc INTERFACE)
add_stand_in(newer_glibc newer_libc libc.so.6 "2.99 __isoc23_strtol strlen")
add_library(for_newer_glibc MODULE for_newer_glibc.c)
target_compile_options(for_newer_glibc PRIVATE -fno-builtin)
target_link_options(for_newer_glibc PRIVATE -nostdlib)
set_target_properties(for_newer_glibc PROPERTIES LINK_LIBRARIES newer_glibc LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
