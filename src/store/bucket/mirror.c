/* A round compares the bucket with the plan, claims the prefix, puts what is missing, commits the
 * contents, and only then deletes. It can be cut off anywhere, and the next round goes on.
 *
 * Three things keep it from harming what is not its own:
 *
 *   - A claim is a random id, new in each round. The catalog notes it, and then it is swapped into
 *     the bucket's contents. A store goes on only if it finds a claim that it noted. So another
 *     store is refused, and so is a copy of this folder once either has published.
 *   - Every put has a condition: that there is no such object, or that it is the one just seen.
 *   - The catalog notes each key before it is put, and the object is marked with the store's id. An
 *     object is replaced or deleted only if both say that it is this store's. */
#include "store/bucket/mirror.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "store/bucket/contents.h"
#include "store/bucket/plan.h"
#include "store/s3/transfers.h"

enum { MOST_PLANS = 5 }; /* that one call makes, if gc keeps overtaking them */

typedef struct mirror {
    tw_store *store;
    twi_s3 *s3;
    twi_bucket_row *bucket;
    bool may_begin;
    twi_bucket_contents found;
    twi_inventory inventory;
    twi_bucket_plan plan;
    tw_id claim;
    TWI_ARRAY(twi_bucket_object *) due; /* the objects of one stage */
    tw_bytes staged;
    atomic_uint_least64_t written, deleted;
    atomic_bool has_lost_file; /* of the folder's, perhaps to gc */
} mirror;

/* ---- Whose is it? ---- */

static tw_status taken(const mirror *m) {
    return tw_fail(TW_EXISTS,
                   "another data folder, or a copy of this one, has published to %s: choose "
                   "another prefix",
                   m->bucket->url);
}

static tw_status recall(twi_db *db, void *user) {
    mirror *m = user;
    bool is_ours = !m->found.etag.text[0];
    if (!is_ours) {
        TW_TRY(twi_has_claim(db, m->bucket->serial, m->found.claim.text, &is_ours));
    }
    return is_ours ? twi_recall_objects(&m->inventory, db, m->bucket->serial) : taken(m);
}

static tw_status put_contents(mirror *m, twi_reader frame) {
    tw_status status = twi_put_contents(m->s3, &m->claim, frame, &m->found.etag);
    return status == TW_EXISTS ? taken(m) : status;
}

static twi_s3_label mark_for(const mirror *m, const twi_bucket_object *object) {
    twi_s3_label mark;
    snprintf(mark.text, sizeof mark.text, "%s.%016" PRIx64, m->store->id.text, object->content);
    return mark;
}

static bool is_our_mark(const mirror *m, const twi_s3_label *mark) {
    return strncmp(mark->text, m->store->id.text, sizeof m->store->id.text - 1) == 0;
}

/* ---- One object; on any thread ---- */

static tw_status send_object(mirror *m, twi_s3 *s3, twi_bucket_object *object,
                             const char *replaces) {
    twi_s3_label mark = mark_for(m, object);
    twi_upload upload = {object->key,        NULL,      object->bytes.data,
                         object->bytes.size, mark.text, replaces};
    twi_file file = {0};
    if (object->task == TWI_PUT_FILE) {
        twi_path path;
        TW_TRY(twi_make_path(&path, "%s/%s", m->store->folder.text, object->key));
        tw_status opened = twi_open_stored(&file, &m->store->disk, path.text);
        if (opened == TW_CORRUPT) {
            m->has_lost_file = true;
        }
        TW_TRY(opened);
        upload.file = &file;
        upload.size = object->size;
    }
    tw_status status = twi_put_object(s3, &upload, &object->etag);
    twi_file_close(&file);
    m->written += status == TW_OK;
    return status;
}

static tw_status put_object(mirror *m, twi_s3 *s3, twi_bucket_object *object) {
    if (!object->is_listed) {
        return send_object(m, s3, object, NULL);
    }
    twi_s3_label etag, mark, wanted = mark_for(m, object);
    TW_TRY(twi_inspect_object(s3, object->key, &etag, &mark));
    if (!is_our_mark(m, &mark)) {
        return tw_fail(TW_EXISTS, "cannot write %s/%s: someone else has written it", m->bucket->url,
                       object->key);
    }
    if (strcmp(mark.text, wanted.text) != 0) {
        return send_object(m, s3, object, etag.text);
    }
    object->etag = etag; /* it arrived in a round that was cut off */
    return TW_OK;
}

static tw_status delete_object(mirror *m, twi_s3 *s3, const twi_bucket_object *object) {
    twi_s3_label etag, mark;
    if (!object->is_listed) {
        return TW_OK;
    }
    tw_status status = twi_inspect_object(s3, object->key, &etag, &mark);
    if (status == TW_OK && is_our_mark(m, &mark)) {
        status = twi_delete_object(s3, object->key);
        m->deleted += status == TW_OK;
    }
    return status == TW_NOT_FOUND ? TW_OK : status;
}

static tw_status do_task(twi_s3 *s3, size_t number, void *user) {
    mirror *m = user;
    twi_bucket_object *object = m->due.items[number];
    TW_TRY(object->task == TWI_DELETE_OBJECT ? delete_object(m, s3, object)
                                             : put_object(m, s3, object));
    object->is_done = true;
    return TW_OK;
}

/* ---- The round ---- */

