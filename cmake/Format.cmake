# The readers and writers of formats. Both libtickwood-store and libtickwood-model hold a copy of
# these objects, so that each can be linked without the other.

tickwood_sources(format_sources src/format)
add_library(tickwood-format OBJECT ${format_sources})
tickwood_internal(tickwood-format)
target_link_libraries(tickwood-format PRIVATE tickwood-headers)
tickwood_needs(tickwood-format libzstd snappy zlib jansson)
