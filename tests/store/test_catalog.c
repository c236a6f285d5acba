/* Names, notes, the lock, the format's version, and what others keep in the catalog. */
#include <stdio.h>
#include <unistd.h>

#include "rig.h"

static tw_status append_name(const tw_stored_info *info, void *user) {
    twi_print(user, "%s%s ", info->name, info->removed ? "-" : "");
    return TW_OK;
}

static void assert_names(tw_store *store, bool with_removed, const char *expected) {
    tw_bytes names = {0};
    twi_writer writer = {.bytes = &names};
    twi_print(&writer, "%s", "");
    assert_ok(tw_store_list(store, with_removed, append_name, &writer));
    assert_string_equal((const char *)names.data, expected);
    tw_bytes_free(&names);
}

static tw_status try_adding(rig *r, const tw_stored_options *options) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    tw_status status = tw_store_add(r->store, world, options, NULL);
    tw_destroy(&world);
    return status;
}

RIG_TEST(a_name_is_unique_until_its_world_is_removed) {
    tw_stored_info first, found;
    assert_ok(try_adding(r, &(tw_stored_options){.name = "garden"}));
    assert_ok(try_adding(r, NULL));
    assert_ok(try_adding(r, NULL));
    assert_fails(try_adding(r, &(tw_stored_options){.name = "garden"}), TW_EXISTS, "\"garden\"");
    assert_ok(tw_store_find(r->store, "garden", &first));
    assert_fails(try_adding(r, &(tw_stored_options){.id = first.id.text}), TW_EXISTS,
                 first.id.text);
    assert_fails(tw_store_find(r->store, "gardne", &found), TW_NOT_FOUND,
                 "did you mean \"garden\"");

    assert_ok(tw_store_remove(r->store, "garden"));
    assert_ok(try_adding(r, &(tw_stored_options){.name = "garden"}));
    assert_ok(tw_store_find(r->store, first.id.text, &found));
    assert_true(found.removed);
    tw_world *world = NULL;
    assert_fails(tw_store_resume(r->store, first.id.text, &world), TW_NOT_FOUND, "removed");
    assert_fails(tw_store_read(r->store, "garden", -1, &world), TW_NOT_FOUND, "no stored tick yet");
    assert_names(r->store, false, "  garden ");
    assert_names(r->store, true, "garden-   garden ");
}

RIG_TEST(bad_options_are_refused_and_leave_no_trace) {
    tw_id id;
    tw_make_id(&id);
    const struct {
        tw_stored_options options;
        const char *words;
    } cases[] = {
        {{.name = ""}, "1 to 128 bytes"},
        {{.name = "a\nb"}, "control characters"},
        {{.name = "\xff"}, "UTF-8"},
        {{.name = id.text}, "taken for an id"},
        {{.id = "7"}, "not a UUID"},
        {{.name_space = "../up"}, "cannot be a namespace"},
        {{.name_space = "Upper"}, "cannot be a namespace"},
        {{.name_space = ""}, "cannot be a namespace"},
        {{.backend = (tw_backend)3}, "no back end"},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        assert_fails(try_adding(r, &cases[i].options), TW_INVALID, cases[i].words);
    }
    assert_fails(try_adding(r, &(tw_stored_options){.parent = "nobody"}), TW_NOT_FOUND, "nobody");
    assert_names(r->store, true, "");
}

TEST(ids_are_version_7_and_sort_by_time) {
    tw_id first, second;
    tw_make_id(&first);
    usleep(2000);
    tw_make_id(&second);
    assert_int_equal(strlen(first.text), 36);
    assert_int_equal(first.text[14], '7');
    assert_non_null(strchr("89ab", first.text[19]));
    assert_true(strcmp(first.text, second.text) < 0);
    assert_string_not_equal(first.text + 19, second.text + 19);
}

RIG_TEST(a_note_is_kept_with_its_world) {
    tw_bytes text = {0};
    assert_ok(try_adding(r, &(tw_stored_options){.name = "a", .note = "it's {\"here\"}"}));
    assert_ok(try_adding(r, &(tw_stored_options){.name = "b"}));
    assert_ok(tw_store_note(r->store, "b", &text));
    assert_ok(tw_store_set_note(r->store, "b", ", later"));
    cut_power(r);
    assert_ok(tw_store_note(r->store, "a", &text));
    assert_ok(tw_store_note(r->store, "b", &text));
    assert_string_equal((const char *)text.data, "it's {\"here\"}, later");
    tw_bytes_free(&text);
}

RIG_TEST(a_second_writer_is_told_who_holds_the_folder) {
    r->options.holder = "a server on port 8000";
    reopen(r);
    char expected[80];
    snprintf(expected, sizeof expected, "process %ld (a server on port 8000)", (long)getpid());
    tw_store *second = NULL;
    assert_fails(open_on(r->disk, NULL, &second), TW_BUSY, expected);
    assert_null(second);
}

static tw_status run_sql(twi_db *db, void *sql) {
    return twi_db_script(db, sql);
}

RIG_TEST(a_newer_or_foreign_catalog_is_refused) {
    assert_ok(twi_catalog_write(r->store, run_sql, "PRAGMA user_version = 3"));
    assert_ok(tw_store_close(&r->store));
    assert_fails(open_on(r->disk, NULL, &r->store), TW_UNSUPPORTED, "has format version 3");
    disk_flip(r->disk, "/data/catalog.sqlite", 68); /* the application's id */
    assert_fails(open_on(r->disk, NULL, &r->store), TW_CORRUPT, "not a Tickwood catalog");
    disk_flip(r->disk, "/data/catalog.sqlite", 0);
    assert_fails(open_on(r->disk, NULL, &r->store), TW_CORRUPT, "catalog.sqlite");
    assert_fails(tw_store_open("s3://bucket/data", NULL, &r->store), TW_UNSUPPORTED, "local path");
}

