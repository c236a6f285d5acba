# Settings and helpers that every folder shares.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# What the core needs of the system. Windows has threads and maths in its C library.
set(tickwood_system_libraries "")
if(NOT WIN32)
    list(APPEND tickwood_system_libraries m)
endif()
if(TICKWOOD_THREADS AND NOT WIN32)
    find_package(Threads REQUIRED)
    list(APPEND tickwood_system_libraries Threads::Threads)
endif()
if(NOT TICKWOOD_THREADS AND NOT TICKWOOD_CORE_ONLY)
    message(FATAL_ERROR "The store and the service need threads: set TICKWOOD_CORE_ONLY too.")
endif()

# Sets `variable` to the gcc options after it, as the compiler takes them.
function(tickwood_options variable)
    if(MSVC)
        list(TRANSFORM ARGN PREPEND /clang:)
    endif()
    set(${variable} ${ARGN} PARENT_SCOPE)
endfunction()

if(TICKWOOD_SANITIZE)
    add_compile_options(-fsanitize=${TICKWOOD_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -g1 -O1)
    add_link_options(-fsanitize=${TICKWOOD_SANITIZE})
endif()

# Makes `target` known as tickwood::`name`, both here and once installed.
function(tickwood_public target name)
    add_library(tickwood::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endfunction()

# Links the pkg-config modules named after `target`, and notes them for the installed package.
function(tickwood_needs target)
    find_package(PkgConfig REQUIRED)
    foreach(module ${ARGN})
        pkg_check_modules(tickwood_${module} REQUIRED IMPORTED_TARGET ${module})
        target_link_libraries(${target} PUBLIC PkgConfig::tickwood_${module})
    endforeach()
    set_target_properties(${target} PROPERTIES TICKWOOD_NEEDS "${ARGN}")
endfunction()

# Makes `output`, a C file that holds the files named after `part`; see Embed.cmake.
function(tickwood_embed output list part)
    set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} "-DFILES=${ARGN}" -DOUTPUT=${output} -DLIST=${list} -DPART=${part}
                -P ${script}
        DEPENDS ${ARGN} ${script}
        VERBATIM)
endfunction()

# For code that uses only the public headers, as a user's would.
function(tickwood_warnings target)
    target_compile_options(${target} PRIVATE
        $<IF:$<BOOL:${MSVC}>,/W4,-Wall> -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral
        $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
        $<$<BOOL:${TICKWOOD_WERROR}>:-Werror>)
    target_compile_definitions(${target} PRIVATE _DEFAULT_SOURCE
        $<$<BOOL:${MSVC}>:_CRT_SECURE_NO_WARNINGS> $<$<NOT:$<BOOL:${TICKWOOD_THREADS}>>:TW_NO_THREADS>)
endfunction()

# For code that may also include the headers under src/.
function(tickwood_internal target)
    tickwood_warnings(${target})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

# Sets `variable` to the C files in and below the folders named after it.
function(tickwood_sources variable)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Adds each folder in `parent` that has a CMakeLists.txt.
function(tickwood_add_folders parent)
    file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
    foreach(list ${lists})
        get_filename_component(folder ${list} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endfunction()
