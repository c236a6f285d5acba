# libtickwood-model: model files, plug-ins, commands, import and rollouts. It needs no store.

tickwood_sources(model_layer_sources src/model src/table/import)
file(GLOB gallery CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/gallery/*.yaml)
tickwood_embed(gallery_files.c twi_gallery NAME_WE ${gallery})
add_library(tickwood-model STATIC ${model_layer_sources} gallery_files.c
            $<TARGET_OBJECTS:tickwood-format>)
tickwood_public(tickwood-model model)
tickwood_internal(tickwood-model)
target_link_libraries(tickwood-model PUBLIC tickwood-models ${CMAKE_DL_LIBS})
tickwood_needs(tickwood-model libzstd snappy zlib jansson yaml-0.1)

include(${CMAKE_CURRENT_LIST_DIR}/TickwoodPlugins.cmake)

# Builds the sources named after it as `file`.so.
function(tickwood_plugin target file)
    add_library(${target} MODULE ${ARGN})
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX .so)
    tickwood_warnings(${target})
    target_link_libraries(${target} PRIVATE tickwood-headers)
    if(APPLE)
        target_link_options(${target} PRIVATE "LINKER:-undefined,dynamic_lookup")
    endif()
endfunction()
