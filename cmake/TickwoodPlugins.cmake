# Installed with the CMake package, for users' programs too.

# Plug-ins call the core in the program that loads them, so it must hold and export all of it. This
# is for a program that links the static libraries; one that links tickwood::full needs nothing.
function(tickwood_host_plugins program)
    set(core $<TARGET_FILE:tickwood::tickwood>)
    set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
    if(APPLE)
        target_link_options(${program} PRIVATE "LINKER:-force_load,${core}")
    else()
        target_link_options(${program} PRIVATE "LINKER:--whole-archive,${core},--no-whole-archive")
    endif()
endfunction()
