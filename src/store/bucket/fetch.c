#include "store/bucket/fetch.h"

#include "base/error.h"
#include "base/hash.h"
#include "store/bucket/contents.h"
#include "store/bucket/ranges.h"
#include "store/catalog/extract.h"
#include "store/id.h"
#include "store/pack/unpack.h"
#include "store/s3/transfers.h"
#include "tickwood/bucket.h"

enum {
    ATTEMPTS = 5, /* the publisher may replace a piece just before it is asked for */
    SEARCHED_KEYS = 1000,
    USUAL_PIECE_BYTES = 8 << 20 /* the most that several threads may each hold */
};

typedef struct wanted_piece {
    twi_extract_piece piece;
    bool is_put_off;
} wanted_piece;

typedef struct visit {
    const char *name; /* of the world that is fetched */
    const char *new_name;
    twi_s3_settings settings;
    twi_s3 s3;
    twi_bucket_contents contents;
    tw_bytes lists;
    twi_db *db;
    twi_mutex loading;  /* of `db`, while pieces arrive */
    twi_map last_ticks; /* that are needed of the world and of each ancestor, by serial */
    TWI_ARRAY(wanted_piece) pieces;
} visit;

static tw_status begin_visit(visit *v, const char *url) {
    twi_mutex_init(&v->loading);
    TW_TRY(twi_parse_s3_location(url, &v->s3.location));
    TW_TRY(twi_read_s3_settings(&v->settings));
    TW_TRY(twi_open_s3(&v->s3, url, &v->settings));
    return twi_get_contents(&v->s3, &v->contents);
}

static void end_visit(visit *v) {
    twi_close_s3(&v->s3);
    twi_db_close(&v->db);
    tw_bytes_free(&v->contents.bytes);
    tw_bytes_free(&v->lists);
    twi_map_free(&v->last_ticks);
    TWI_ARRAY_FREE(NULL, &v->pieces);
    twi_mutex_destroy(&v->loading);
}

static tw_status blame(const visit *v, const char *key, tw_status status) {
    return status == TW_CORRUPT ? twi_at(status, "%s/%s", v->s3.location.url, key) : status;
}

/* ---- The lists ---- */

static tw_status load_lists(visit *v) {
    TW_TRY(twi_expand_extract(v->contents.frame, TWI_MOST_EXTRACT_BYTES, &v->lists));
    twi_reader rows = {v->lists.data, v->lists.size, false};
    while (twi_take_extract_piece(&rows, &(twi_extract_piece){0})) {
    }
    return rows.failed ? tw_fail(TW_CORRUPT, "it is damaged") : twi_load_extract(v->db, rows);
}

typedef struct search {
    size_t seen;
    twi_path below;
} search;

static tw_status look_for_contents(const char *key, const twi_s3_label *etag TW_I_UNUSED,
                                   void *user) {
    search *s = user;
    const char *ending = strstr(key, "/" TWI_CONTENTS_KEY);
    if (ending) {
        TW_TRY(twi_make_path(&s->below, "%.*s", (int)(ending - key), key));
    }
    return ending || ++s->seen == SEARCHED_KEYS ? TW_FAILED : TW_OK;
}

/* The prefix of a sweep is an easy mistake for that of an episode. */
static tw_status nothing_there(visit *v) {
    search s = {0};
    const char *url = v->s3.location.url;
    tw_status status = twi_list_objects(&v->s3, look_for_contents, &s);
    if (twi_is_temporary(status)) {
        return status;
    }
    if (s.below.text[0]) {
        return tw_fail(TW_NOT_FOUND,
                       "no data folder was published to %s itself, but one was to %s/%s", url, url,
                       s.below.text);
    }
    return tw_fail(TW_NOT_FOUND, "no data folder was published to %s", url);
}

/* Makes a catalog at `path` that has the bucket's worlds, but none of their ticks. */
static tw_status make_catalog(visit *v, const twi_disk *disk, const char *path) {
    if (!v->contents.etag.text[0]) {
        return nothing_there(v);
    }
    if (v->contents.frame.left == 0) {
        return tw_fail(TW_NOT_FOUND, "no publishing to %s has finished yet", v->s3.location.url);
    }
    TW_TRY(twi_db_open(disk, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &v->db));
    TW_TRY(twi_prepare_for_extracts(v->db, v->s3.location.url));
    return blame(v, TWI_CONTENTS_KEY, load_lists(v));
}

