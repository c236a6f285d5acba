/* The cases that need no disk. */
#include <stdio.h>
#include <stdlib.h>

#include "cases.h"

static void fork_and_drop(const tw_world *world, bool writes) {
    tw_world *fork;
    MUST(tw_fork(world, NULL, &fork));
    if (writes) {
        MUST(tw_set(fork, 1, TW_NEW(Position, .x = -1)));
    }
    tw_destroy(&fork);
}

/* The first write to a fork copies a pointer for each archetype, and for each block of a column.
 * Each round takes the next of the worlds, which are all alike. */
static void measure_worlds(tw_world *const *worlds, size_t count) {
    size_t turn = 0;
    REPEATED("query", TEN_TIMES) {
        tw_world *world = worlds[turn++ % count];
        double speed = 0;
        TW_EACH(world, entity, (read, Velocity, v)) {
            speed += v->x;
        }
        EXPECT(speed == (double)tw_entity_count(world));
    }
    REPEATED("tick and hash", TEN_TIMES) {
        tw_world *world = worlds[turn++ % count];
        uint64_t before = tw_hash(world);
        MUST(tw_step(world));
        EXPECT(tw_hash(world) != before);
    }
    REPEATED("fork and drop", SAME_WORK) {
        fork_and_drop(worlds[turn++ % count], false);
    }
    REPEATED("fork, write once and drop", TEN_TIMES) {
        fork_and_drop(worlds[turn++ % count], true);
    }
    REPEATED("save and load", TEN_TIMES) {
        tw_world *world = worlds[turn++ % count], *loaded = moving_world(0);
        tw_bytes saved = {0};
        MUST(tw_save(world, &saved));
        MUST(tw_load(loaded, saved.data, saved.size));
        expect_moves(loaded, tw_tick(world));
        tw_bytes_free(&saved);
        tw_destroy(&loaded);
    }
}

void many_entities(size_t count) {
    tw_world *world = NULL;
    ONCE("spawn one by one", TEN_TIMES) {
        world = moving_world(count);
    }
    measure_worlds(&world, 1);
}

/* One small world would stay in the processor's cache, so ten of them take turns. */
void many_archetypes(size_t count) {
    tw_world *worlds[TEN_TIMES] = {0};
    ONCE("create, 10 entities each", TEN_TIMES) {
        worlds[0] = varied_world(count);
    }
    size_t world_count = count < MANY_ARCHETYPES ? LENGTH(worlds) : 1;
    for (size_t i = 1; i < world_count; i++) {
        worlds[i] = varied_world(count);
    }
    measure_worlds(worlds, world_count);
}

void many_ticks(size_t count) {
    tw_world *world = moving_world(FEW), *past;
    MUST(tw_set_history(world, 60));
    ONCE("run 10 entities, keeping 60 ticks", TEN_TIMES) {
        MUST(tw_run(world, (int64_t)count));
    }
    world = moving_world(FEW);
    MUST(tw_set_history(world, (uint32_t)count));
    ONCE("run, keeping every tick", TEN_TIMES) {
        MUST(tw_run(world, (int64_t)count));
    }
    REPEATED("read an old tick", SAME_WORK) {
        MUST(tw_past(world, 99, &past));
        expect_moves(past, 100);
        tw_destroy(&past);
    }
    ONCE("rewind to it, freeing the rest", TEN_TIMES) {
        MUST(tw_rewind(world, 99, NULL, NULL));
    }
    expect_moves(world, 100);
}

void deep_forks(size_t depth) {
    tw_world *world = moving_world(1000), *past;
    MUST(tw_set_history(world, 8));
    ONCE("fork and tick 1,000 entities, keeping each", TEN_TIMES) {
        for (size_t i = 0; i < depth; i++) {
            MUST(tw_fork(world, &(tw_fork_options){.history = 8}, &world));
            MUST(tw_step(world));
        }
    }
    expect_moves(world, (int64_t)depth);
    REPEATED("fork the deepest, write once and drop", SAME_WORK) {
        fork_and_drop(world, true);
    }
    REPEATED("read an ancestor's tick", SAME_WORK) {
        MUST(tw_past(world, (int64_t)depth - 5, &past));
        expect_moves(past, (int64_t)depth - 4);
        tw_destroy(&past);
    }
}

typedef struct feed {
    const char *type;
    const char *more_fields;
    size_t next;
} feed;

enum { COMMANDS_A_TICK = 1000 };

static tw_status apply_commands(tw_world *world, int64_t tick, void *user) {
    (void)tick;
    feed *self = user;
    for (size_t i = 0; i < COMMANDS_A_TICK; i++) {
        char payload[128];
        snprintf(payload, sizeof payload, "{\"trajectory_id\": \"run-%zu\", %s}", self->next++,
                 self->more_fields);
        TW_TRY(tw_apply_command(world, &(tw_command){self->type, payload}, NULL));
    }
    return TW_OK;
}

static void run_commands(tw_world *world, feed commands, size_t count) {
    MUST(tw_set_inputs(world, apply_commands, &commands));
    MUST(tw_run(world, (int64_t)(count / COMMANDS_A_TICK)));
}

void many_trajectories(size_t count) {
    tw_world *world = world_with_host();
    ONCE("ingest, 1,000 a tick", TEN_TIMES) {
        run_commands(world, (feed){"ingest_trajectory", "\"source\": \"bench\"", 0}, count);
    }
    ONCE("label each", TEN_TIMES) {
        run_commands(world, (feed){"label_trajectory", "\"technique\": \"review\"", 0}, count);
    }
    EXPECT(tw_entity_count(world) == 2 * count);
}

/* The worst case: no two ids are near each other. */
void scattered_ids(size_t count) {
    tw_world *world;
    MUST(tw_create(&(tw_world_options){.domain_bits = 1}, &world));
    ONCE("adopt", TEN_TIMES) {
        for (tw_entity i = 0; i < count; i++) {
            MUST(tw_adopt(world, (1 << 30) + 1 + i * 2048, NULL, 0));
        }
    }
    EXPECT(tw_entity_count(world) == count);
}
