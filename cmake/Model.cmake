# libtickwood-model: model files, plug-ins, commands, import and rollouts. It needs no store.

tickwood_sources(model_layer_sources src/model)
add_library(tickwood-model STATIC ${model_layer_sources})
tickwood_public(tickwood-model model)
tickwood_internal(tickwood-model)
target_link_libraries(tickwood-model PUBLIC tickwood-models ${CMAKE_DL_LIBS})
tickwood_needs(tickwood-model jansson)

# Plug-ins call the core in the program that loads them, so it must hold and export all of it.
function(tickwood_host_plugins program)
    set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
    if(APPLE)
        target_link_options(${program} PRIVATE "LINKER:-force_load,$<TARGET_FILE:tickwood>")
    else()
        target_link_options(${program} PRIVATE
            "LINKER:--whole-archive,$<TARGET_FILE:tickwood>,--no-whole-archive")
    endif()
endfunction()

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
