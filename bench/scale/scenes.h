/* The worlds, files and folders that the cases share. */
#ifndef BENCH_SCALE_SCENES_H
#define BENCH_SCALE_SCENES_H

#include "child.h"
#include "tickwood/service.h"
#include "tickwood/store.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, x), (double, y));

enum { FEW = 10, MANY_ARCHETYPES = 10000 };

tw_world *empty_world(void);

/* An empty one that takes commands. */
tw_world *world_with_host(void);

/* Entities that start at 0 and move by 1 a tick. Entity 1 is among them. */
tw_world *moving_world(size_t entities);

/* The same with FEW entities in each of so many archetypes. */
tw_world *varied_world(size_t archetypes);

/* A line of a file with the columns position__x and note. */
enum { CSV_LINE = 1024 };
void fill_csv_line(char line[CSV_LINE], bool is_header);

/* Ends the case unless entity 1 has moved so many times. */
void expect_moves(const tw_world *world, int64_t moves);

/* Both are on the case's own data folder. */
tw_store *open_store(void);
void open_service(void);
void close_service(void);

/* `ask` sends a request as the owner. */
tw_status send_request(const tw_request *request);
tw_status ask(const char *method, const char *target, const char *body);
const char *last_reply(void);

#endif
