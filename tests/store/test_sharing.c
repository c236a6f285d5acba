/* A real folder that others use too: readers, other users, forked children, and whoever moves it.
 */
#include <dirent.h>

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"
#include "scratch.h"
#include "tickwood/interrupt.h"

enum { NOBODY = 65534 };

static const tw_store_options only_reading = {.read_only = true};

typedef struct place {
    twi_path path;
    tw_store_options options;
    tw_store *store;
    tw_world *world;
    uint64_t hashes[32];
} place;

static twi_path path_in(const char *folder, const char *name) {
    twi_path path;
    assert_ok(twi_make_path(&path, "%s/%s", folder, name));
    return path;
}

static bool has(const char *folder, const char *name) {
    twi_path path = path_in(folder, name);
    return access(path.text, F_OK) == 0;
}

static void add_world(place *p, tw_backend backend) {
    assert_ok(make_scene(300, 2, NULL, &p->world));
    assert_ok(
        tw_store_add(p->store, p->world, &(tw_stored_options){"w", .backend = backend}, NULL));
    run_noting(p->world, 2, p->hashes);
    assert_ok(tw_store_sync(p->store));
}

/* A store with two durable ticks, in a folder whose name has what a URI must escape. */
static void start(place *p, const char *scratch, tw_backend backend) {
    *p = (place){.path = path_in(scratch, "da%74a?#"), .options = scene_store_options()};
    assert_ok(tw_store_open(p->path.text, &p->options, &p->store));
    add_world(p, backend);
}

static void stop(place *p) {
    tw_destroy(&p->world);
    assert_ok(tw_store_close(&p->store));
}

static void go_on(place *p) {
    assert_ok(tw_store_open(p->path.text, &p->options, &p->store));
    assert_ok(tw_store_resume(p->store, "w", &p->world));
    run_noting(p->world, 1, p->hashes);
}

/* Children cannot assert, so they say what went wrong and exit with 1. */
static pid_t start_child(tw_status (*work)(place *p), place *p) {
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        tw_status status = work(p);
        if (status != TW_OK) {
            fprintf(stderr, "in the child: %s\n", tw_error());
        }
        _exit(status != TW_OK);
    }
    return child;
}

static void assert_succeeds(pid_t child) {
    int outcome = -1;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
}

/* ---- Reading ---- */

static tw_status read_everything(place *p) {
    tw_store *reader = NULL;
    tw_world *present = NULL;
    tw_verified verified;
    TW_TRY(tw_store_open(p->path.text, &only_reading, &reader));
    TW_TRY(tw_store_read(reader, "w", TW_PRESENT, &present));
    TW_TRY(tw_store_verify(reader, NULL, NULL, &verified));
    bool is_right =
        tw_hash(present) == p->hashes[2] && verified.problems == 0 && verified.ticks == 3;
    tw_destroy(&present);
    TW_TRY(tw_store_close(&reader));
    return is_right ? TW_OK : tw_fail(TW_MISMATCH, "it read something else");
}

/* Only root can become another user. Anyone else reads as themselves. */
static tw_status read_as_another(place *p) {
    if (getuid() == 0 && (setgid(NOBODY) != 0 || setuid(NOBODY) != 0)) {
        return tw_fail(TW_FAILED, "cannot become another user");
    }
    return read_everything(p);
}

static void allow_no_writes(void) {
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, RLIM_INFINITY});
}

static tw_status read_without_room(place *p) {
    allow_no_writes();
    return read_everything(p);
}

/* A sum over the folder's names, and their files' sizes. */
static uint64_t fingerprint(const char *folder) {
    uint64_t sum = 0;
    DIR *names = opendir(folder);
    assert_non_null(names);
    for (const struct dirent *name; (name = readdir(names)) != NULL;) {
        struct stat facts;
        assert_int_equal(fstatat(dirfd(names), name->d_name, &facts, 0), 0);
        sum +=
            facts.st_ino * 1000003 +
            (S_ISREG(facts.st_mode) && !strstr(name->d_name, "-shm") ? (uint64_t)facts.st_size : 0);
    }
    closedir(names);
    return sum;
}

