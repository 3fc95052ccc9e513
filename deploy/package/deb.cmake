# What `cpack` packs.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Unspecified" CACHE STRING "The package's Maintainer field, as Name <address>")
set(CPACK_PACKAGE_DESCRIPTION "Berth runs beside kube-scheduler and places the pods that name it.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
# dpkg-shlibdeps knows only the installed libraries, so a cross build could not state its dependencies.
if(NOT CMAKE_CROSSCOMPILING)
  include(CPack)
endif()
