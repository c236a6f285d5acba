tickwood_tests(core tickwood)

# These run the compilers themselves, so one configuration is enough.
if(NOT TICKWOOD_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    foreach(check headers misuse vectorises)
        add_test(NAME core_compile_${check}
                 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile/${check} ${CMAKE_C_COMPILER}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(core_compile_${check} PROPERTIES LABELS core)
    endforeach()
    foreach(compiler gcc clang)
        find_program(${compiler}_program ${compiler})
        if(${compiler}_program)
            add_test(NAME core_compile_mistakes_${compiler}
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile/mistakes ${${compiler}_program}
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
            set_tests_properties(core_compile_mistakes_${compiler} PROPERTIES LABELS core)
        endif()
    endforeach()
endif()

if(NOT TICKWOOD_SANITIZE AND NOT TICKWOOD_CORE_ONLY AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_test(NAME core_compile_internal_headers
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile/internal_headers ${CMAKE_C_COMPILER}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(core_compile_internal_headers PROPERTIES LABELS core)
endif()
