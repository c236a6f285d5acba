# Writes OUTPUT, a C file that holds FILES in the list named LIST, as src/base/embedded.h declares.
# Each is named by the PART of its path that get_filename_component gives. Run with cmake -P.

set(arrays "")
set(rows "")
foreach(path ${FILES})
    get_filename_component(name ${path} ${PART})
    string(MAKE_C_IDENTIFIER "file_${name}" array)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${name}\", ${array}, sizeof ${array} - 1},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.h\"\n\n${arrays}\n"
                     "const twi_embedded ${LIST}[] = {\n${rows}    {0}};\n")