static void assert_reads_and_leaves_nothing(place *p, const char *scratch) {
    uint64_t before = fingerprint(p->path.text);
    assert_int_equal(chmod(scratch, 0755), 0);
    assert_int_equal(chmod(p->path.text, 0555), 0);
    assert_succeeds(start_child(read_as_another, p));
    assert_int_equal(chmod(p->path.text, 0777), 0);
    assert_succeeds(start_child(read_as_another, p));
    assert_succeeds(start_child(read_without_room, p));
    assert_int_equal(fingerprint(p->path.text), before);
}

static void a_folder_reads_without_the_right_or_the_room_to_write(void **state) {
    place p;
    start(&p, *state, TW_ICEBERG);
    assert_reads_and_leaves_nothing(&p, *state); /* beside its writer */
    stop(&p);
    assert_reads_and_leaves_nothing(&p, *state);
    assert_false(has(p.path.text, "catalog.sqlite-wal") || has(p.path.text, "catalog.sqlite-shm"));
}

static tw_status step_and_die(place *p) {
    TW_TRY(tw_store_open(p->path.text, &p->options, &p->store));
    TW_TRY(make_scene(300, 2, NULL, &p->world));
    TW_TRY(tw_store_add(p->store, p->world, &(tw_stored_options){.name = "w"}, NULL));
    TW_TRY(tw_run(p->world, 2));
    return tw_store_sync(p->store);
}

static void a_folder_reads_as_a_killed_writer_left_it(void **state) {
    place p;
    start(&p, *state, TW_LANCE); /* for the hashes */
    stop(&p);
    p.path = path_in(*state, "killed");
    assert_succeeds(start_child(step_and_die, &p));
    assert_true(has(p.path.text, "catalog.sqlite-wal"));
    assert_reads_and_leaves_nothing(&p, *state);
    twi_path index = path_in(p.path.text, "catalog.sqlite-shm");
    assert_int_equal(unlink(index.text), 0); /* as a backup may */
    assert_reads_and_leaves_nothing(&p, *state);
}

static tw_status write_meanwhile(const tw_stored_info *info, void *user) {
    static char note[5 << 20]; /* enough for the log to be folded in, were nobody reading */
    place *p = user;
    memset(note, 'n', sizeof note - 1);
    go_on(p);
    assert_ok(tw_store_set_note(p->store, info->name, note));
    stop(p);
    return TW_OK;
}

static void a_reader_sees_writers_come_and_go(void **state) {
    place p;
    tw_store *reader = NULL;
    start(&p, *state, TW_LANCE);
    stop(&p);
    assert_ok(tw_store_open(p.path.text, &only_reading, &reader));
    for (int64_t tick = 2; tick < 5; tick++) {
        usleep(tick == 3 ? 30000 : 0); /* so that the reader may keep its connection */
        assert_history(reader, "w", tick - 1, tick - 1, p.hashes);
        go_on(&p);
        stop(&p);
        assert_history(reader, "w", tick, tick, p.hashes);
    }
    assert_false(has(p.path.text, "catalog.sqlite-wal"));

    assert_ok(tw_store_list(reader, false, write_meanwhile, &p));
    assert_history(reader, "w", 4, 5, p.hashes);
    assert_ok(tw_store_close(&reader));
}

static tw_status edit_meanwhile(const tw_stored_info *info TW_I_UNUSED, void *user) {
    twi_path path = path_in(user, "catalog.sqlite");
    twi_db *db = NULL;
    usleep(30000);
    TW_TRY(twi_db_open(&(twi_disk){0}, path.text, SQLITE_OPEN_READWRITE, &db));
    tw_status status = twi_db_script(db, "CREATE TABLE mine (x)");
    twi_db_close(&db);
    return status;
}

static void a_reader_notices_a_program_that_ignores_it(void **state) {
    place p;
    start(&p, *state, TW_LANCE);
    stop(&p);
    assert_ok(tw_store_open(p.path.text, &only_reading, &p.store));
    assert_fails(tw_store_list(p.store, false, edit_meanwhile, p.path.text), TW_BUSY,
                 "changed while it was being read");
    assert_history(p.store, "w", -1, 1, p.hashes);
    stop(&p);
}

