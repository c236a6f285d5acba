# The shared libraries, linked from the objects of the static ones.
#
# The upper layers call the core's private functions, which a library for each layer would have to
# export. So there are two that stand alone, and a program links one or the other.

# Makes tickwood::`name`, as lib`file`, from the static libraries named after those.
function(tickwood_shared name file)
    set(target tickwood-${name})
    add_library(${target} SHARED)
    tickwood_public(${target} ${name})
    foreach(layer ${ARGN})
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:${layer}>)
        get_property(modules TARGET ${layer} PROPERTY TICKWOOD_NEEDS)
        list(TRANSFORM modules PREPEND PkgConfig::tickwood_)
        target_link_libraries(${target} PRIVATE ${modules})
    endforeach()
    target_link_libraries(${target} PUBLIC tickwood-headers m
                                    PRIVATE ${tickwood_system_libraries} ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${file}
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}
        LINKER_LANGUAGE C
        EXCLUDE_FROM_ALL $<NOT:$<BOOL:${TICKWOOD_INSTALL}>>)
    if(NOT APPLE)
        target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions
                            LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
    endif()
endfunction()

if(WIN32)
    # A DLL's objects say what it exports. A program that linked them statically would export that too.
    add_library(tickwood-shared SHARED)
    tickwood_public(tickwood-shared shared)
    tickwood_compile_core(tickwood-shared)
    target_compile_definitions(tickwood-shared PRIVATE TW_BUILD_DLL)
    set_target_properties(tickwood-shared PROPERTIES
        OUTPUT_NAME tickwood
        IMPORT_SUFFIX .dll${CMAKE_STATIC_LIBRARY_SUFFIX}
        EXCLUDE_FROM_ALL $<NOT:$<BOOL:${TICKWOOD_INSTALL}>>)
elseif(UNIX)
    tickwood_shared(shared tickwood tickwood)
endif()
if(NOT TICKWOOD_CORE_ONLY)
    tickwood_shared(full tickwood-full
                    tickwood tickwood-models tickwood-format tickwood-store tickwood-model tickwood-service)
endif()
