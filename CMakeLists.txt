cmake_minimum_required(VERSION 3.21)
project(tickwood VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Entity-component-system engine that remembers every tick")

# Inside another project, the default is the core alone, and nothing is installed.
string(COMPARE NOTEQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" is_subproject)

option(TICKWOOD_CORE_ONLY "Build only the core and the bundled models" ${is_subproject})
option(TICKWOOD_INSTALL "Offer cmake --install and cpack" ${PROJECT_IS_TOP_LEVEL})
option(TICKWOOD_THREADS "Use the system's threads; only the core can do without" ON)
option(TICKWOOD_PYTHON "Build the Python package" OFF)
option(TICKWOOD_TESTS "Build the tests and the examples" OFF)
option(TICKWOOD_BENCH "Build the benchmarks" OFF)
option(TICKWOOD_FUZZ "Link the tests in tests/fuzz with libFuzzer" OFF)
option(TICKWOOD_WERROR "Treat warnings as errors" OFF)
set(TICKWOOD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Tickwood.cmake)

include(cmake/Core.cmake)
include(cmake/Models.cmake)
if(NOT TICKWOOD_CORE_ONLY)
    include(cmake/Format.cmake)
    include(cmake/Store.cmake)
    include(cmake/Model.cmake)
    include(cmake/Service.cmake)
    include(cmake/Program.cmake)
    if(TICKWOOD_PYTHON)
        include(cmake/Python.cmake)
    endif()
endif()
include(cmake/Shared.cmake)

if(TICKWOOD_INSTALL)
    include(cmake/Install.cmake)
endif()

if(TICKWOOD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    if(NOT CMAKE_CROSSCOMPILING)
        add_subdirectory(examples)
    endif()
endif()

if(TICKWOOD_BENCH)
    tickwood_add_folders(bench)
endif()
