#include "fake_bucket.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char endpoint[64];
static pid_t server;
static int lifeline; /* its standard input */

void point_at_the_bucket(void) {
    static const char *const others[] = {"AWS_SESSION_TOKEN", "AWS_DEFAULT_REGION",
                                         "AWS_ENDPOINT_URL", "AWS_CA_BUNDLE"};
    for (size_t i = 0; i < TWI_LENGTH(others); i++) {
        unsetenv(others[i]);
    }
    setenv("AWS_ENDPOINT_URL_S3", endpoint, 1);
    setenv("AWS_REGION", "xx-test-1", 1);
    setenv("AWS_ACCESS_KEY_ID", "id", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
}

int start_bucket(void **state) {
    (void)state;
    int input[2], output[2];
    if (pipe(input) != 0 || pipe(output) != 0 || (server = fork()) < 0) {
        return -1;
    }
    if (server == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        close(input[1]);
        execlp("python3", "python3", "tests/python/fake_s3.py", (char *)NULL);
        _exit(1);
    }
    close(input[0]);
    close(output[1]);
    lifeline = input[1];
    FILE *printed = fdopen(output[0], "r");
    bool has_started = printed && fgets(endpoint, sizeof endpoint, printed) &&
                       strstr(endpoint, "http://127.0.0.1:") == endpoint;
    if (printed) {
        fclose(printed);
    }
    if (!has_started) {
        return -1;
    }
    point_at_the_bucket();
    return 0;
}

int stop_bucket(void **state) {
    (void)state;
    close(lifeline);
    return waitpid(server, NULL, 0) == server ? 0 : -1;
}

twi_s3_location new_place(void) {
    static int count;
    twi_s3_location place;
    snprintf(place.url, sizeof place.url, "s3://runs/%d", count++);
    return place;
}
