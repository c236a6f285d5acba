# libtickwood-service, with the viewer built in, and the HTTP server over it.

find_package(PkgConfig REQUIRED)
pkg_check_modules(SERVICE_NEEDS REQUIRED IMPORTED_TARGET libsodium jansson sqlite3)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

include(${CMAKE_CURRENT_LIST_DIR}/Viewer.cmake)

tickwood_sources(service_sources src/service)
add_library(tickwood-service STATIC ${service_sources} ui_files.c)
add_library(tickwood::service ALIAS tickwood-service)
tickwood_internal(tickwood-service)
if(TARGET tickwood-store)
    target_link_libraries(tickwood-service PUBLIC tickwood-store)
endif()
target_link_libraries(tickwood-service PUBLIC tickwood-model PkgConfig::SERVICE_NEEDS)

file(GLOB server_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/http/server*.c)
add_library(tickwood-server STATIC ${server_sources})
tickwood_internal(tickwood-server)
target_link_libraries(tickwood-server PUBLIC tickwood-service PRIVATE PkgConfig::MICROHTTPD)
