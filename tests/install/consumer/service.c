#include <string.h>

#include <tickwood/service.h>

#include "consumer.h"

static tw_status post(tw_service *service, const char *target, const char *body, tw_reply *reply) {
    tw_request request = {.method = "POST", .target = target, .as_owner = true};
    request.body = body;
    request.body_size = strlen(body);
    return tw_service_call(service, &request, reply);
}

static tw_status use(tw_world *world, const char *plugin) {
    (void)world;
    (void)plugin;
    tw_service *service;
    tw_reply reply = {0};
    TW_TRY(tw_service_open("data", NULL, &service));
    TW_TRY(post(service, "/worlds", "{\"name\": \"a\", \"model\": \"drift\"}", &reply));
    TW_TRY(post(service, "/worlds/a/step", "{}", &reply));
    printf("the step was answered with %d\n", reply.status);
    tw_reply_free(&reply);
    return tw_service_close(&service);
}
