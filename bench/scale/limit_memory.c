/* The limits that need no disk. */
#include <stdio.h>
#include <stdlib.h>

#include "cases.h"
#include "tickwood/import.h"
#include "tickwood/rollout.h"

TW_COMPONENT(Count, (uint8_t, value));
TW_TAG(Stray);

/* There is room for one row, so each of these makes a change before it meets the limit. */
static void refuse_two_rows(tw_world *world) {
    tw_buffer *buffer;
    MUST(tw_buffer_create(NULL, &buffer));
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Count));
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Count));
    REFUSED(tw_play(world, buffer), "67108864");
    REFUSED(tw_spawn_copies(world, 2, NULL, (tw_value[]){TW_DEFAULT(Count)}, 1), "67108864");
    REFUSED(tw_remove_all_key(world, NULL, TW_KEY(Stray)), "67108864");
    TW_EACH(world, entity, (with, Stray)) {
        MUST(tw_remove(world, entity, Stray));
    }
    REFUSED(tw_loop_status(), "67108864");
}

void most_rows(size_t limit) {
    tw_world *world = empty_world();
    uint64_t hash = 0;
    AT_THE_LIMIT {
        tw_value values[] = {TW_NEW(Count, 1), TW_DEFAULT(Stray)};
        size_t sum = 0;
        MUST(tw_spawn_copies(world, limit, NULL, values, 1));
        TW_EACH(world, entity, (read, Count, count)) {
            sum += count->value;
        }
        EXPECT(sum == limit);
        MUST(tw_spawn_copies(world, 2, NULL, values, 2));
        hash = tw_hash(world);
    }
    ONE_PAST {
        REFUSED(tw_spawn(world, NULL, TW_DEFAULT(Count)), "67108864");
        REFUSED(tw_remove(world, limit + 1, Stray), "67108864");
        EXPECT(tw_hash(world) == hash);
        MUST(tw_despawn(world, 1));
        hash = tw_hash(world);
        refuse_two_rows(world);
    }
    EXPECT(tw_hash(world) == hash);
}

void most_archetypes(size_t limit) {
    tw_world *world = NULL, *loaded = moving_world(0);
    tw_bytes saved = {0};
    AT_THE_LIMIT {
        world = varied_world(limit);
        MUST(tw_step(world));
        MUST(tw_save(world, &saved));
        MUST(tw_load(loaded, saved.data, saved.size));
    }
    ONE_PAST {
        REFUSED(tw_spawn(world, NULL, TW_DEFAULT(Stray)), "65534");
        REFUSED(tw_add_all_values(world, NULL, (tw_value[]){TW_DEFAULT(Stray)}, 1), "65534");
    }
    expect_moves(world, 1);
    EXPECT(tw_hash(world) == tw_hash(loaded));
}

void most_history(size_t limit) {
    tw_world *world = moving_world(1), *oldest;
    AT_THE_LIMIT {
        MUST(tw_set_history(world, (uint32_t)limit));
        MUST(tw_run(world, (int64_t)limit));
    }
    ONE_PAST {
        REFUSED(tw_set_history(world, (uint32_t)limit + 1), "1048576");
    }
    MUST(tw_past(world, 0, &oldest));
    expect_moves(oldest, 1);
}

void longest_list(size_t limit) {
    tw_world *world = empty_world();
    uint8_t *bytes = calloc(limit + 1, 1);
    tw_list list = {0};
    size_t count;
    EXPECT(bytes);
    AT_THE_LIMIT {
        MUST(tw_make_list(world, TW_U8, bytes, limit, &list));
    }
    EXPECT(tw_list_items(&list, TW_U8, &count) && count == limit);
    ONE_PAST {
        REFUSED(tw_make_list(world, TW_U8, bytes, limit + 1, &list), "2 GiB");
    }
    free(bytes);
}

/* A type's defaults count, so one of the largest size takes a little over 16 MiB. */
static tw_status define_large_type(tw_world *world) {
    char name[32];
    snprintf(name, sizeof name, "Large%zu", tw_type_count(world));
    tw_field field = {"bytes", TW_U8, TW_ARRAY, TW_MAX_TYPE_SIZE, .initial = &(uint8_t){1}};
    return tw_define(world, &(tw_type){name, &field, .field_count = 1}, NULL);
}

void most_type_bytes(size_t limit) {
    tw_world *world = empty_world();
    size_t count = limit / TW_MAX_TYPE_SIZE - 1;
    AT_THE_LIMIT {
        for (size_t i = 0; i < count; i++) {
            MUST(define_large_type(world));
        }
    }
    ONE_PAST {
        REFUSED(define_large_type(world), "256 MiB");
    }
    EXPECT(tw_type_count(world) == count);
}

