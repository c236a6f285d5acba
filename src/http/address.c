#include "http/address.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char name[] = "server.json", draft[] = "server.json.new";

tw_status twi_announce_address(tw_service *service, int folder, const char *url, int *file) {
    char token[TW_TOKEN_SIZE];
    tw_service_owner_token(service, token);
    (void)unlinkat(folder, draft, 0);
    *file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (*file < 0 || flock(*file, LOCK_EX) != 0 ||
        dprintf(*file, "{\"url\": \"%s\", \"token\": \"%s\", \"pid\": %ld}\n", url, token,
                (long)getpid()) < 0 ||
        renameat(folder, draft, folder, name) != 0) {
        tw_fail(TW_IO, "cannot write %s in the data folder: %s", name, strerror(errno));
        if (*file >= 0) {
            close(*file);
        }
        return TW_IO;
    }
    return TW_OK;
}

void twi_withdraw_address(int folder, int file) {
    (void)unlinkat(folder, name, 0);
    close(file);
}

static bool copy_member(const json_t *object, const char *key, char *text, size_t size) {
    const char *value = json_string_value(json_object_get(object, key));
    return value && (size_t)snprintf(text, size, "%s", value) < size;
}

bool twi_find_address(const char *folder, char url[TWI_URL_SIZE], char token[TW_TOKEN_SIZE]) {
    char path[PATH_MAX + sizeof name];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    bool is_held = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    json_t *address = is_held ? json_loadfd(file, 0, NULL) : NULL;
    bool found = copy_member(address, "url", url, TWI_URL_SIZE) &&
                 copy_member(address, "token", token, TW_TOKEN_SIZE);
    json_decref(address);
    close(file);
    return found;
}
