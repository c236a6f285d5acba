#include "store/bucket/plan.h"

#include <errno.h>

#include "base/hash.h"
#include "store/bucket/contents.h"
#include "store/catalog/extract.h"
#include "store/write/publish.h"
#include "store/write/queue.h"
#include "tickwood/interrupt.h"

typedef struct planning {
    tw_store *store;
    twi_bucket_row *bucket;
    twi_inventory *inventory;
    twi_db *db;
    tw_bytes lists; /* what the contents' frame holds */
} planning;

static bool is_gone(const planning *p, const twi_path *path) {
    const twi_files *files = &p->store->disk.files;
    return files->inspect(files->user, path->text, &(twi_file_facts){0}) == ENOENT;
}

/* ---- Tables ---- */

/* The bucket does without the versions that were over before it was first published to. */
static void begin_at(twi_version *version, int64_t milliseconds) {
    while (version->change_count > 1 && version->changes[1].milliseconds <= milliseconds) {
        version->changes++;
        version->change_count--;
    }
}

static tw_status want_files(const planning *p, const char *folder, const twi_version *version) {
    for (size_t i = 0; i < version->file_count; i++) {
        const twi_data_file *file = &version->files[i];
        if (file->removed != 0 && file->removed <= version->changes[0].number) {
            continue;
        }
        twi_path key;
        twi_bucket_object *missing = NULL;
        TW_TRY(twi_expect_plain_name(file->name));
        TW_TRY(twi_make_path(&key, "%s/data/%s", folder, file->name));
        uint64_t content = twi_mix(twi_hash_string(version->uuid), file->size);
        TW_TRY(twi_want_object(p->inventory, key.text, content, TWI_PUT_FILE, &missing));
        if (missing) {
            missing->size = file->size;
        }
    }
    return TW_OK;
}

static tw_status want_metadata(const planning *p, const char *folder, twi_metadata_file *file) {
    static const twi_object_task tasks[] = {
        [TWI_PART] = TWI_PUT_PART, [TWI_COMMIT] = TWI_PUT_COMMIT, [TWI_HINT] = TWI_PUT_HINT};
    twi_path key;
    twi_bucket_object *missing = NULL;
    TW_TRY(twi_make_path(&key, "%s/%s", folder, file->name));
    uint64_t content = twi_hash(file->bytes.data, file->bytes.size);
    TW_TRY(twi_want_object(p->inventory, key.text, content, tasks[file->role], &missing));
    if (missing) {
        missing->bytes = file->bytes;
        file->bytes = (tw_bytes){0};
    }
    return TW_OK;
}

/* A table's key is its path within the folder. */
static tw_status want_version(const planning *p, const twi_backend *backend,
                              const twi_loaded_version *loaded, twi_metadata *metadata) {
    const char *folder = loaded->path.text + strlen(p->store->folder.text) + 1;
    const char *foreign = twi_find_foreign_version(p->inventory, folder);
    if (foreign) {
        return tw_fail(TW_EXISTS,
                       "%s/%s was written by another tool or another data folder: delete it, or "
                       "choose another prefix",
                       p->bucket->url, foreign);
    }
    twi_path location;
    TW_TRY(twi_make_path(&location, "%s/%s", p->bucket->url, folder));
    twi_version version = loaded->version;
    version.location = location.text;
    version.published = 0; /* the inventory knows better which parts are there */
    begin_at(&version, p->bucket->began);
    TW_TRY(want_files(p, folder, &version));
    TW_TRY(backend->describe(&version, metadata));
    for (size_t i = 0; i < metadata->count; i++) {
        TW_TRY(want_metadata(p, folder, &metadata->items[i]));
    }
    return tw_check_interrupt();
}

/* A table that gc has emptied has lost its folder, and so leaves the bucket too. */
static tw_status want_table(const planning *p, const twi_table_row *table) {
    twi_loaded_version loaded;
    twi_metadata metadata = {0};
    tw_status status = twi_load_version(p->store, p->db, table, &loaded);
    if (status == TW_OK && (loaded.version.file_count > 0 || !is_gone(p, &loaded.path))) {
        status = want_version(p, twi_backend_of(table->backend), &loaded, &metadata);
    }
    twi_free_metadata(&metadata);
    twi_free_version(&loaded);
    return status;
}

static tw_status want_tables(const planning *p) {
    twi_query tables = {.db = p->db};
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_AGE, &table);) {
        if (table.version > 0) {
            tables.status = want_table(p, &table);
        }
    }
    return twi_end_query(&tables);
}

/* ---- Worlds ---- */

static tw_status want_piece(const tw_bytes *rows, int64_t world, int64_t first_tick, void *user) {
    planning *p = user;
    twi_extract_piece piece = {world, first_tick, twi_hash(rows->data, rows->size)};
    char key[TWI_PIECE_KEY];
    twi_bucket_object *missing = NULL;
    twi_name_piece(&piece, key);
    TW_TRY(twi_want_object(p->inventory, key, piece.hash, TWI_PUT_PART, &missing));
    if (missing) {
        TW_TRY(twi_compress_extract(rows, &missing->bytes));
    }
    twi_writer list = {.bytes = &p->lists};
    twi_put_extract_piece(&list, &piece);
    return list.status;
}

static tw_status want_worlds(planning *p, tw_bytes *frame) {
    TW_TRY(twi_extract_worlds(p->db, want_piece, p));
    TW_TRY(tw_bytes_append(&p->lists, "", 1));
    TW_TRY(twi_extract_lists(p->db, &p->lists));
    return twi_compress_extract(&p->lists, frame);
}

/* ---- All together ---- */

/* What readers of older versions may still need stays for as long as the folder keeps it. */
static tw_status mark_needless(const planning *p) {
    for (size_t i = 0; i < p->inventory->objects.count; i++) {
        twi_bucket_object *object = &p->inventory->objects.items[i];
        if (!object->is_ours || object->is_wanted) {
            continue;
        }
        twi_path path;
        TW_TRY(twi_make_path(&path, "%s/%s", p->store->folder.text, object->key));
        if (!object->is_listed || is_gone(p, &path)) {
            object->task = TWI_DELETE_OBJECT;
        }
    }
    return twi_expect_in_place(p->store);
}

/* With the table writer claimed. A transaction has its view of the catalog from its first read. */
static tw_status seal_and_look(planning *p) {
    p->store->is_sealing_for_bucket = true;
    tw_status status = twi_seal_claimed(p->store);
    p->store->is_sealing_for_bucket = false;
    TW_TRY(status);
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(p->store, &db));
    p->db = db;
    return twi_last_serial(db, &(int64_t){0});
}

static tw_status make_plan(planning *p, twi_bucket_plan *plan) {
    twi_claim_table_writer(p->store);
    tw_status status = seal_and_look(p);
    twi_return_table_writer(p->store);
    TW_TRY(status);
    if (p->bucket->serial == 0) {
        p->bucket->began = twi_wall_milliseconds();
    }
    TW_TRY(twi_stamp_catalog(p->db, &plan->stamp));
    TW_TRY(want_tables(p));
    TW_TRY(want_worlds(p, &plan->frame));
    return mark_needless(p);
}

tw_status twi_plan_bucket(tw_store *store, twi_bucket_row *bucket, twi_inventory *inventory,
                          twi_bucket_plan *plan) {
    planning p = {store, bucket, .inventory = inventory};
    tw_status status = make_plan(&p, plan);
    tw_bytes_free(&p.lists);
    return p.db ? twi_end_read(store, p.db, status) : status;
}
