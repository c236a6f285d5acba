/* Files that cmake/Embed.cmake has turned into C. */
#ifndef TWI_BASE_EMBEDDED_H
#define TWI_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct twi_embedded {
    const char *name;           /* NULL in the last of a list */
    const unsigned char *bytes; /* with a terminator after them */
    size_t size;
} twi_embedded;

#endif