static bool is_utf8(const char *text) {
    return twi_utf8_prefix(text, strlen(text)) == strlen(text);
}

/* What is only listed passes none of the checks of unpacking. */
static tw_status check_listed(const visit *v, const tw_stored_info *info) {
    bool has_ids =
        twi_is_id(info->id.text) && (!info->parent_id.text[0] || twi_is_id(info->parent_id.text));
    if (has_ids && tw_backend_name(info->backend) && is_utf8(info->name) &&
        is_utf8(info->name_space)) {
        return TW_OK;
    }
    return blame(v, TWI_CONTENTS_KEY, tw_fail(TW_CORRUPT, "it lists a world that cannot be"));
}

static tw_status list_worlds(visit *v, const char *url,
                             tw_status (*each)(const tw_stored_info *info, void *user),
                             void *user) {
    TW_TRY(begin_visit(v, url));
    TW_TRY(make_catalog(v, &(twi_disk){0}, ":memory:"));
    twi_query worlds = {.db = v->db};
    for (twi_stored stored; twi_next_world(&worlds, false, &stored);) {
        worlds.status = check_listed(v, &stored.info);
        if (worlds.status == TW_OK) {
            worlds.status = each(&stored.info, user);
        }
    }
    return twi_end_query(&worlds);
}

tw_status tw_bucket_list(const char *url, tw_status (*each)(const tw_stored_info *info, void *user),
                         void *user) {
    visit v = {0};
    tw_status status = list_worlds(&v, url, each, user);
    end_visit(&v);
    return status;
}

/* ---- One world ---- */

/* An ancestor is needed through the tick that its heir was forked at. */
static tw_status trace_lineage(visit *v, twi_stored at) {
    for (int64_t last = INT64_MAX;;) {
        twi_map_entry *entry = twi_map_insert(&v->last_ticks, (uint64_t)at.serial);
        if (!entry) {
            return TW_NO_MEMORY;
        }
        entry->number = (uint64_t)last;
        if (at.base == 0) {
            return TW_OK;
        }
        last = at.info.forked_at;
        TW_TRY(twi_move_to_base(v->db, &at));
    }
}

static tw_status choose_pieces(visit *v) {
    twi_reader list = {v->lists.data, v->lists.size, false};
    for (twi_extract_piece piece; twi_take_extract_piece(&list, &piece);) {
        const twi_map_entry *last = twi_map_find(&v->last_ticks, (uint64_t)piece.world);
        if (last && piece.first_tick <= (int64_t)last->number) {
            TW_TRY(TWI_RESERVE(NULL, &v->pieces, 1));
            v->pieces.items[v->pieces.count++] = (wanted_piece){.piece = piece};
        }
    }
    return TW_OK;
}

static tw_status load_piece(visit *v, const tw_bytes *rows, uint64_t hash) {
    if (twi_hash(rows->data, rows->size) != hash) {
        return tw_fail(TW_CORRUPT, "it is not what its name says");
    }
    twi_mutex_lock(&v->loading);
    tw_status status = twi_load_extract(v->db, (twi_reader){rows->data, rows->size, false});
    twi_mutex_unlock(&v->loading);
    return status;
}

/* One that has more than `most` bytes is TW_CORRUPT, before any of it is loaded. */
static tw_status get_piece(visit *v, twi_s3 *s3, const twi_extract_piece *piece, size_t most) {
    char key[TWI_PIECE_KEY];
    twi_name_piece(piece, key);
    tw_bytes frame = {0}, rows = {0};
    tw_status status = twi_get_object(s3, key, most, &frame, NULL);
    if (status == TW_OK) {
        status = twi_expand_extract((twi_reader){frame.data, frame.size, false}, most, &rows);
        status = blame(v, key, status == TW_OK ? load_piece(v, &rows, piece->hash) : status);
    }
    tw_bytes_free(&frame);
    tw_bytes_free(&rows);
    return status;
}

/* A piece is large only if one row is. Those are put off, to be got one at a time. */
static tw_status get_usual_piece(twi_s3 *s3, size_t number, void *user) {
    visit *v = user;
    wanted_piece *wanted = &v->pieces.items[number];
    tw_status status = get_piece(v, s3, &wanted->piece, USUAL_PIECE_BYTES);
    wanted->is_put_off = status == TW_CORRUPT;
    return wanted->is_put_off ? TW_OK : status;
}

