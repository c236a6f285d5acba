#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for nftw */

#include "service/client.h"

#include <ftw.h>

void surprise(client *self, const char *what) {
    if (!self->surprise[0]) {
        (void)snprintf(self->surprise, sizeof self->surprise, "%.200s: %d %.300s", what,
                       self->reply.status, (const char *)self->reply.body.data);
    }
}

bool ask(client *self, const char *tolerated, const char *method, const char *body,
         const char *format, ...) {
    char target[200];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(target, sizeof target, format, arguments);
    va_end(arguments);
    tw_request request = {.method = method,
                          .target = target,
                          .as_owner = true,
                          .body = body,
                          .body_size = body ? strlen(body) : 0};
    tw_status status = tw_service_call(self->service, &request, &self->reply);
    json_decref(self->json);
    self->json = json_loadb((const char *)self->reply.body.data, self->reply.body.size, 0, NULL);
    if (status != TW_OK && !strstr(tolerated, tw_status_name(status))) {
        surprise(self, target);
    }
    self->successes += status == TW_OK;
    return status == TW_OK;
}

json_int_t number_of(const client *self, const char *key) {
    return json_integer_value(json_object_get(self->json, key));
}

const char *text_of(const client *self, const char *key) {
    const char *text = json_string_value(json_object_get(self->json, key));
    return text ? text : "";
}

void close_client(client *self) {
    json_decref(self->json);
    tw_reply_free(&self->reply);
}

static int remove_file(const char *path, const struct stat *info TW_I_UNUSED, int kind TW_I_UNUSED,
                       struct FTW *walk TW_I_UNUSED) {
    return remove(path);
}

void close_service(client *self, const char *folder) {
    close_client(self);
    assert_ok(tw_service_close(&self->service));
    assert_int_equal(nftw(folder, remove_file, 16, FTW_DEPTH | FTW_PHYS), 0);
}