void most_cells(size_t limit) {
    tw_grid_options row = {.width = (int32_t)limit, .height = 1};
    tw_grid *grid;
    AT_THE_LIMIT {
        MUST(tw_grid_create(NULL, &row, &grid));
        MUST(tw_grid_put(grid, 0, row.width - 1, 0, 0));
        EXPECT(tw_grid_count(grid, row.width - 2, 0, 1, TW_ANY_SPECIES) == 1);
    }
    row.width++;
    ONE_PAST {
        REFUSED(tw_grid_create(NULL, &row, &grid), "67108864");
    }
}

void most_agents(size_t limit) {
    tw_grid *grid;
    MUST(tw_grid_create(NULL, &(tw_grid_options){.width = 1, .height = 1}, &grid));
    AT_THE_LIMIT {
        MUST(tw_grid_put(grid, (uint32_t)limit - 1, 0, 0, 0));
    }
    ONE_PAST {
        REFUSED(tw_grid_put(grid, (uint32_t)limit, 0, 0, 0), "268435456");
    }
    EXPECT(tw_grid_count(grid, 0, 0, 0, TW_ANY_SPECIES) == 1);
}

static tw_status clean_lists(size_t count) {
    tw_bytes text = {0}, cleaned = {0};
    for (size_t i = 1; i < count; i++) {
        MUST(tw_bytes_append(&text, i == 1 ? "[[]" : ",[]", 3));
    }
    MUST(tw_bytes_append(&text, "]", 1));
    return tw_clean_json(text.data, text.size, &cleaned);
}

void most_json_containers(size_t limit) {
    AT_THE_LIMIT {
        MUST(clean_lists(limit));
    }
    ONE_PAST {
        REFUSED(clean_lists(limit + 1), "1000000");
    }
}

/* Feeds a header and then rows, all of one width. */
static tw_import *feed_file(const tw_world *world, size_t size) {
    tw_import_options options = {.ignore = (const char *[]){"note"}, .ignore_count = 1};
    char line[CSV_LINE];
    tw_import *import;
    MUST(tw_import_create(world, &options, &import));
    for (size_t done = 0; done < size; done += sizeof line) {
        fill_csv_line(line, done == 0);
        MUST(tw_import_feed(import, line, sizeof line));
    }
    return import;
}

void largest_import(size_t limit) {
    tw_world *world = world_with_host();
    MUST(tw_define(world, TW_TYPE(Position), NULL));
    AT_THE_LIMIT {
        tw_import *import = feed_file(world, limit);
        MUST(tw_import_finish(import));
        MUST(tw_import_apply(import, world));
    }
    tw_import *longer = feed_file(world, limit);
    ONE_PAST {
        REFUSED(tw_import_feed(longer, "1", 1), "4294967296");
        EXPECT(tw_import_finish(longer) != TW_OK && tw_import_apply(longer, world) != TW_OK);
    }
    EXPECT(tw_entity_count(world) == limit / CSV_LINE - 1);
}

void most_episodes(size_t limit) {
    tw_world *world = world_with_host();
    uint64_t *seeds = calloc(limit + 1, sizeof *seeds);
    tw_rollout_options options = {.seeds = seeds, .seed_count = limit, .steps = 1};
    tw_rollout *rollout = NULL;
    EXPECT(seeds);
    AT_THE_LIMIT {
        MUST(tw_rollout_run(world, &options, &rollout));
    }
    EXPECT(tw_rollout_episode(rollout, limit - 1)->steps == 1);
    options.seed_count++;
    ONE_PAST {
        REFUSED(tw_rollout_run(world, &options, &rollout), "1000000");
    }
    free(seeds);
}

void most_rollout_values(size_t limit) {
    enum { METRICS = 248, COLUMNS = METRICS + 2 }; /* with the seed and the tick */
    tw_world *world = world_with_host();
    const char *expressions[METRICS];
    char texts[METRICS][8];
    for (unsigned i = 0; i < METRICS; i++) {
        snprintf(texts[i], sizeof *texts, "%u", i);
        expressions[i] = texts[i];
    }
    tw_metrics *metrics;
    MUST(tw_metrics_create(world, expressions, METRICS, &metrics));
    tw_rollout_options options = {&(uint64_t){1}, 1, (int64_t)limit / COLUMNS, .metrics = metrics};
    tw_rollout *rollout = NULL;
    AT_THE_LIMIT {
        MUST(tw_rollout_run(world, &options, &rollout));
    }
    EXPECT(tw_rollout_episode(rollout, 0)->row_count * COLUMNS == limit);
    options.steps++;
    ONE_PAST {
        REFUSED(tw_rollout_run(world, &options, &rollout), "50000000");
    }
}