static tw_status list_due(mirror *m, twi_object_task first, twi_object_task last) {
    m->due.count = 0;
    for (size_t i = 0; i < m->inventory.objects.count; i++) {
        twi_bucket_object *object = &m->inventory.objects.items[i];
        if (object->task >= first && object->task <= last) {
            TW_TRY(TWI_RESERVE(NULL, &m->due, 1));
            m->due.items[m->due.count++] = object;
        }
    }
    return TW_OK;
}

static tw_status do_tasks(mirror *m, twi_object_task first, twi_object_task last) {
    TW_TRY(list_due(m, first, last));
    return twi_run_transfers(m->s3, m->due.count, do_task, m);
}

static tw_status commit_staged(mirror *m) {
    tw_status status = twi_commit_staged(m->store, &m->staged, NULL, NULL);
    m->staged.size = 0;
    return status;
}

static tw_status insert_bucket(twi_db *db, void *bucket) {
    return twi_insert_bucket(db, bucket);
}

static tw_status note_intentions(mirror *m) {
    if (m->bucket->serial == 0) {
        twi_bucket_row added = *m->bucket;
        TW_TRY(twi_catalog_write(m->store, insert_bucket, &added));
        m->bucket->serial = added.serial;
    }
    tw_make_id(&m->claim);
    TW_TRY(twi_stage_claim(&m->staged, m->bucket->serial, m->claim.text));
    TW_TRY(list_due(m, TWI_PUT_FILE, TWI_PUT_HINT));
    for (size_t i = 0; i < m->due.count; i++) {
        twi_object_row row = {m->due.items[i]->key, m->due.items[i]->content, ""};
        TW_TRY(twi_stage_object(&m->staged, m->bucket->serial, &row));
    }
    return commit_staged(m);
}

static tw_status change_bucket(mirror *m) {
    TW_TRY(put_contents(m, m->found.frame));
    TW_TRY(twi_stage_spent_claim(&m->staged, m->bucket->serial, m->found.claim.text));
    TW_TRY(do_tasks(m, TWI_PUT_FILE, TWI_PUT_PART));
    TW_TRY(do_tasks(m, TWI_PUT_COMMIT, TWI_PUT_COMMIT));
    TW_TRY(do_tasks(m, TWI_PUT_HINT, TWI_PUT_HINT));
    TW_TRY(put_contents(m, (twi_reader){m->plan.frame.data, m->plan.frame.size, false}));
    m->written++;
    return do_tasks(m, TWI_DELETE_OBJECT, TWI_DELETE_OBJECT);
}

static tw_status note_progress(mirror *m, bool has_caught_up) {
    int64_t bucket = m->bucket->serial;
    for (size_t i = 0; i < m->inventory.objects.count; i++) {
        const twi_bucket_object *object = &m->inventory.objects.items[i];
        if (object->is_done && object->task == TWI_DELETE_OBJECT) {
            TW_TRY(twi_stage_lost_object(&m->staged, bucket, object->key));
        } else if (object->is_done) {
            twi_object_row row = {object->key, object->content, object->etag.text};
            TW_TRY(twi_stage_object(&m->staged, bucket, &row));
        }
    }
    if (has_caught_up) {
        TW_TRY(twi_stage_caught_up(&m->staged, bucket, m->plan.stamp));
    }
    return commit_staged(m);
}

static tw_status run_round(mirror *m) {
    TW_TRY(twi_get_contents(m->s3, &m->found));
    if (!m->found.etag.text[0] && !m->may_begin) {
        return tw_fail(TW_NOT_FOUND, "what was published there is gone: check AWS_ENDPOINT_URL, "
                                     "or publish to it again, or stop following it");
    }
    TW_TRY(twi_catalog_read(m->store, recall, m));
    TW_TRY(twi_survey_objects(&m->inventory, m->s3));
    TW_TRY(twi_plan_bucket(m->store, m->bucket, &m->inventory, &m->plan));
    TW_TRY(list_due(m, TWI_PUT_FILE, TWI_DELETE_OBJECT));
    const tw_bytes *frame = &m->plan.frame;
    if (m->due.count == 0 && m->found.frame.left == frame->size &&
        memcmp(m->found.frame.at, frame->data, frame->size) == 0) {
        return note_progress(m, true);
    }
    TW_TRY(note_intentions(m));
    twi_error outcome;
    if (twi_keep_error(change_bucket(m), &outcome) == TW_OK) {
        return note_progress(m, true);
    }
    (void)note_progress(m, false); /* or else the next round finds out for itself */
    return twi_restore_error(&outcome);
}

static void free_mirror(mirror *m) {
    tw_bytes_free(&m->found.bytes);
    tw_bytes_free(&m->plan.frame);
    tw_bytes_free(&m->staged);
    twi_free_inventory(&m->inventory);
    TWI_ARRAY_FREE(NULL, &m->due);
}

tw_status twi_mirror_store(tw_store *store, twi_s3 *s3, twi_bucket_row *bucket, bool may_begin,
                           tw_published *published) {
    tw_status status = TW_OK;
    bool is_overtaken = true;
    for (int plans = 0; is_overtaken && plans < MOST_PLANS; plans++) {
        mirror m = {store, s3, bucket, .may_begin = may_begin};
        status = run_round(&m);
        is_overtaken = status == TW_CORRUPT && m.has_lost_file;
        published->objects_written += m.written;
        published->objects_deleted += m.deleted;
        free_mirror(&m);
    }
    published->bytes_sent += s3->sent;
    published->requests += s3->requests;
    return status;
}
