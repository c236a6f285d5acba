# libtickwood-service, with the viewer built in, and the HTTP server over it.

include(${CMAKE_CURRENT_LIST_DIR}/Viewer.cmake)

tickwood_sources(service_sources src/service)
add_library(tickwood-service STATIC ${service_sources} ui_files.c)
tickwood_public(tickwood-service service)
tickwood_internal(tickwood-service)
target_link_libraries(tickwood-service PUBLIC tickwood-store tickwood-model)
tickwood_needs(tickwood-service libsodium jansson sqlite3)

tickwood_sources(server_sources src/http)
list(FILTER server_sources EXCLUDE REGEX "/client\\.c$")
add_library(tickwood-server STATIC ${server_sources})
tickwood_internal(tickwood-server)
target_link_libraries(tickwood-server PUBLIC tickwood-service)
tickwood_needs(tickwood-server libmicrohttpd)
