/* The real server, on a clock that a test sets: the file "clock" in the working folder holds the
 * milliseconds since 1970. It serves $TICKWOOD_DATA on a free loopback port. */
#include "http/server.h"

#include <signal.h>
#include <stdlib.h>

static int64_t read_clock(void *user) {
    (void)user;
    char text[32];
    FILE *file = fopen("clock", "r");
    if (!file || !fgets(text, sizeof text, file)) {
        abort();
    }
    (void)fclose(file);
    return strtoll(text, NULL, 10);
}

static tw_status serve(const char *folder) {
    tw_service *service;
    twi_server *server;
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &ending, NULL);
    TW_TRY(tw_service_open(folder, &(tw_service_options){.clock = read_clock}, &service));
    TW_TRY(twi_server_start(service, folder, &(twi_server_options){0}, &server));
    (void)fprintf(stderr, "%s\n", twi_server_url(server));
    sigwait(&ending, &(int){0});
    twi_server_stop(&server);
    return tw_service_close(&service);
}

int main(void) {
    const char *folder = getenv("TICKWOOD_DATA");
    if (!folder || serve(folder) != TW_OK) {
        (void)fprintf(stderr, "%s\n", folder ? tw_error() : "set TICKWOOD_DATA");
        return 1;
    }
    return 0;
}
