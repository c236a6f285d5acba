# The Python package. It can be imported from the folder python/ of the build, and pip installs it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
    message(FATAL_ERROR "Tickwood needs a Python with the GIL, and ${Python_EXECUTABLE} is free-threaded.")
endif()

set(package_folder ${PROJECT_BINARY_DIR}/python/tickwood)

tickwood_sources(binding_sources python/engine)
add_library(tickwood_python MODULE ${binding_sources})
set_target_properties(tickwood_python PROPERTIES
    PREFIX ""
    OUTPUT_NAME _engine
    SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${package_folder})
tickwood_warnings(tickwood_python)
tickwood_host_plugins(tickwood_python)
# Python's tables of slots hold functions as data pointers.
target_compile_options(tickwood_python PRIVATE -Wno-pedantic)
target_include_directories(tickwood_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tickwood_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(tickwood_python PRIVATE tickwood-store tickwood-model Python::Module)
if(NOT APPLE)
    target_link_options(tickwood_python PRIVATE LINKER:-Bsymbolic-functions)
endif()

if(SKBUILD)
    install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION tickwood COMPONENT python)
    install(TARGETS tickwood_python LIBRARY DESTINATION tickwood COMPONENT python)
    install(TARGETS tickwood_program RUNTIME DESTINATION tickwood/bin COMPONENT python)
    install(PROGRAMS python/launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tickwood
            COMPONENT python)
else()
    file(MAKE_DIRECTORY ${package_folder})
    file(GLOB package_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tickwood/*.py)
    foreach(path ${package_files})
        get_filename_component(name ${path} NAME)
        file(CREATE_LINK ${path} ${package_folder}/${name} SYMBOLIC)
    endforeach()
endif()
