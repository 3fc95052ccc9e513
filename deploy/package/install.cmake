# What `cmake --install` installs.
include(GNUInstallDirs)

# Installs `link` as another name for `file`, which is in the same folder.
function(berth_install_link folder link file)
  set(staged ${PROJECT_BINARY_DIR}/links/${folder})
  file(MAKE_DIRECTORY ${staged})
  file(CREATE_LINK ${file} ${staged}/${link} SYMBOLIC)
  install(FILES ${staged}/${link} DESTINATION ${folder})
endfunction()

install(TARGETS berth)
berth_install_link(${CMAKE_INSTALL_BINDIR} kubectl-berth berth)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs manifests DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The man page and completions come from a program that is linked with the flag tables, so it is for the target too.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "There is no emulator for the target, so no man page or completions will be installed")
  return()
endif()

add_executable(flag_table ${CMAKE_CURRENT_LIST_DIR}/flag_table.c)
target_link_libraries(flag_table PRIVATE berth_cli)

set(manuals ${PROJECT_BINARY_DIR}/manuals)
file(GLOB generators ${CMAKE_CURRENT_LIST_DIR}/*)
add_custom_command(
  OUTPUT ${manuals}/berth.1.gz ${manuals}/berth.bash ${manuals}/berth.zsh ${manuals}/berth.fish
         ${manuals}/kubectl-berth.fish
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/manuals ${manuals} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:flag_table>
  DEPENDS flag_table ${generators}
  COMMENT "Writing the man page and completions"
  VERBATIM)
add_custom_target(manuals ALL DEPENDS ${manuals}/berth.1.gz)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${manuals}/berth.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
berth_install_link(${CMAKE_INSTALL_MANDIR}/man1 kubectl-berth.1.gz berth.1.gz)
install(FILES ${manuals}/berth.bash DESTINATION ${share}/bash-completion/completions RENAME berth)
berth_install_link(${share}/bash-completion/completions kubectl-berth berth)
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES ${manuals}/berth.zsh DESTINATION ${share}/zsh/${folder} RENAME _berth)
endforeach()
install(FILES ${manuals}/berth.fish ${manuals}/kubectl-berth.fish DESTINATION ${share}/fish/vendor_completions.d)
