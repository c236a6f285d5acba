# What cmake --install installs: headers, libraries, the CMake package and pkg-config files, and the
# program with its manual page and completions. The target tickwood_installed builds just those.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_destination ${CMAKE_INSTALL_LIBDIR}/cmake/tickwood)
add_custom_target(tickwood_installed ALL)

# Installs the targets named after `export`, and a file of that name that imports them.
function(tickwood_install export)
    install(TARGETS ${ARGN} EXPORT ${export} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${export} NAMESPACE tickwood:: DESTINATION ${package_destination})
    add_dependencies(tickwood_installed ${ARGN})
endfunction()

# Paths are relative to the file, so an installed tree can be moved.
function(tickwood_pkg_config name description libs requires)
    set(prefix ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${prefix})
    string(REGEX REPLACE "/$" "" prefix_from_pc ${prefix_from_pc})
    file(RELATIVE_PATH includedir_from_prefix ${prefix} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    file(RELATIVE_PATH libdir_from_prefix ${prefix} ${CMAKE_INSTALL_FULL_LIBDIR})
    string(REPLACE ";" " " libs "${libs}")
    string(REPLACE ";" " " requires "${requires}")
    configure_file(cmake/tickwood.pc.in pkgconfig/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Installs a static library above the core. The layers between the two follow its description.
function(tickwood_install_layer layer description)
    set(archives "")
    set(modules "")
    foreach(each ${layer} ${ARGN})
        list(APPEND archives "\${libdir}/libtickwood-${each}.a")
        get_property(needs TARGET tickwood-${each} PROPERTY TICKWOOD_NEEDS)
        list(APPEND modules ${needs})
    endforeach()
    list(REMOVE_DUPLICATES modules)
    list(JOIN modules " " modules)

    # By path, because -ltickwood would find the shared core, which hides what the layers call.
    list(APPEND archives "\${libdir}/libtickwood.a")
    if(CMAKE_DL_LIBS)
        list(APPEND archives -l${CMAKE_DL_LIBS})
    endif()
    tickwood_pkg_config(tickwood-${layer} "${description}" "${archives}" "${modules}")
    tickwood_install(tickwood-${layer}-targets tickwood-${layer})
    set(load_layers "${load_layers}_tickwood_load_layer(${layer} ${modules})\n" PARENT_SCOPE)
endfunction()

# Installs as `folder`/`file` what the program prints, given the arguments after those.
function(tickwood_install_output folder file)
    set(path ${PROJECT_BINARY_DIR}/share/${file})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
    add_custom_command(OUTPUT ${path} COMMAND tickwood_program ${ARGN} > ${path}
                       DEPENDS tickwood_program)
    target_sources(tickwood_installed PRIVATE ${path})
    install(FILES ${path} DESTINATION ${folder})
endfunction()

install(DIRECTORY include/tickwood TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(self_contained tickwood-headers tickwood tickwood-models)
if(TARGET tickwood-shared)
    list(APPEND self_contained tickwood-shared)
endif()
tickwood_pkg_config(tickwood "${PROJECT_DESCRIPTION}" "-L\${libdir} -ltickwood" "")
tickwood_pkg_config(tickwood-models "Tickwood's bundled models"
                    "-L\${libdir} -ltickwood-models -ltickwood" "")

set(load_layers "")
if(NOT TICKWOOD_CORE_ONLY)
    list(APPEND self_contained tickwood-full)
    tickwood_pkg_config(tickwood-full "All of Tickwood" "-L\${libdir} -ltickwood-full" "")
    tickwood_install_layer(store "Tickwood's history in Lance or Iceberg tables")
    tickwood_install_layer(model "Tickwood's model files, commands and import" models)
    tickwood_install_layer(service "Tickwood's worlds, roles and routes" store model models)

    install(TARGETS tickwood_program)
    add_dependencies(tickwood_installed tickwood_program)
    if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
        set(share ${CMAKE_INSTALL_DATADIR})
        tickwood_install_output(${CMAKE_INSTALL_MANDIR}/man1 tickwood.1 manual)
        tickwood_install_output(${share}/bash-completion/completions tickwood completion bash)
        tickwood_install_output(${share}/zsh/site-functions _tickwood completion zsh)
        tickwood_install_output(${share}/fish/vendor_completions.d tickwood.fish completion fish)
    endif()
endif()
tickwood_install(tickwood-targets ${self_contained})

configure_file(cmake/tickwood-config.cmake.in package/tickwood-config.cmake @ONLY)
write_basic_package_version_file(package/tickwood-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_destination})
install(FILES cmake/TickwoodPlugins.cmake DESTINATION ${package_destination})

if(PROJECT_IS_TOP_LEVEL AND NOT TICKWOOD_CORE_ONLY)
    include(${CMAKE_CURRENT_LIST_DIR}/Debian.cmake)
endif()
