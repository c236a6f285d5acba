# Makes ui_files.c, from which the service answers under /ui/. It needs nothing but CMake.

# What a browser can use of web/, and the data that it offers for the models that start empty.
set(ui_patterns *.html *.js *.css *.svg)
list(TRANSFORM ui_patterns PREPEND ${PROJECT_SOURCE_DIR}/web/)
file(GLOB ui_files CONFIGURE_DEPENDS ${ui_patterns} ${PROJECT_SOURCE_DIR}/examples/data/*.csv)
list(FILTER ui_files EXCLUDE REGEX "\\.config\\.js$")
add_custom_command(OUTPUT ui_files.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${ui_files}" -DOUTPUT=ui_files.c
            -P ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
    DEPENDS ${ui_files} ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
    VERBATIM)