static void a_users_own_lock_on_the_folder_is_in_nobodys_way(void **state) {
    place p;
    twi_file folder;
    twi_disk system = {.files = twi_system_files};
    start(&p, *state, TW_LANCE);
    assert_ok(twi_file_open(&folder, &system, p.path.text, TWI_OPEN_READ));
    assert_int_equal(twi_file_lock(&folder, TWI_LOCK_ALONE), 0);
    stop(&p);
    assert_false(has(p.path.text, "catalog.sqlite-wal"));
    assert_ok(read_everything(&p));
    twi_file_close(&folder);
}

/* Verifying asks this after it has begun, so the writer replaces the files that it means to read.
 */
static bool flush_meanwhile(void *user) {
    place *p = user;
    tw_interrupt own;
    tw_set_interrupt(NULL, &own);
    for (int i = 0; i < 4 && tw_tick(p->world) < 6; i++) {
        run_noting(p->world, 1, p->hashes);
        assert_ok(tw_store_flush(p->store));
    }
    tw_set_interrupt(&own, NULL);
    return false;
}

static void verifying_beside_a_writer_raises_no_false_alarm(void **state) {
    place p;
    tw_store *reader = NULL;
    start(&p, *state, TW_LANCE);
    assert_ok(tw_store_flush(p.store));
    assert_ok(tw_store_open(p.path.text, &only_reading, &reader));
    tw_set_interrupt(&(tw_interrupt){flush_meanwhile, &p}, NULL);
    assert_verifies(reader);
    tw_set_interrupt(NULL, NULL);
    assert_int_equal(tw_tick(p.world), 6);
    assert_ok(tw_store_close(&reader));
    stop(&p);
}

/* ---- Iceberg's catalog ---- */

static bool names_version(twi_db *db, const char *ending) {
    twi_query row = TWI_QUERY(
        db, "SELECT count(*) FROM iceberg_tables WHERE metadata_location LIKE ?", twi_text(ending));
    bool found = twi_next_row(&row) && twi_int_at(&row, 0) > 0;
    assert_ok(twi_end_query(&row));
    return found;
}

static void a_reader_of_icebergs_catalog_only_delays_its_update(void **state) {
    place p;
    twi_db *db = NULL;
    start(&p, *state, TW_ICEBERG);
    assert_ok(tw_store_flush(p.store));
    twi_path path = path_in(p.path.text, "iceberg.sqlite");
    assert_ok(twi_db_open(&(twi_disk){0}, path.text, SQLITE_OPEN_READONLY, &db));
    assert_ok(twi_db_begin(db, false));
    assert_true(names_version(db, "%/v1.metadata.json"));
    run_noting(p.world, 1, p.hashes);
    assert_ok(tw_store_flush(p.store));
    assert_verifies(p.store);
    stop(&p);
    assert_ok(twi_db_end(db, TW_OK));
    assert_false(names_version(db, "%/v2.metadata.json"));

    assert_ok(tw_store_open(p.path.text, NULL, &p.store));
    assert_true(names_version(db, "%/v2.metadata.json"));
    assert_verifies(p.store);
    twi_db_close(&db);
    stop(&p);
}

/* ---- Moving ---- */

static void a_folder_that_is_renamed_is_refused_until_it_is_back(void **state) {
    place p;
    tw_world *past = NULL;
    twi_path elsewhere = path_in(*state, "elsewhere");
    start(&p, *state, TW_LANCE);
    assert_int_equal(rename(p.path.text, elsewhere.text), 0);
    run_noting(p.world, 1, p.hashes);
    assert_fails(tw_store_flush(p.store), TW_IO, "the last durable tick of world \"w\" is 1");
    assert_fails(tw_step(p.world), TW_IO, "was moved");
    assert_fails(tw_store_set_note(p.store, "w", "x"), TW_IO, "was moved");
    assert_fails(tw_store_read(p.store, "w", 1, &past), TW_IO, "was moved");
    assert_int_equal(access(p.path.text, F_OK), -1);

    assert_int_equal(rename(elsewhere.text, p.path.text), 0);
    run_noting(p.world, 1, p.hashes);
    assert_ok(tw_store_flush(p.store));

    assert_ok(tw_store_set_note(p.store, "w", "kept"));
    assert_int_equal(rename(p.path.text, elsewhere.text), 0);
    tw_destroy(&p.world);
    assert_fails(tw_store_close(&p.store), TW_IO, "was moved");
    assert_ok(tw_store_open(elsewhere.text, NULL, &p.store));
    assert_history(p.store, "w", -1, 3, p.hashes);
    assert_verifies(p.store);
    stop(&p);
}

