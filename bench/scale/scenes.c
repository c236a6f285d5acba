#include "scenes.h"

#include "tickwood/model.h"

tw_world *empty_world(void) {
    tw_world *world;
    MUST(tw_create(NULL, &world));
    return world;
}

tw_world *world_with_host(void) {
    tw_library *library;
    tw_world *world = empty_world();
    MUST(tw_library_create(&library));
    MUST(tw_start_model(world, library, NULL, NULL));
    return world;
}

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].x;
        p[i].y += v[i].y;
    }
}

tw_world *moving_world(size_t entities) {
    tw_world *world = empty_world();
    MUST(tw_add_processor(world, move, 0));
    for (size_t i = 0; i < entities; i++) {
        MUST(tw_spawn(world, NULL, TW_NEW(Position, .y = (double)i), TW_NEW(Velocity, .x = 1)));
    }
    return world;
}

tw_world *varied_world(size_t archetypes) {
    tw_world *world = moving_world(0);
    const tw_type *tags[16];
    for (size_t bit = 0; bit < LENGTH(tags); bit++) {
        char name[] = {'T', (char)('a' + bit), '\0'};
        MUST(tw_define(world, &(tw_type){.name = name}, &tags[bit]));
    }
    for (size_t bits = 0; bits < archetypes; bits++) {
        tw_value values[2 + LENGTH(tags)] = {TW_DEFAULT(Position), TW_NEW(Velocity, .x = 1)};
        size_t count = 2;
        for (size_t bit = 0; bit < LENGTH(tags); bit++) {
            if (bits >> bit & 1) {
                values[count++] = (tw_value){.type = tags[bit]};
            }
        }
        MUST(tw_spawn_copies(world, FEW, NULL, values, count));
    }
    return world;
}

void expect_moves(const tw_world *world, int64_t moves) {
    const Position *position = tw_get(world, 1, Position);
    EXPECT(position && position->x == (double)moves);
}

void fill_csv_line(char line[CSV_LINE], bool is_header) {
    const char *start = is_header ? "position__x,note" : "1.5,";
    memset(line, is_header ? ' ' : 'n', CSV_LINE - 1);
    line[CSV_LINE - 1] = '\n';
    for (size_t i = 0; start[i]; i++) {
        line[i] = start[i];
    }
}

tw_store *open_store(void) {
    tw_store *store;
    MUST(tw_store_open("data", NULL, &store));
    return store;
}

static tw_service *service;
static tw_reply reply;

void open_service(void) {
    MUST(tw_service_open("data", NULL, &service));
}

void close_service(void) {
    MUST(tw_service_close(&service));
}

tw_status send_request(const tw_request *request) {
    return tw_service_call(service, request, &reply);
}

tw_status ask(const char *method, const char *target, const char *body) {
    return send_request(
        &(tw_request){method, target, .as_owner = true, .body = body, strlen(body)});
}

const char *last_reply(void) {
    return (const char *)reply.body.data;
}
