# Most of a file's compile time goes into templates that its neighbours use too, so the files of a
# directory are compiled as one, and their private names must differ. Files that open different
# namespaces stay apart.
function(compile_together target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    file(STRINGS ${source} opened REGEX "^using namespace ")
    string(REPLACE "using namespace" "" opened "${opened}")
    string(MAKE_C_IDENTIFIER "${group}${opened}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# One target for each folder. A folder sees the headers of the folders it links to and no others,
# so the build enforces the one-way flow.
function(add_folder name)
  cmake_parse_arguments(FOLDER "IN_TARGET" "" "USES;PRIVATE" ${ARGN})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)
  # NAME/system/ is that system's folder.
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${this_system})
    file(MAKE_DIRECTORY ${view}_system/${name})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${this_system} ${view}_system/${name}/system SYMBOLIC)
    list(APPEND view ${view}_system)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|entry)\\.cpp$|/${other_system}/[^/]*$")
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_include_directories(${name} INTERFACE ${view})
    target_link_libraries(${name} INTERFACE ${FOLDER_USES})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PUBLIC ${FOLDER_USES} PRIVATE ${FOLDER_PRIVATE})
  if(FOLDER_IN_TARGET)
    target_compile_options(${name} PRIVATE ${in_target_options})
  elseif(CLRSCOPE_UNITY)
    compile_together(${name})
  endif()
endfunction()

# What runs in the target is optimised in every build, since its signal handler has little stack.
set(in_target_options $<$<CONFIG:Development>:-O2> -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -fno-exceptions
                      -fno-rtti -fno-threadsafe-statics -ffunction-sections -fdata-sections)

# What differs between the systems is in folders with their names.
if(WIN32)
  set(this_system windows)
  set(other_system linux)
  include_directories(SYSTEM os/windows/include)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include posix.h>")
  link_libraries(posix_parts)
else()
  set(this_system linux)
  set(other_system windows)
  include(old_glibc.cmake)
endif()

