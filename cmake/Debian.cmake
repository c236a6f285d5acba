# What cpack needs to make one .deb of all that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Tickwood authors")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The tickwood program, with the static and shared libraries and their headers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Only a program that links the static libraries above the core needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "pkg-config, libsqlite3-dev, libzstd-dev, libsnappy-dev, zlib1g-dev, libjansson-dev, \
libcurl4-openssl-dev | libcurl-dev, libyaml-dev, libsodium-dev")

include(CPack)