static void a_folder_that_is_deleted_and_remade_is_left_to_its_new_owner(void **state) {
    place old, new;
    tw_store *reader = NULL;
    tw_stored_info info;
    start(&old, *state, TW_LANCE);
    assert_ok(tw_store_open(old.path.text, &only_reading, &reader));
    assert_int_equal(remove_tree(old.path.text), 0);
    start(&new, *state, TW_LANCE);
    uint64_t before = fingerprint(new.path.text);
    assert_ok(tw_step(old.world));
    assert_fails(tw_store_close(&old.store), TW_IO, "deleted or replaced");
    assert_fails(tw_store_find(reader, "w", &info), TW_IO, "deleted or replaced");
    assert_ok(tw_store_close(&reader));
    assert_int_equal(fingerprint(new.path.text), before);
    assert_ok(read_everything(&new));
    stop(&old);
    stop(&new);
}

/* ---- Forking ---- */

static int gate[2];

static tw_status expect_refused(tw_status status) {
    return status == TW_BUSY && strstr(tw_error(), "was forked")
               ? TW_OK
               : tw_fail(TW_FAILED, "a call gave %s", tw_status_name(status));
}

static tw_status use_the_parents_store(place *p) {
    tw_world *past = NULL;
    tw_verified verified;
    TW_TRY(expect_refused(tw_step(p->world)));
    TW_TRY(expect_refused(tw_store_sync(p->store)));
    TW_TRY(expect_refused(tw_store_flush(p->store)));
    TW_TRY(expect_refused(tw_store_save(p->store, "w", p->world)));
    TW_TRY(expect_refused(tw_store_read(p->store, "w", 0, &past)));
    TW_TRY(expect_refused(tw_store_add(p->store, p->world, NULL, NULL)));
    TW_TRY(expect_refused(tw_store_verify(p->store, NULL, NULL, &verified)));
    tw_destroy(&p->world);
    TW_TRY(tw_store_close(&p->store));

    char go;
    if (read(gate[0], &go, 1) != 1) {
        return TW_IO;
    }
    TW_TRY(tw_store_open(p->path.text, &p->options, &p->store));
    TW_TRY(tw_store_resume(p->store, "w", &p->world));
    TW_TRY(tw_step(p->world));
    return tw_store_close(&p->store);
}

static void a_forked_child_is_refused_until_it_opens_the_folder_itself(void **state) {
    place p;
    tw_stored_info info;
    start(&p, *state, TW_LANCE);
    run_noting(p.world, 3, p.hashes); /* which are still queued */
    assert_int_equal(pipe(gate), 0);
    pid_t child = start_child(use_the_parents_store, &p);
    stop(&p);
    go_on(&p); /* while the child lives */
    stop(&p);
    assert_int_equal(write(gate[1], "", 1), 1);
    assert_succeeds(child);
    close(gate[0]);
    close(gate[1]);

    assert_ok(tw_store_open(p.path.text, &p.options, &p.store));
    assert_ok(tw_store_find(p.store, "w", &info));
    assert_int_equal(info.last_tick, 6);
    assert_replays(p.store, "w");
    assert_verifies(p.store);
    stop(&p);
}

static tw_status fork_and_die(place *p) {
    int begun[2];
    char byte;
    TW_TRY(tw_store_open(p->path.text, NULL, &p->store));
    if (pipe(begun) != 0) {
        return TW_IO;
    }
    if (fork() == 0) { /* it lives until the test closes the gate */
        close(gate[1]);
        _exit(write(begun[1], "", 1) != 1 || read(gate[0], &byte, 1) != 0);
    }
    return read(begun[0], &byte, 1) == 1 ? TW_OK : TW_IO;
}

static void a_child_that_outlives_its_parent_holds_no_lock(void **state) {
    place p = {.path = path_in(*state, "data")};
    assert_int_equal(pipe(gate), 0);
    assert_succeeds(start_child(fork_and_die, &p));
    assert_ok(tw_store_open(p.path.text, NULL, &p.store));
    close(gate[0]);
    close(gate[1]);
    stop(&p);
}

