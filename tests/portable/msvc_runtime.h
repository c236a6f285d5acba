/* Included before each file that clang compiles in MSVC mode. Microsoft's C library cannot be
 * installed here, so MinGW-w64's stands in. Its headers expect gcc; after them, the code sees what
 * it would see under clang-cl: _MSC_VER, and neither __GNUC__ nor __MINGW32__. */
#pragma clang system_header

#define __USE_MINGW_ANSI_STDIO 1
#define __CRT__NO_INLINE
#define __declspec(word) __attribute__((word))
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <process.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* xxHash includes clang's intrin.h, which declares _setjmp as Microsoft does. */
#define _INC_SETJMP
typedef long long jmp_buf[32];

#undef __declspec
#undef __GNUC__
#undef __MINGW32__
#undef __MINGW64__
