#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "cli/signals.h"
#include "tickwood/json.h"

enum { POLL_MILLISECONDS = 100 };

static tw_status cannot(const char *verb, const char *name) {
    return tw_fail(errno == EINTR ? TW_STOPPED : TW_IO, "cannot %s %s: %s", verb, name,
                   strerror(errno));
}

const char *cli_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

tw_status cli_input_open(cli_input *input, const char *path) {
    *input = (cli_input){.name = cli_input_name(path)};
    input->descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (input->descriptor < 0) {
        return cannot("read", input->name);
    }
    struct stat about = {0};
    fstat(input->descriptor, &about);
    if (S_ISDIR(about.st_mode)) {
        cli_input_close(input);
        return tw_fail(TW_IO, "cannot read %s: it is a folder", input->name);
    }
    input->total = S_ISREG(about.st_mode) ? about.st_size : 0;
    return TW_OK;
}

tw_status cli_input_read(cli_input *input, void *buffer, size_t capacity, size_t *size) {
    /* A signal that came a moment ago, or went to another thread, would not end a plain read. */
    struct pollfd wanted = {.fd = input->descriptor, .events = POLLIN};
    while (poll(&wanted, 1, POLL_MILLISECONDS) == 0 && !cli_caught_signal()) {
    }
    if (cli_caught_signal()) {
        return tw_fail(TW_STOPPED, "stopped before the end of %s; nothing was added", input->name);
    }
    ssize_t got = read(input->descriptor, buffer, capacity);
    if (got < 0) {
        return cannot("read", input->name);
    }
    *size = (size_t)got;
    input->done += got;
    return TW_OK;
}

void cli_input_close(cli_input *input) {
    close(input->descriptor);
}

static tw_status read_rest(cli_input *input, size_t most, tw_bytes *bytes) {
    char piece[1 << 14];
    size_t size = 0;
    do {
        TW_TRY(cli_input_read(input, piece, sizeof piece, &size));
        if ((size_t)input->done > most) {
            return tw_fail(TW_LIMIT, "%s is past the limit of %zu MiB", input->name, most >> 20);
        }
        TW_TRY(tw_bytes_append(bytes, piece, size));
    } while (size > 0);
    return TW_OK;
}

tw_status cli_read_text(const char *path, const char *encoding, tw_bytes *text) {
    cli_input input;
    TW_TRY(cli_input_open(&input, path));
    tw_bytes bytes = {0};
    tw_status status = read_rest(&input, TW_MAX_JSON_SIZE, &bytes);
    if (status == TW_OK) {
        status = twi_at(tw_to_utf8(bytes.data, bytes.size, encoding, text), "%s", input.name);
    }
    tw_bytes_free(&bytes);
    cli_input_close(&input);
    return status;
}

static mode_t usual_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static tw_status open_draft(cli_output *output, mode_t mode) {
    twi_writer writer = {.bytes = &output->draft};
    twi_print(&writer, "%s.part-XXXXXX", output->path);
    TW_TRY(writer.status);
    int descriptor = mkstemp((char *)output->draft.data);
    if (descriptor < 0) {
        tw_status status = cannot("write", output->path);
        tw_bytes_free(&output->draft);
        return status;
    }
    fchmod(descriptor, mode);
    output->file = fdopen(descriptor, "wb");
    if (!output->file) {
        close(descriptor);
        return cli_output_close(output, twi_no_memory());
    }
    return TW_OK;
}

tw_status cli_output_open(cli_output *output, const char *path) {
    *output = (cli_output){.path = path};
    struct stat about;
    if (strcmp(path, "-") == 0) {
        *output = (cli_output){.path = "standard output", .file = stdout};
        return TW_OK;
    }
    if (lstat(path, &about) != 0) {
        return open_draft(output, usual_mode());
    }
    if (S_ISREG(about.st_mode)) {
        return open_draft(output, about.st_mode & 0777);
    }
    output->file = fopen(path, "wb");
    return output->file ? TW_OK : cannot("write", path);
}

tw_status cli_output_write(void *output, const void *data, size_t size) {
    cli_output *to = output;
    to->size += size;
    return fwrite(data, 1, size, to->file) == size ? TW_OK : cannot("write", to->path);
}

tw_status cli_output_close(cli_output *output, tw_status status) {
    if (output->file && output->file != stdout && fclose(output->file) != 0 && status == TW_OK) {
        status = cannot("write", output->path);
    }
    const char *draft = (const char *)output->draft.data;
    if (draft && status == TW_OK && rename(draft, output->path) != 0) {
        status = cannot("write", output->path);
    }
    if (draft && status != TW_OK) {
        unlink(draft);
    }
    tw_bytes_free(&output->draft);
    return status;
}

static int remove_path(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

void cli_remove_folder(const char *path) {
    nftw(path, remove_path, 8, FTW_DEPTH | FTW_PHYS);
}
