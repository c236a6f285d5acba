# What Microsoft's C library would supply to objects compiled in MSVC mode, in terms of MinGW's.
        .text
        .globl __chkstk
__chkstk:
        jmp ___chkstk_ms

        .data
        .globl _fltused
_fltused:
        .long 0
