/* The files that a command line names. The path "-" is standard input or output. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdio.h>

#include "base/memory.h"

typedef struct cli_input {
    const char *name;
    int descriptor;
    int64_t done, total; /* bytes; the total of a pipe is 0 */
} cli_input;

/* What to call the file in a message. */
const char *cli_input_name(const char *path);

tw_status cli_input_open(cli_input *input, const char *path);

/* `size` is 0 only at the end. */
tw_status cli_input_read(cli_input *input, void *buffer, size_t capacity, size_t *size);
void cli_input_close(cli_input *input);

/* Appends a whole JSON file as UTF-8. `encoding` is NULL if the user named none. */
tw_status cli_read_text(const char *path, const char *encoding, tw_bytes *text);

/* A file that takes its name only once it is whole, so a failure leaves what was there. */
typedef struct cli_output {
    const char *path;
    tw_bytes draft; /* its path until then; empty for a pipe or a device */
    FILE *file;
    uint64_t size;
} cli_output;

tw_status cli_output_open(cli_output *output, const char *path);
tw_status cli_output_write(void *output, const void *data, size_t size);

/* Keeps the file if `status` is TW_OK, and returns the first failure. */
tw_status cli_output_close(cli_output *output, tw_status status);

/* Removes a folder and all that is in it. */
void cli_remove_folder(const char *path);

#endif
