/* The limits of the store and the service. */
#include <stdio.h>
#include <stdlib.h>

#include "cases.h"

TW_COMPONENT(Note, (tw_text, text));

static tw_text text_of_size(tw_world *world, size_t size) {
    char *letters = malloc(size);
    tw_text text;
    EXPECT(letters);
    MUST(tw_make_text_sized(world, memset(letters, 'a', size), size, &text));
    free(letters);
    return text;
}

static void expect_stored(tw_store *store, const tw_world *world) {
    tw_world *past;
    MUST(tw_store_read(store, "world", tw_tick(world) - 1, &past));
    EXPECT(tw_hash(past) == tw_hash(world));
    tw_destroy(&past);
}

static tw_store *start_recording(tw_world *world, tw_backend backend) {
    tw_store *store = open_store();
    MUST(tw_store_add(store, world, &(tw_stored_options){"world", .backend = backend}, NULL));
    MUST(tw_step(world));
    return store;
}

static tw_status fill_notes(tw_world *world, int64_t tick, void *size) {
    (void)tick;
    size_t bytes = *(size_t *)size, share = bytes / TW_CHUNK_ROWS;
    tw_text text = text_of_size(world, share);
    for (tw_entity entity = 1; entity <= TW_CHUNK_ROWS; entity++) {
        TW_TRY(tw_set(world, entity, TW_NEW(Note, text)));
    }
    return tw_set(world, 1, TW_NEW(Note, text_of_size(world, share + bytes % TW_CHUNK_ROWS)));
}

static void largest_block(size_t limit, tw_backend backend) {
    tw_world *world = moving_world(0);
    size_t bytes = limit;
    MUST(tw_spawn_copies(world, TW_CHUNK_ROWS + 1, NULL, (tw_value[]){TW_DEFAULT(Note)}, 1));
    MUST(tw_set(world, TW_CHUNK_ROWS + 1, TW_NEW(Note, text_of_size(world, 1 << 20))));
    tw_store *store = start_recording(world, backend);
    MUST(tw_set_inputs(world, fill_notes, &bytes));
    AT_THE_LIMIT {
        MUST(tw_step(world));
        MUST(tw_store_sync(store));
    }
    bytes++;
    ONE_PAST {
        REFUSED(tw_step(world), "1 GiB");
    }
    expect_stored(store, world);

    /* The store goes on, even when the rows that leave are together past the limit. */
    MUST(tw_set_inputs(world, NULL, NULL));
    for (tw_entity entity = 2; entity <= TW_CHUNK_ROWS + 1; entity++) {
        MUST(tw_despawn(world, entity));
    }
    MUST(tw_step(world));
    MUST(tw_store_flush(store));
    expect_stored(store, world);
}

void largest_lance_block(size_t limit) {
    largest_block(limit, TW_LANCE);
}

void largest_iceberg_block(size_t limit) {
    largest_block(limit, TW_ICEBERG);
}

static tw_status set_note(tw_world *world, int64_t tick, void *text) {
    (void)tick;
    return tw_set_resource(world, TW_NEW(Note, *(tw_text *)text));
}

void largest_record(size_t limit) {
    enum { REST_OF_THE_STATE = 1000 }; /* more than its types, processors and ids take */
    tw_world *world = moving_world(1);
    tw_store *store = start_recording(world, TW_LANCE);
    tw_text text = text_of_size(world, limit - REST_OF_THE_STATE);
    MUST(tw_set_inputs(world, set_note, &text));
    AT_THE_LIMIT {
        MUST(tw_step(world));
        MUST(tw_store_sync(store));
    }
    text = text_of_size(world, limit);
    ONE_PAST {
        REFUSED(tw_step(world), "900 MiB");
    }
    MUST(tw_store_flush(store));
    expect_stored(store, world);
}

static void expect_reply(const char *target, const char *member, size_t number) {
    char words[64];
    snprintf(words, sizeof words, "\"%s\":%zu", member, number);
    MUST(ask("GET", target, ""));
    const char *found = strstr(last_reply(), words);
    EXPECT(found && strchr(",}", found[strlen(words)]));
}

static void serve_world(size_t entities) {
    char body[96];
    open_service();
    snprintf(body, sizeof body, "{\"name\": \"w\", \"model\": \"drift\", \"params\": {\"n\": %zu}}",
             entities);
    MUST(ask("POST", "/worlds", body));
}

void most_waiting_commands(size_t limit) {
    enum { BATCH = 1000 };
    const char *spawn =
        "{\"type\": \"spawn\", \"payload\": {\"components\": [{\"Position\": {}}]}}";
    const char *head = "{\"commands\": [";
    tw_bytes batch = {0};
    for (size_t i = 0; i < BATCH; i++) {
        MUST(tw_bytes_append(&batch, i ? "," : head, i ? 1 : strlen(head)));
        MUST(tw_bytes_append(&batch, spawn, strlen(spawn)));
    }
    MUST(tw_bytes_append(&batch, "]}", sizeof "]}"));
    serve_world(0);
    AT_THE_LIMIT {
        for (size_t i = 0; i < limit / BATCH; i++) {
            MUST(ask("POST", "/worlds/w/commands/batch", (const char *)batch.data));
        }
    }
    ONE_PAST {
        REFUSED(ask("POST", "/worlds/w/commands", spawn), "100000");
    }
    MUST(ask("POST", "/worlds/w/step", ""));
    expect_reply("/worlds/w", "entity_count", limit);
}

static const char *confined_token(void) {
    static char token[TW_TOKEN_SIZE];
    MUST(ask("POST", "/tokens",
             "{\"name\": \"t\", \"roles\": [\"viewer\", \"maintainer\"], \"world\": \"w\"}"));
    const char *member = strstr(last_reply(), "\"token\":");
    EXPECT(member && sscanf(member, "\"token\":\"%47[^\"]", token) == 1);
    return token;
}

void largest_confined_import(size_t limit) {
    char *file = malloc(limit + 1);
    EXPECT(file);
    for (size_t done = 0; done < limit; done += CSV_LINE) {
        fill_csv_line(file + done, done == 0);
    }
    file[limit] = '\n';
    serve_world(0);
    const char *token = confined_token();
    tw_request request = {"POST", "/worlds/w/import?ignore=note", token, .body = file, limit};
    AT_THE_LIMIT {
        MUST(send_request(&request));
    }
    request.body_size++;
    ONE_PAST {
        REFUSED(send_request(&request), "268435456");
    }
    expect_reply("/worlds/w", "entity_count", limit / CSV_LINE - 1);
    free(file);
}

/* The ids and 31 columns take 256 bytes an entity, and the header less than 16 entities would. */
void largest_confined_reply(size_t limit) {
    enum { COLUMNS = 31, ROW_BYTES = 8 * (1 + COLUMNS), HEADER_ROWS = 16 };
    const char *route = "/worlds/w/columns?columns=position.x", *more = ",position.x";
    tw_bytes target = {0};
    MUST(tw_bytes_append(&target, route, strlen(route)));
    for (size_t i = 1; i < COLUMNS; i++) {
        MUST(tw_bytes_append(&target, more, strlen(more) + (i == COLUMNS - 1)));
    }
    serve_world(limit / ROW_BYTES - HEADER_ROWS);
    tw_request request = {"GET", (const char *)target.data, .token = confined_token()};
    AT_THE_LIMIT {
        MUST(send_request(&request));
    }
    for (size_t i = 0; i < HEADER_ROWS; i++) {
        MUST(ask("POST", "/worlds/w/import", "position__x\n1"));
    }
    ONE_PAST {
        REFUSED(send_request(&request), "268435456");
    }
}
