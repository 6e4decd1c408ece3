# The libraries of ../../libraries.cmake, under the same names, from what ../sources.sh has unpacked.
set(sources ${PROJECT_BINARY_DIR}/sources)
set(made ${CMAKE_CURRENT_BINARY_DIR}/include)
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
set(CMAKE_CXX_EXTENSIONS ON)
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(BUILD_SHARED_LIBS OFF)
set(BUILD_TESTING OFF)
set_directory_properties(PROPERTIES COMPILE_OPTIONS -w)

function(add_sources name)
  cmake_parse_arguments(OWN "" "FROM" "AS;FILES;HEADERS;DEFINES;USES" ${ARGN})
  list(TRANSFORM OWN_FILES PREPEND ${sources}/${OWN_FROM}/)
  list(TRANSFORM OWN_HEADERS PREPEND ${sources}/)
  file(GLOB files ${OWN_FILES})
  add_library(${name} STATIC ${files})
  target_include_directories(${name} SYSTEM PUBLIC ${OWN_HEADERS} ${made})
  target_compile_definitions(${name} PRIVATE ${OWN_DEFINES})
  target_link_libraries(${name} PUBLIC ${OWN_USES})
  foreach(alias ${OWN_AS})
    add_library(${alias} ALIAS ${name})
  endforeach()
endfunction()

# Headers that are the same on every system. Their folder has those of Linux too.
file(MAKE_DIRECTORY ${made}/sys ${made}/override/llvm/Config)
foreach(header /usr/include/CLI /usr/include/nlohmann /usr/include/xxhash.h ${sources}/cpp-httplib/httplib.h
               ${sources}/minizip ${sources}/musl/include/elf.h ${sources}/musl/include/fnmatch.h)
  cmake_path(GET header FILENAME name)
  file(CREATE_LINK ${header} ${made}/${name} SYMBOLIC)
endforeach()
add_library(headers INTERFACE)
target_include_directories(headers SYSTEM INTERFACE ${made})
target_compile_definitions(headers INTERFACE XXH_INLINE_ALL)
foreach(alias CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::ELF PkgConfig::HTTPLIB PkgConfig::XXHASH)
  add_library(${alias} ALIAS headers)
endforeach()

set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
set(ZLIB_USE_STATIC_LIBS ON)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# For its function that calls the compiler.
find_package(Protobuf QUIET)
add_executable(protobuf::protoc IMPORTED GLOBAL)
set_target_properties(protobuf::protoc PROPERTIES IMPORTED_LOCATION /usr/bin/protoc)

file(CONFIGURE OUTPUT ${made}/locale_impl.h CONTENT "")
add_sources(posix_parts FROM musl/src FILES regex/fnmatch.c string/memmem.c)
add_sources(fmt AS fmt::fmt FROM fmtlib FILES src/format.cc HEADERS fmtlib/include)
add_sources(minizip AS PkgConfig::MINIZIP FROM minizip FILES unzip.c ioapi.c USES ZLIB::ZLIB)
add_sources(mspack AS PkgConfig::MSPACK FROM libmspack/mspack FILES cabd.c lzxd.c mszipd.c qtmd.c system.c
            HEADERS libmspack/mspack DEFINES _FILE_OFFSET_BITS=64 HAVE_INTTYPES_H SIZEOF_OFF_T=8 HAVE_FSEEKO)
add_sources(pugixml AS pugixml::pugixml FROM pugixml FILES src/pugixml.cpp HEADERS pugixml/src)
add_sources(sqlite AS PkgConfig::SQLITE FROM sqlite3 FILES sqlite3.c HEADERS sqlite3
            DEFINES SQLITE_ENABLE_MATH_FUNCTIONS SQLITE_OMIT_LOAD_EXTENSION)
add_sources(zstd AS PkgConfig::ZSTD FROM libzstd/lib FILES common/*.c compress/*.c decompress/*.c HEADERS libzstd/lib
            DEFINES ZSTD_DISABLE_ASM)
add_sources(zydis FROM zydis FILES src/*.c HEADERS zydis/include zydis/src zycore-c/include)
target_compile_definitions(zydis PUBLIC ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
add_sources(capstone FROM capstone FILES cs.c utils.c SStream.c MC*.c arch/AArch64/*.c HEADERS capstone/include
            DEFINES CAPSTONE_HAS_ARM64 CAPSTONE_USE_SYS_DYN_MEM)
set(ZYDIS zydis PARENT_SCOPE)
set(CAPSTONE capstone PARENT_SCOPE)

file(CONFIGURE OUTPUT ${made}/md/config.h CONTENT "#include <sys/param.h>\n")
add_sources(md AS PkgConfig::MD FROM libmd/src FILES sha1.c sha1hl.c sha2.c sha256hl.c HEADERS libmd/include)
target_include_directories(md PRIVATE ${made}/md)

file(READ ${sources}/protobuf/cmake/libprotobuf-lite.cmake list)
string(REGEX MATCHALL "src/google/[a-z0-9_/]+\\.cc" files "${list}")
add_sources(protobuf_lite AS protobuf::libprotobuf-lite FROM protobuf FILES ${files} HEADERS protobuf/src)
target_compile_options(protobuf_lite PRIVATE -O1)

set(ABSL_PROPAGATE_CXX_STD ON)
add_subdirectory(${sources}/abseil abseil SYSTEM)

# With the TLS and the certificates of Windows.
foreach(option HTTP_ONLY CURL_USE_SCHANNEL CURL_DISABLE_NTLM)
  set(${option} ON)
endforeach()
foreach(option BUILD_CURL_EXE CURL_ENABLE_EXPORT_TARGET CURL_USE_LIBPSL CURL_USE_LIBSSH2 ENABLE_MANUAL PICKY_COMPILER)
  set(${option} OFF)
endforeach()
add_subdirectory(${sources}/curl curl SYSTEM)
add_library(PkgConfig::CURL ALIAS libcurl)

include(llvm.cmake)