static tw_status get_pieces(visit *v) {
    TW_TRY(twi_run_transfers(&v->s3, v->pieces.count, get_usual_piece, v));
    for (size_t i = 0; i < v->pieces.count; i++) {
        if (v->pieces.items[i].is_put_off) {
            TW_TRY(get_piece(v, &v->s3, &v->pieces.items[i].piece, TWI_MOST_EXTRACT_BYTES));
        }
    }
    return TW_OK;
}

static tw_status get_history(visit *v, const twi_annex *annex) {
    TW_TRY(choose_pieces(v));
    TW_TRY(get_pieces(v));
    for (size_t i = 0; i < v->last_ticks.capacity; i++) {
        const twi_map_entry *last = &v->last_ticks.entries[i];
        if (last->key) {
            TW_TRY(twi_want_batches(v->db, (int64_t)last->key, (int64_t)last->number));
        }
    }
    return twi_download_batches(&v->s3, v->db, &annex->host->disk, annex->path.text);
}

/* If an object `is_missing`, a later try may fare better. */
static tw_status fill_annex(visit *v, tw_store *host, twi_annex *annex, bool *is_missing) {
    twi_path catalog;
    TW_TRY(twi_place_annex(host, annex));
    TW_TRY(twi_make_folder(&host->disk, annex->path.text));
    TW_TRY(twi_make_path(&catalog, "%s/" TWI_CATALOG_FILE, annex->path.text));
    TW_TRY(make_catalog(v, &host->disk, catalog.text));
    twi_stored wanted;
    TW_TRY(twi_at(twi_world_by_name(v->db, v->name, &wanted), "%s", v->s3.location.url));
    TW_TRY(twi_expect_free_name(host, v->new_name ? v->new_name : wanted.info.name));
    TW_TRY(trace_lineage(v, wanted));
    tw_status status = get_history(v, annex);
    *is_missing = status == TW_NOT_FOUND;
    return *is_missing ? tw_fail(TW_CORRUPT, "%s", tw_error()) : status;
}

tw_status twi_download_world(tw_store *host, const char *url, const char *name,
                             const char *new_name, twi_fetched *fetched) {
    *fetched = (twi_fetched){0};
    TW_TRY(twi_expect_writable(host));
    if (!name) {
        return tw_fail(TW_INVALID, "name the world to fetch");
    }
    twi_annex *annex = &fetched->annex;
    twi_s3_label tried = {""};
    tw_status status = TW_OK;
    bool tries_again = true;
    for (int attempt = 0; attempt < ATTEMPTS && tries_again; attempt++) {
        visit v = {name, .new_name = new_name};
        tries_again = false;
        twi_remove_annex(annex);
        status = begin_visit(&v, url);
        if (status == TW_OK) {
            status = fill_annex(&v, host, annex, &tries_again);
        }
        tries_again &= strcmp(tried.text, v.contents.etag.text) != 0;
        tried = v.contents.etag;
        memcpy(fetched->url, v.s3.location.url, sizeof fetched->url);
        end_visit(&v);
    }
    TW_TRY(status);
    tw_store_options options = {.read_only = true, .allocator = host->options.allocator};
    return twi_store_open(annex->path.text, &options, &host->disk, NULL, &annex->store);
}

/* Only damage is the bucket's: a full disk, say, is the annex's own. */
tw_status twi_end_fetch(twi_fetched *fetched, tw_status status) {
    const char *message = tw_error(), *path = fetched->annex.path.text;
    const char *place = status == TW_CORRUPT && *path ? strstr(message, path) : NULL;
    if (place) {
        tw_fail(status, "%.*s%s%s", (int)(place - message), message, fetched->url,
                place + strlen(path));
    }
    twi_error outcome;
    twi_keep_error(status, &outcome);
    twi_remove_annex(&fetched->annex);
    return twi_restore_error(&outcome);
}

tw_status tw_store_fetch(tw_store *store, const char *url, const char *name,
                         const tw_stored_options *options, tw_stored_info *info) {
    twi_fetched fetched;
    tw_status status =
        twi_download_world(store, url, name, options ? options->name : NULL, &fetched);
    if (status == TW_OK) {
        status = twi_copy_world(fetched.annex.store, name, store, options, info);
    }
    return twi_end_fetch(&fetched, status);
}
