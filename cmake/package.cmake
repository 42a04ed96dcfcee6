# CPack reads this once for each kind of package. Somebody without root cannot install libraries,
# so the tarball brings them; the .deb depends on them.
if(CPACK_GENERATOR STREQUAL TGZ)
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_directory)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_directory} jobvet libraries /)
endif()