if(CLRSCOPE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

# Usable inside the target: libc alone.
add_folder(base IN_TARGET USES $<$<BOOL:${WIN32}>:synchronization>)
add_folder(clr IN_TARGET USES base)
add_folder(wire USES clr)
add_folder(unwind IN_TARGET USES clr)
add_folder(agent IN_TARGET USES unwind wire)
if(NOT WIN32)
  add_folder(gc IN_TARGET USES wire)
endif()

# Outside the target.
file(GLOB messages CONFIGURE_DEPENDS formats/protobuf/*.proto)
set(PROTOBUF_GENERATE_CPP_APPEND_PATH ON)
protobuf_generate_cpp(message_sources message_headers ${messages})
add_custom_target(protobuf_sources DEPENDS ${message_headers})
add_library(messages STATIC ${message_sources})
add_dependencies(messages protobuf_sources)
target_include_directories(messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(messages PUBLIC protobuf::libprotobuf-lite)
target_compile_options(messages PRIVATE -w $<$<CONFIG:Release>:-O1>)

add_folder(support USES base fmt::fmt Threads::Threads PRIVATE PkgConfig::CURL)
add_folder(os USES support PRIVATE llvm_pdb)
set_source_files_properties(os/windows_pdb.cpp PROPERTIES UNITY_GROUP llvm)
add_folder(symbols USES os wire PRIVATE PkgConfig::ELF PkgConfig::MD ZLIB::ZLIB ${ZYDIS} ${CAPSTONE}
           nlohmann_json::nlohmann_json)
add_folder(profile USES symbols PRIVATE absl::flat_hash_map absl::flat_hash_set)
add_folder(heap USES symbols absl::flat_hash_map PRIVATE absl::flat_hash_set PkgConfig::SQLITE)
add_folder(process USES heap)
add_folder(formats USES profile heap process absl::flat_hash_map absl::btree ZLIB::ZLIB
           PRIVATE messages PkgConfig::MINIZIP PkgConfig::MSPACK pugixml::pugixml PkgConfig::ZSTD nlohmann_json::nlohmann_json)
add_folder(target USES profile)
add_folder(runtime USES formats target unwind)
add_folder(capture USES formats target PRIVATE nlohmann_json::nlohmann_json absl::flat_hash_set absl::strings)
add_folder(inspect USES runtime PRIVATE absl::flat_hash_set PkgConfig::XXHASH)
add_folder(findings USES profile heap process)
add_folder(reports USES findings formats nlohmann_json::nlohmann_json)
add_folder(store USES findings formats PRIVATE messages PkgConfig::XXHASH)
add_folder(jobs USES capture inspect reports store)
add_folder(serve USES jobs PRIVATE PkgConfig::HTTPLIB absl::strings)
add_folder(cli USES serve PRIVATE CLI11::CLI11 absl::strings absl::time)
# CLI11 takes as long to compile as the rest of the folder.
set_source_files_properties(cli/parser.cpp PROPERTIES UNITY_GROUP parser)

# Reading these headers again for each file would be a third of the build.
set(usual_headers <algorithm> <array> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex>
                  <optional> <ranges> <set> <span> <string> <variant> <vector> <fmt/format.h>)
target_precompile_headers(support PRIVATE ${usual_headers})
foreach(folder os symbols profile heap process formats target runtime capture inspect findings store)
  target_precompile_headers(${folder} REUSE_FROM support)
endforeach()
target_precompile_headers(reports PRIVATE ${usual_headers} <nlohmann/json.hpp>)
# These word and print what the others have summed: optimising them further only slows the build.
foreach(folder reports jobs serve cli)
  target_compile_options(${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
  if(NOT folder STREQUAL "reports")
    target_precompile_headers(${folder} REUSE_FROM reports)
  endif()
endforeach()

target_compile_definitions(symbols PRIVATE ZLIB_CONST)
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/clrscope)
target_compile_definitions(target PRIVATE CLRSCOPE_LIBRARY_FOLDER="${library_folder}")

set(page ${PROJECT_BINARY_DIR}/ui)
set(page_files ${page}/index.html ${page}/app.js ${page}/app.css ${page}/licences.txt
               ${page}/flame_graph.html ${page}/page.html)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ui/*)
add_custom_command(OUTPUT ${page_files}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/build_ui.sh ${page}
  DEPENDS ${page_sources} ${PROJECT_SOURCE_DIR}/package-lock.json
  COMMENT "Bundling the page")
add_custom_target(page DEPENDS ${page_files})
add_dependencies(formats page)
set_source_files_properties(serve/server.cpp serve/page_export.cpp formats/flame_graph.cpp
                            PROPERTIES OBJECT_DEPENDS "${page_files}" COMPILE_DEFINITIONS CLRSCOPE_PAGE="${page}")

add_executable(clrscope cli/main.cpp)
target_link_libraries(clrscope PRIVATE cli)
target_compile_options(clrscope PRIVATE $<$<CONFIG:Release>:-O1>)
configure_file(cli/version.h.in generated/version.h @ONLY)
target_include_directories(cli PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(WIN32)
  enable_language(RC)
  target_sources(clrscope PRIVATE os/windows/resources.rc)
  target_link_libraries(clrscope PRIVATE bcrypt ntdll psapi ws2_32)
  # As much stack as on Linux, for every thread.
  target_link_options(clrscope PRIVATE -static LINKER:--stack,8388608,--gc-sections,--wrap=mbrtowc)

  add_library(clrscope_agent MODULE agent/entry.cpp agent/windows/entry.cpp agent/windows/exports.def)
  target_compile_options(clrscope_agent PRIVATE ${in_target_options})
  target_link_libraries(clrscope_agent PRIVATE agent)
  set_target_properties(clrscope_agent PROPERTIES PREFIX "")
  target_link_options(clrscope_agent PRIVATE -static LINKER:--gc-sections)
  return()
endif()

# Linked as C, so that any use of the C++ library is an error. They are bound at once, since their
# signal handlers must not enter the loader, and never unloaded, since the handlers stay.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
foreach(folder agent gc)
  add_library(clrscope_${folder} MODULE ${folder}/entry.cpp)
  target_compile_options(clrscope_${folder} PRIVATE ${in_target_options})
  target_link_libraries(clrscope_${folder} PRIVATE ${folder} old_glibc)
  set_target_properties(clrscope_${folder} PROPERTIES LINKER_LANGUAGE C SKIP_BUILD_RPATH ON)
  target_link_options(clrscope_${folder} PRIVATE -static-libgcc
    "LINKER:-z,defs,-z,now,-z,nodelete,--gc-sections,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${folder}/exports.map")
endforeach()
