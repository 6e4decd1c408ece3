add_library(clrscope_musl MODULE musl_name.cpp)
target_link_options(clrscope_musl PRIVATE -nostdlib LINKER:-soname,libc.musl-${CMAKE_SYSTEM_PROCESSOR}.so.1)

add_executable(launcher EXCLUDE_FROM_ALL launcher.cpp)
target_link_options(launcher PRIVATE -static -s)

set(own ${CMAKE_INSTALL_LIBDIR}/clrscope)
install(TARGETS clrscope RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS clrscope_agent clrscope_gc clrscope_musl LIBRARY DESTINATION ${own})
install(FILES ../debugger/clrscope_lldb.py DESTINATION ${own})
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES clrscope-watch.service kubernetes.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)

function(install_generated form folder name)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${form})
  install(CODE "execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} \"$<TARGET_FILE:clrscope>\" generate ${form}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
install_generated(man man/man1 clrscope.1)
install_generated(bash bash-completion/completions clrscope)
install_generated(zsh zsh/site-functions _clrscope)
install_generated(fish fish/vendor_completions.d clrscope.fish)
