# libtickwood-store: durable history in Lance or Iceberg tables, with a SQLite catalog.

tickwood_sources(store_sources src/store src/table/export)
add_library(tickwood-store STATIC ${store_sources} $<TARGET_OBJECTS:tickwood-format>)
tickwood_public(tickwood-store store)
tickwood_internal(tickwood-store)
target_link_libraries(tickwood-store PUBLIC tickwood)
tickwood_needs(tickwood-store sqlite3 libzstd jansson zlib libcurl)
