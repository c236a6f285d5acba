# Makes ui_files.c, from which the service answers under /ui/. It needs nothing but CMake.

# What a browser can use of web/, and the data that it offers for the models that start empty.
set(ui_patterns *.html *.js *.css *.svg)
list(TRANSFORM ui_patterns PREPEND ${PROJECT_SOURCE_DIR}/web/)
file(GLOB ui_files CONFIGURE_DEPENDS ${ui_patterns} ${PROJECT_SOURCE_DIR}/examples/data/*.csv)
list(FILTER ui_files EXCLUDE REGEX "\\.config\\.js$")
tickwood_embed(ui_files.c twi_ui_files NAME ${ui_files})
