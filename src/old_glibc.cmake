# Newer glibcs have moved these functions into libc.so.6, with new versions that a library linked
# there would demand. Linked with these stand-ins first, it asks for them where glibc 2.17 has them,
# which every later glibc still serves. The versions are those of x86-64.
function(add_stand_in system name soname)
  set(source "// NOLINTBEGIN: glibc's names\n")
  set(script "")
  foreach(group ${ARGN})
    separate_arguments(functions UNIX_COMMAND ${group})
    list(POP_FRONT functions version)
    list(JOIN functions "; " listed)
    string(APPEND script "GLIBC_${version} { ${listed}; };\n")
    list(JOIN functions "(void) {}\nvoid " defined)
    string(APPEND source "void ${defined}(void) {}\n")
  endforeach()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND version VERSION_LESS 2.17)
    set(script "GLIBC_2.17 { *; };\n")
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/old_glibc)
  file(CONFIGURE OUTPUT ${folder}/${name}.c CONTENT "${source}// NOLINTEND\n")
  file(CONFIGURE OUTPUT ${folder}/${name}.map CONTENT "${script}")
  add_library(${name} SHARED ${folder}/${name}.c)
  target_compile_options(${name} PRIVATE -fno-builtin)
  set_target_properties(${name} PROPERTIES LINK_LIBRARIES "" LIBRARY_OUTPUT_DIRECTORY ${folder} NO_SONAME ON)
  target_link_options(${name} PRIVATE -nostdlib LINKER:-soname,${soname},--version-script=${folder}/${name}.map)
  target_link_libraries(${system} INTERFACE $<TARGET_FILE:${name}>)
  add_dependencies(${system} ${name})
endfunction()

add_library(old_glibc INTERFACE)
add_stand_in(old_glibc old_dl libdl.so.2 "2.2.5 dladdr dlclose dlopen dlsym" "2.3.3 dlinfo")
add_stand_in(old_glibc old_pthread libpthread.so.0
  "2.2.5 pthread_attr_getguardsize pthread_attr_getstack pthread_attr_setstacksize pthread_create pthread_detach \
   pthread_getattr_np pthread_getcpuclockid pthread_getspecific pthread_join pthread_key_create \
   pthread_mutex_trylock pthread_setspecific pthread_sigmask"
  "2.12 pthread_setname_np")
