tickwood_tests(ecs tickwood)

# This one starts itself again, so it must know what runs it.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
target_compile_definitions(ecs_process PRIVATE EMULATOR="${emulator}")