/* ---- Other kinds of folder ---- */

static int say_remote(void *user TW_I_UNUSED, const char *path TW_I_UNUSED, bool *is_remote) {
    *is_remote = true;
    return 0;
}

static tw_status expect_locked_out(place *p) {
    twi_path path = path_in(p->path.text, "catalog.sqlite");
    sqlite3 *handle = NULL;
    TW_TRY(tw_store_open(p->path.text, &only_reading, &p->store)); /* drops what was inherited */
    sqlite3_open(path.text, &handle);
    int code = sqlite3_exec(handle, "SELECT * FROM store_worlds", NULL, NULL, NULL);
    return code == SQLITE_BUSY ? TW_OK : tw_fail(TW_FAILED, "SQLite gave %d", code);
}

static void a_folder_on_a_network_shares_no_memory(void **state) {
    twi_disk network = {.files = twi_system_files};
    network.files.is_remote = say_remote;
    place p = {.path = path_in(*state, "data"), .options = scene_store_options()};
    tw_store *reader = NULL;
    assert_ok(twi_store_open(p.path.text, &p.options, &network, NULL, &p.store));
    add_world(&p, TW_LANCE);
    assert_true(has(p.path.text, "catalog.sqlite-wal"));
    assert_succeeds(start_child(expect_locked_out, &p));
    assert_ok(twi_store_open(p.path.text, &only_reading, &network, NULL, &reader));
    for (int64_t tick = 1; tick < 4; tick++) {
        assert_history(reader, "w", tick, tick, p.hashes);
        run_noting(p.world, 1, p.hashes);
        assert_ok(tw_store_flush(p.store));
    }
    assert_false(has(p.path.text, "catalog.sqlite-shm"));
    stop(&p);
    assert_false(has(p.path.text, "catalog.sqlite-wal"));
    assert_history(reader, "w", -1, 4, p.hashes);
    assert_ok(tw_store_close(&reader));
}

static void a_url_is_not_taken_for_a_folder(void **state) {
    static const char *const urls[] = {"file:///x", "file:/x", "FILE:/x", "s3:/bucket/data"};
    tw_store *store = NULL;
    for (size_t i = 0; i < TWI_LENGTH(urls); i++) {
        assert_fails(tw_store_open(urls[i], NULL, &store), TW_UNSUPPORTED, "is a URL");
    }
    twi_path odd = path_in(*state, "12:30");
    assert_ok(tw_store_open(odd.text, NULL, &store));
    assert_ok(tw_store_close(&store));
}

static tw_status write_past_the_limit(place *p) {
    TW_TRY(tw_store_open(p->path.text, NULL, &p->store));
    allow_no_writes();
    return tw_store_set_note(p->store, "w", "x") == TW_DISK_FULL ? TW_OK : TW_FAILED;
}

static void a_commit_past_a_limit_on_files_is_a_full_disk(void **state) {
    place p;
    start(&p, *state, TW_LANCE);
    stop(&p);
    assert_succeeds(start_child(write_past_the_limit, &p));
}

int main(void) {
    umask(022);
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_folder_reads_without_the_right_or_the_room_to_write),
        IN_SCRATCH(a_folder_reads_as_a_killed_writer_left_it),
        IN_SCRATCH(a_reader_sees_writers_come_and_go),
        IN_SCRATCH(a_reader_notices_a_program_that_ignores_it),
        IN_SCRATCH(a_users_own_lock_on_the_folder_is_in_nobodys_way),
        IN_SCRATCH(verifying_beside_a_writer_raises_no_false_alarm),
        IN_SCRATCH(a_reader_of_icebergs_catalog_only_delays_its_update),
        IN_SCRATCH(a_folder_that_is_renamed_is_refused_until_it_is_back),
        IN_SCRATCH(a_folder_that_is_deleted_and_remade_is_left_to_its_new_owner),
        IN_SCRATCH(a_forked_child_is_refused_until_it_opens_the_folder_itself),
        IN_SCRATCH(a_child_that_outlives_its_parent_holds_no_lock),
        IN_SCRATCH(a_folder_on_a_network_shares_no_memory),
        IN_SCRATCH(a_url_is_not_taken_for_a_folder),
        IN_SCRATCH(a_commit_past_a_limit_on_files_is_a_full_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
