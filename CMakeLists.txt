cmake_minimum_required(VERSION 3.20)
project(tickwood VERSION 0.1.0 LANGUAGES C)

option(TICKWOOD_CORE_ONLY "Build only libtickwood, which needs no other library" OFF)
option(TICKWOOD_TESTS "Build the tests and the examples" OFF)
option(TICKWOOD_BENCH "Build the benchmarks" OFF)
option(TICKWOOD_WERROR "Treat warnings as errors" OFF)
set(TICKWOOD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Tickwood.cmake)

include(cmake/Core.cmake)
include(cmake/Models.cmake)
if(NOT TICKWOOD_CORE_ONLY)
    include(cmake/Store.cmake)
    include(cmake/Model.cmake)
    include(cmake/Service.cmake)
    include(cmake/Program.cmake)
endif()

if(TICKWOOD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
endif()

if(TICKWOOD_BENCH)
    tickwood_add_folders(bench)
endif()
