# libtickwood-store: durable history in Lance or Iceberg tables, with a SQLite catalog.

find_package(PkgConfig REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

tickwood_sources(store_sources src/store)
add_library(tickwood-store STATIC ${store_sources})
add_library(tickwood::store ALIAS tickwood-store)
tickwood_internal(tickwood-store)
target_link_libraries(tickwood-store PUBLIC
    tickwood PkgConfig::SQLITE PkgConfig::ZSTD PkgConfig::JANSSON)
