/* The files of web/, which cmake/Embed.cmake turns into C. */
#ifndef TWI_SERVICE_ROUTES_UI_H
#define TWI_SERVICE_ROUTES_UI_H

#include <stddef.h>

typedef struct twi_ui_file {
    const char *name; /* NULL in the last */
    const unsigned char *bytes;
    size_t size;
} twi_ui_file;

extern const twi_ui_file twi_ui_files[];

#endif
