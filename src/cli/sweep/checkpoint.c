#include "cli/sweep/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"

enum { ROWS_START = 2 * (16 + 1) }; /* after two words of 16 digits */

static tw_status cannot_use(const cli_checkpoint *checkpoint) {
    return tw_fail(TW_IO, "cannot use the checkpoint %s: %s", checkpoint->path, strerror(errno));
}

/* A kill may have cut the last line short, and a crash of the machine may have damaged any that
 * were not yet on the disk. Their episodes are simply played again. */
static tw_status read_episodes(cli_checkpoint *checkpoint, cli_take_finished *take, void *user) {
    char *line = NULL;
    size_t capacity = 0;
    tw_status status = TW_OK;
    bool ends_whole = true;
    for (ssize_t size;
         status == TW_OK && (size = getline(&line, &capacity, checkpoint->file)) > 0;) {
        ends_whole = line[size - 1] == '\n';
        line[size - 1] = '\0';
        if (size > ROWS_START &&
            strtoull(line + ROWS_START / 2, NULL, 16) == twi_hash_string(line + ROWS_START)) {
            checkpoint->episodes++;
            status = take(user, strtoull(line, NULL, 16), line + ROWS_START);
        }
    }
    free(line);
    TW_TRY(status);
    if (!feof(checkpoint->file) || (!ends_whole && fputc('\n', checkpoint->file) == EOF)) {
        return cannot_use(checkpoint);
    }
    return TW_OK;
}

static tw_status claim(cli_checkpoint *checkpoint, FILE *file, uint64_t sweep) {
    struct stat kind;
    if (fstat(fileno(file), &kind) != 0 || !S_ISREG(kind.st_mode)) {
        return tw_fail(TW_INVALID, "the checkpoint %s must be an ordinary file", checkpoint->path);
    }
    if (flock(fileno(file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return tw_fail(TW_BUSY, "another sweep is writing %s", checkpoint->path);
    }
    char header[48], found[sizeof header];
    size_t size =
        (size_t)snprintf(header, sizeof header, "tickwood sweep 1 %016" PRIx64 "\n", sweep);
    size_t found_size = fread(found, 1, size, file);
    if (memcmp(found, header, found_size) != 0) {
        return tw_fail(TW_MISMATCH,
                       "%s is not the checkpoint of a sweep with this model, steps, until, metrics "
                       "and every; remove it, or name another with --checkpoint",
                       checkpoint->path);
    }
    if (found_size < size && (fputs(header + found_size, file) == EOF || fflush(file) != 0)) {
        return cannot_use(checkpoint);
    }
    return TW_OK;
}

tw_status cli_checkpoint_open(cli_checkpoint *checkpoint, const char *path, uint64_t sweep,
                              cli_take_finished *take, void *user) {
    *checkpoint = (cli_checkpoint){.path = path};
    FILE *file = fopen(path, "a+");
    if (!file) {
        return cannot_use(checkpoint);
    }
    tw_status status = claim(checkpoint, file, sweep);
    if (status != TW_OK) {
        fclose(file);
        return status;
    }
    checkpoint->file = file;
    return read_episodes(checkpoint, take, user);
}

tw_status cli_checkpoint_add(cli_checkpoint *checkpoint, uint64_t key, const char *rows) {
    FILE *file = checkpoint->file;
    if (!file) {
        return TW_OK;
    }
    if (fprintf(file, "%016" PRIx64 " %016" PRIx64 " %s\n", key, twi_hash_string(rows), rows) < 0 ||
        fflush(file) != 0) {
        return cannot_use(checkpoint);
    }
    checkpoint->episodes++;
    return TW_OK;
}

void cli_checkpoint_close(cli_checkpoint *checkpoint, bool keep) {
    if (!checkpoint->file) {
        return;
    }
    if (!keep || (checkpoint->episodes == 0 && !ferror(checkpoint->file))) {
        unlink(checkpoint->path);
    }
    fclose(checkpoint->file);
    checkpoint->file = NULL;
}
