/* The cases that use a data folder. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "cases.h"
#include "tickwood/report.h"

extern char **environ;

/* Closes the store, so that the time includes sealing the tables. */
static void record(tw_world *world, tw_backend backend, int64_t ticks) {
    tw_store *store = open_store();
    MUST(tw_store_add(store, world, &(tw_stored_options){.name = "world", .backend = backend},
                      NULL));
    MUST(tw_run(world, ticks));
    MUST(tw_store_close(&store));
    tw_destroy(&world);
}

static void read_tick(tw_store *store, const char *name, int64_t tick) {
    tw_world *past;
    MUST(tw_store_read(store, name, tick, &past));
    expect_moves(past, tick + 1);
    tw_destroy(&past);
}

static uint64_t count_exported(tw_store *store, const char *name, tw_selection selection) {
    tw_source source;
    tw_report *report;
    MUST(tw_source_stored(store, name, &source));
    MUST(tw_report_open(&source, &selection, TW_JSON_LINES, &report));
    for (size_t size = 1; size > 0;) {
        const void *bytes;
        MUST(tw_report_next(report, &bytes, &size));
    }
    uint64_t rows = tw_report_rows(report);
    tw_report_close(&report);
    return rows;
}

static void trace(tw_store *store, const char *name, int64_t ticks) {
    tw_selection selection = {.entity = 1, .to = ticks - 1, .has_to = true};
    EXPECT(count_exported(store, name, selection) == (uint64_t)ticks);
}

static void measure_verifying(tw_store *store) {
    tw_verified verified;
    ONCE("verify", TEN_TIMES) {
        MUST(tw_store_verify(store, NULL, NULL, &verified));
        EXPECT(verified.ticks > 0 && verified.problems == 0);
    }
}

static void measure_reopening(void) {
    REPEATED("open and close the store", SAME_WORK) {
        tw_store *store = open_store();
        MUST(tw_store_close(&store));
    }
}

static void measure_large(tw_world *world, tw_backend backend) {
    size_t entities = tw_entity_count(world);
    ONCE("record 2 ticks", TEN_TIMES) {
        record(world, backend, 2);
    }
    measure_reopening();
    tw_store *store = open_store();
    ONCE("read a tick", TEN_TIMES) {
        read_tick(store, "world", 1);
    }
    REPEATED("trace an entity", TEN_TIMES) {
        trace(store, "world", 2);
    }
    ONCE("export a tick", TEN_TIMES) {
        EXPECT(count_exported(store, "world", (tw_selection){.has_to = true}) == entities);
    }
    measure_verifying(store);
}

void many_stored_entities(size_t count) {
    measure_large(moving_world(count), TW_LANCE);
}

void many_stored_archetypes(size_t count) {
    measure_large(varied_world(count), TW_LANCE);
}

void many_iceberg_archetypes(size_t count) {
    measure_large(varied_world(count), TW_ICEBERG);
}

void many_stored_ticks(size_t count) {
    ONCE("record 10 entities", TEN_TIMES) {
        record(moving_world(FEW), TW_LANCE, (int64_t)count);
    }
    measure_reopening();
    tw_store *store = open_store();
    REPEATED("read an old tick", SAME_WORK) {
        read_tick(store, "world", 99);
    }
    REPEATED("read the last tick", SAME_WORK) {
        read_tick(store, "world", (int64_t)count - 1);
    }
    ONCE("trace an entity over 1% of the ticks", TEN_TIMES) {
        trace(store, "world", (int64_t)count / 100);
    }
    measure_verifying(store);
}

typedef struct name {
    char text[32];
} name;

static name name_at(size_t depth) {
    name made;
    snprintf(made.text, sizeof made.text, "fork%zu", depth);
    return made;
}

/* Small ticks are packed together, and read by the pack. With 100 entities, packs are full at both
 * depths. */
void deep_stored_forks(size_t depth) {
    tw_world *world = moving_world(100);
    tw_store *store = open_store();
    name last = name_at(0);
    MUST(tw_store_add(store, world, &(tw_stored_options){.name = last.text}, NULL));
    MUST(tw_step(world));
    ONCE("fork and tick 100 entities", TEN_TIMES) {
        for (size_t i = 1; i <= depth; i++) {
            name parent = last;
            last = name_at(i);
            MUST(tw_fork(world, NULL, &world));
            MUST(tw_store_add(store, world,
                              &(tw_stored_options){.name = last.text, .parent = parent.text},
                              NULL));
            MUST(tw_step(world));
        }
        MUST(tw_store_close(&store));
    }
    measure_reopening();
    store = open_store();
    REPEATED("read the deepest's own tick", SAME_WORK) {
        read_tick(store, last.text, (int64_t)depth);
    }
    REPEATED("read the first ancestor's tick", TEN_TIMES) {
        read_tick(store, last.text, 0);
    }
    ONCE("trace an entity through every ancestor", TEN_TIMES) {
        trace(store, last.text, (int64_t)depth + 1);
    }
    measure_verifying(store);
}

#define TICKWOOD(...) run_program((char *[]){"tickwood", "--data", "data", __VA_ARGS__, NULL})

static void run_program(char *const *arguments) {
    posix_spawn_file_actions_t quiet;
    pid_t program;
    int status;
    EXPECT(posix_spawn_file_actions_init(&quiet) == 0);
    EXPECT(posix_spawn_file_actions_addopen(&quiet, 1, "/dev/null", O_WRONLY, 0) == 0);
    EXPECT(posix_spawnp(&program, arguments[0], &quiet, NULL, arguments, environ) == 0);
    EXPECT(waitpid(program, &status, 0) == program && status == 0);
    posix_spawn_file_actions_destroy(&quiet);
}

static name fork_and_step(name parent, name fork) {
    char target[64], body[64];
    snprintf(target, sizeof target, "/worlds/%s/fork", parent.text);
    snprintf(body, sizeof body, "{\"name\": \"%s\"}", fork.text);
    MUST(ask("POST", target, body));
    snprintf(target, sizeof target, "/worlds/%s/step", fork.text);
    MUST(ask("POST", target, ""));
    return fork;
}

/* Each run of the program opens the folder anew, and lists its worlds. */
void deep_forks_by_program(size_t depth) {
    name last = name_at(0);
    open_service();
    MUST(ask("POST", "/worlds",
             "{\"name\": \"fork0\", \"model\": \"drift\", \"params\": {\"n\": 100}}"));
    MUST(ask("POST", "/worlds/fork0/step", ""));
    ONCE("fork and tick 100 entities in a server", TEN_TIMES) {
        for (size_t i = 1; i <= depth; i++) {
            last = fork_and_step(last, name_at(i));
        }
        close_service();
    }
    REPEATED("`run` the deepest for a tick", TEN_TIMES) {
        TICKWOOD("run", last.text, "--steps", "1");
    }
    REPEATED("`query` the first ancestor's tick", TEN_TIMES) {
        TICKWOOD("query", last.text, "--tick", "0");
    }
    REPEATED("`trace` through every ancestor", TEN_TIMES) {
        TICKWOOD("trace", last.text, "1");
    }
    REPEATED("`replay` through every ancestor", TEN_TIMES) {
        TICKWOOD("replay", last.text);
    }
    REPEATED("`diff` with the first ancestor", TEN_TIMES) {
        TICKWOOD("diff", last.text, "fork0");
    }
    REPEATED("`world list`", TEN_TIMES) {
        TICKWOOD("world", "list");
    }
}
