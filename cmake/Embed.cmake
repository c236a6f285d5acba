# Writes OUTPUT, a C file that holds FILES as src/service/routes/ui.h declares. Run with cmake -P.

set(arrays "")
set(rows "")
foreach(path ${FILES})
    get_filename_component(name ${path} NAME)
    string(MAKE_C_IDENTIFIER "file_${name}" array)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${name}\", ${array}, sizeof ${array} - 1},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"service/routes/ui.h\"\n\n${arrays}\n"
                     "const twi_ui_file twi_ui_files[] = {\n${rows}    {0}};\n")
