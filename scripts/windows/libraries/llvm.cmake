# LLVM's reader of PDBs: only the files that it links, with the headers of Debian's build.
file(READ /usr/include/llvm-19/llvm/Config/llvm-config.h config)
string(REGEX REPLACE "#define (LLVM_ON_UNIX|HAVE_SYSEXITS_H) 1" "" config "${config}")
file(CONFIGURE OUTPUT ${made}/override/llvm/Config/llvm-config.h CONTENT "${config}" @ONLY)
set(PACKAGE_NAME LLVM)
set(PACKAGE_VERSION 19)
set(PACKAGE_BUGREPORT clrscope)
set(HAVE_ERRNO_H 1)
set(HAVE_FCNTL_H 1)
set(HAVE_SYS_STAT_H 1)
set(HAVE_UNISTD_H 1)
set(HAVE_LIBPSAPI 1)
configure_file(${sources}/llvm/include/llvm/Config/config.h.cmake ${made}/override/llvm/Config/config.h)

set(Demangle ItaniumDemangle MicrosoftDemangle MicrosoftDemangleNodes)
set(Support ABIBreak APFloat APInt BinaryStream* CRC Chrono CommandLine ConvertUTF* CrashRecoveryContext Debug DebugCounter
    Errno Error ErrorHandling ExtensibleRTTI FormatVariadic GraphWriter MD5 ManagedStatic MemAlloc MemoryBuffer
    NativeFormatting Path Process Program RandomNumberGenerator Signals Signposts SmallPtrSet SmallVector SourceMgr
    Statistic StringExtras StringMap StringRef StringSaver Threading Timer Twine TypeSize Unicode VirtualFileSystem
    WithColor YAMLParser raw_ostream xxhash)
set(DebugInfo/MSF MappedBlockStream MSFCommon MSFError)
set(DebugInfo/PDB/Native DbiModuleDescriptor DbiModuleList DbiStream GlobalsStream Hash HashTable InfoStream
    InjectedSourceStream ModuleDebugStream NamedStreamMap PDBFile PDBStringTable PublicsStream RawError SymbolStream
    TpiHashing TpiStream)
set(DebugInfo/CodeView CVTypeVisitor CodeViewError CodeViewRecordIO DebugChecksumsSubsection DebugFrameDataSubsection
    DebugStringTableSubsection DebugSubsection DebugSubsectionRecord EnumTables LazyRandomTypeCollection RecordName
    RecordSerialization SymbolRecordHelpers SymbolRecordMapping TypeIndex TypeIndexDiscovery TypeRecordHelpers
    TypeRecordMapping)
set(files "")
foreach(folder Demangle Support DebugInfo/MSF DebugInfo/PDB/Native DebugInfo/CodeView)
  list(TRANSFORM ${folder} REPLACE ".+" ${folder}/\\0.cpp)
  list(APPEND files ${${folder}})
endforeach()
add_sources(llvm_pdb FROM llvm/lib FILES ${files} USES ntdll)
target_include_directories(llvm_pdb SYSTEM PUBLIC ${made}/override /usr/include/llvm-19 /usr/include/llvm-c-19)
target_compile_options(llvm_pdb PRIVATE -O1 -std=gnu++17)
target_precompile_headers(llvm_pdb PRIVATE <llvm/Support/Error.h> <llvm/Support/BinaryStreamReader.h>)
