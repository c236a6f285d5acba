/* A client of a service in the same process, for one thread. Only the main thread may assert, so a
 * client keeps its first surprise for that. */
#ifndef TESTS_SERVICE_CLIENT_H
#define TESTS_SERVICE_CLIENT_H

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"
#include "tickwood/native.h"
#include "tickwood/service.h"

typedef struct client {
    tw_service *service;
    unsigned number;
    tw_rng rng;
    tw_reply reply;
    json_t *json; /* of the last reply */
    size_t successes;
    char surprise[600];
} client;

void surprise(client *self, const char *what);

/* Whether it succeeded. `tolerated` has the codes with which it may fail. */
TW_PRINTF(5, 6)
bool ask(client *self, const char *tolerated, const char *method, const char *body,
         const char *format, ...);

#define assert_answers(self, ...)                                                                  \
    do {                                                                                           \
        ask(self, "", __VA_ARGS__);                                                                \
        assert_string_equal((self)->surprise, "");                                                 \
    } while (0)

/* Members of the last reply. */
json_int_t number_of(const client *self, const char *key);
const char *text_of(const client *self, const char *key);

void close_client(client *self);

/* Closes the last client and its service, and removes the folder. */
void close_service(client *self, const char *folder);

#endif
