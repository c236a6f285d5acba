#include "cli/progress.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/platform.h"
#include "cli/terminal.h"

enum { QUIET_NANOSECONDS = 300000000, UPDATE_NANOSECONDS = 100000000, BAR_WIDTH = 24 };

void cli_progress_start(cli_progress *progress, const char *unit) {
    const char *terminal = getenv("TERM");
    bool can_draw = cli_is_terminal(stderr) && !(terminal && strcmp(terminal, "dumb") == 0);
    uint64_t now = twi_nanoseconds();
    *progress = (cli_progress){
        .unit = can_draw ? unit : NULL, .started = now, .next_update = now + QUIET_NANOSECONDS};
}

bool cli_progress_is_due(const cli_progress *progress) {
    return progress->unit && twi_nanoseconds() >= progress->next_update;
}

static void put_time(twi_writer *writer, double seconds) {
    long whole = seconds < 1e9 ? (long)seconds : 1000000000;
    twi_print(writer, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
}

void cli_progress_draw(cli_progress *progress, int64_t done, int64_t total) {
    uint64_t now = twi_nanoseconds();
    double seconds = (double)(now - progress->started) / 1e9;
    tw_bytes line = {0};
    twi_writer writer = {.bytes = &line};
    if (done > 0 && done <= total) {
        double share = (double)done / (double)total;
        twi_print(&writer, "[%-*.*s] %3d%%  %" PRId64 " of %" PRId64 " %s, ", BAR_WIDTH,
                  (int)(share * BAR_WIDTH), "########################", (int)(share * 100), done,
                  total, progress->unit);
        put_time(&writer, seconds / share - seconds);
        twi_print(&writer, " left");
    } else {
        twi_print(&writer, "Working for ");
        put_time(&writer, seconds);
        if (done > 0) {
            twi_print(&writer, ", %" PRId64 " %s", done, progress->unit);
        }
    }
    if (writer.status == TW_OK) {
        fprintf(stderr, "\r%.*s\033[K", cli_terminal_width(stderr) - 1, (const char *)line.data);
    }
    tw_bytes_free(&line);
    progress->is_drawn = true;
    progress->next_update = now + UPDATE_NANOSECONDS;
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->is_drawn) {
        fputs("\r\033[K", stderr);
    }
    progress->is_drawn = false;
}

void cli_progress_end(cli_progress *progress) {
    cli_progress_clear(progress);
    *progress = (cli_progress){0};
}