typedef struct side_row {
    int64_t number;
    int released;
} side_row;

static tw_status write_side_row(twi_db *db, void *user) {
    const side_row *p = user;
    return TWI_EXECUTE(db, "INSERT INTO side_rows SELECT ?, last_tick FROM store_worlds",
                       twi_int(p->number));
}

static void release_side_row(void *user) {
    ((side_row *)user)->released++;
}

static tw_status read_side_rows(twi_db *db, void *text) {
    twi_query row = TWI_QUERY(db, "SELECT group_concat(number || '@' || tick) FROM side_rows");
    twi_next_row(&row);
    twi_copy_text_at(&row, 0, text, 64);
    return twi_end_query(&row);
}

RIG_TEST(a_commit_hook_commits_with_its_tick_or_save) {
    side_row p[3] = {{1, 0}, {2, 0}, {3, 0}};
    tw_world *world = add_scene(r, "w", 5, 0);
    assert_ok(twi_catalog_write(r->store, run_sql, "CREATE TABLE side_rows (number, tick)"));
    for (int i = 0; i < 3; i++) { /* the second takes the place of the first */
        assert_ok(twi_store_set_commit_hook(
            r->store, "w", &(twi_commit_hook){write_side_row, release_side_row, &p[i]}));
        assert_ok(i == 1 ? tw_step(world) : i == 2 ? tw_store_save(r->store, "w", world) : TW_OK);
    }
    assert_true(p[0].released == 1 && p[1].released == 1 && p[2].released == 1);
    cut_power(r);
    char text[64];
    assert_ok(twi_catalog_read(r->store, read_side_rows, text));
    assert_string_equal(text, "2@0,3@0");
    tw_destroy(&world);
}

RIG_TEST(a_world_is_not_added_if_what_goes_with_it_fails) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_fails(twi_store_add(r->store, world, NULL, run_sql, "DELETE FROM nowhere", NULL), TW_IO,
                 "nowhere");
    assert_ok(tw_step(world));
    assert_names(r->store, true, "");
    tw_destroy(&world);
}

static tw_status pass_over_a_rollback(twi_db *db, void *user TW_I_UNUSED) {
    (void)TWI_EXECUTE(db, "INSERT OR ROLLBACK INTO side VALUES (NULL)");
    return TWI_EXECUTE(db, "CREATE TABLE stray (x)");
}

RIG_TEST(nothing_more_runs_in_a_transaction_that_sqlite_has_ended) {
    assert_ok(twi_catalog_write(r->store, run_sql, "CREATE TABLE side (x NOT NULL)"));
    assert_fails(twi_catalog_write(r->store, pass_over_a_rollback, NULL), TW_EXISTS,
                 "ended the transaction");
    assert_fails(twi_catalog_read(r->store, run_sql, "SELECT * FROM stray"), TW_IO,
                 "no such table");
}

RIG_TEST(names_may_be_so_long_and_no_longer) {
    char name[130] = {0}, space[50] = {0};
    memset(name, 'n', 129);
    memset(space, 's', 49);
    assert_fails(try_adding(r, &(tw_stored_options){.name = name}), TW_INVALID, "128 bytes");
    assert_fails(try_adding(r, &(tw_stored_options){.name_space = space}), TW_INVALID, "up to 47");
    assert_ok(try_adding(r, &(tw_stored_options){.name = name + 1, .name_space = space + 1}));
    tw_stored_info info;
    assert_ok(tw_store_find(r->store, name + 1, &info));
    assert_string_equal(info.name, name + 1);
    assert_string_equal(info.name_space, space + 1);
}

RIG_TEST(a_tick_too_large_to_store_fails_alone) {
    enum { MEBIBYTE = 1 << 20 };
    static const uint8_t zeros[MEBIBYTE];
    tw_world *world = add_scene(r, "w", 3, 0), *other = add_scene(r, "other", 3, 0), *before;
    assert_ok(tw_step(world));
    assert_ok(tw_snapshot(world, &before));

    Things things = {0};
    size_t mebibytes = r->backend == TW_ICEBERG ? 512 : 1024; /* which widens an i16 */
    assert_ok(tw_make_list(world, TW_I16, zeros, MEBIBYTE / 2, &things.path));
    assert_ok(
        tw_spawn_copies(world, mebibytes + 1, NULL, (tw_value[]){TW_VALUE(Things, &things)}, 1));
    assert_fails(tw_step(world), TW_LIMIT, "Things.path has more than 1 GiB");
    assert_ok(tw_step(other));
    assert_ok(tw_store_sync(r->store));

    assert_ok(tw_restore(world, before));
    assert_ok(tw_step(world));
    assert_replays(r->store, "w");
    tw_destroy(&before);
    tw_destroy(&world);
    tw_destroy(&other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_LANCE(a_name_is_unique_until_its_world_is_removed),
        ON_LANCE(bad_options_are_refused_and_leave_no_trace),
        cmocka_unit_test(ids_are_version_7_and_sort_by_time),
        ON_LANCE(a_note_is_kept_with_its_world),
        ON_LANCE(a_second_writer_is_told_who_holds_the_folder),
        ON_LANCE(a_newer_or_foreign_catalog_is_refused),
        ON_LANCE(a_commit_hook_commits_with_its_tick_or_save),
        ON_LANCE(a_world_is_not_added_if_what_goes_with_it_fails),
        ON_LANCE(nothing_more_runs_in_a_transaction_that_sqlite_has_ended),
        ON_LANCE(names_may_be_so_long_and_no_longer),
        ON_BOTH(a_tick_too_large_to_store_fails_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
