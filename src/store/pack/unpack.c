#include "store/pack/unpack.h"

#include <stdio.h>

#include "base/error.h"
#include "format/json_read.h"
#include "store/pack/annex.h"
#include "store/pack/pack.h"
#include "store/pack/rebuild.h"

struct twi_unpacker {
    tw_store *store;
    tw_stored_options options;
    twi_frame_reader frames;
    tw_bytes body; /* of the record at hand */
    tw_bytes note;
    tw_stored_info info;
    int64_t first_tick, last_tick; /* as the head has them */
    int64_t command_count;
    twi_annex annex;
    twi_rebuild rebuild;
};

/* ---- The head ---- */

/* By name or id. A removed world has only its id. */
static tw_status is_taken(tw_store *store, const char *name, bool *taken) {
    twi_stored stored;
    tw_status status = twi_locate(store, name, TW_EARLIEST, &stored);
    *taken = status == TW_OK;
    return status == TW_NOT_FOUND ? TW_OK : status;
}

tw_status twi_expect_free_name(tw_store *store, const char *name) {
    bool taken = false;
    TW_TRY(is_taken(store, name, &taken));
    if (taken) {
        return tw_fail(TW_EXISTS, "there is a world \"%s\" already: give this one another name",
                       name);
    }
    return TW_OK;
}

static tw_status choose_name(twi_unpacker *u, const char *packed) {
    const char *name = u->options.name ? u->options.name : packed;
    if (!*name) {
        return TW_OK;
    }
    if (twi_check_stored_options(&(tw_stored_options){.name = name}) != TW_OK) {
        return twi_refuse_pack("its world has a name that none may have");
    }
    TW_TRY(twi_expect_free_name(u->store, name));
    snprintf(u->info.name, sizeof u->info.name, "%s", name);
    return TW_OK;
}

/* The tables must never have two worlds' rows under one id. */
static tw_status choose_id(twi_unpacker *u, const char *packed) {
    const char *id = u->options.id ? u->options.id : packed;
    bool taken = false;
    TW_TRY(is_taken(u->store, id, &taken));
    if (taken && u->options.id) {
        return tw_fail(TW_EXISTS, "there is a world \"%s\" already", id);
    }
    memcpy(u->info.id.text, id, sizeof u->info.id.text);
    if (taken) {
        tw_make_id(&u->info.id);
    }
    return TW_OK;
}

static tw_status take_head(twi_unpacker *u) {
    twi_pack_record record;
    TW_TRY(twi_take_pack_header(&u->frames));
    TW_TRY(twi_take_pack_record(&u->frames, &u->body, &record));
    if (record.kind != TWI_PACK_HEAD) {
        return twi_refuse_pack("it has no head");
    }
    TW_TRY(choose_name(u, record.head.name));
    TW_TRY(choose_id(u, record.head.id));
    u->first_tick = record.head.first_tick;
    u->last_tick = record.head.last_tick;
    const char *note = u->options.note ? u->options.note : record.head.note;
    return tw_bytes_append(&u->note, note, strlen(note) + 1);
}

tw_status twi_open_unpacker(tw_store *store, twi_pack_reader *read, void *user,
                            const tw_stored_options *options, twi_unpacker **unpacker) {
    twi_unpacker *u = *unpacker = twi_alloc_zeroed(NULL, sizeof *u);
    if (!u) {
        return TW_NO_MEMORY;
    }
    u->store = store;
    u->options = options ? *options : (tw_stored_options){0};
    u->frames = (twi_frame_reader){.read = read, .user = user};
    if (store->options.allocator.allocate) { /* so that a limit on worlds bounds a record too */
        u->body.allocator = &store->options.allocator;
    }
    TW_TRY(twi_expect_writable(store));
    TW_TRY(twi_check_stored_options(&u->options));
    if (u->options.parent || u->options.record_every) {
        return tw_fail(TW_INVALID, "an unpacked world has the parent and record_every of its pack");
    }
    TW_TRY(take_head(u));
    TW_TRY(twi_open_annex(store, &u->annex));
    twi_begin_rebuild(&u->rebuild, store, u->annex.store);
    return TW_OK;
}

void twi_close_unpacker(twi_unpacker **unpacker) {
    twi_unpacker *u = *unpacker;
    if (!u) {
        return;
    }
    twi_error cause = *twi_last_error();
    twi_free_rebuild(&u->rebuild);
    twi_remove_annex(&u->annex);
    twi_free_frame_reader(&u->frames);
    tw_bytes_free(&u->body);
    tw_bytes_free(&u->note);
    twi_free(NULL, u, sizeof *u);
    *unpacker = NULL;
    *twi_last_error() = cause;
}

const tw_stored_info *twi_unpacked_info(const twi_unpacker *unpacker) {
    return &unpacker->info;
}

const char *twi_unpacked_note(const twi_unpacker *unpacker) {
    return (const char *)unpacker->note.data;
}

/* ---- The other records ---- */

/* A server puts these texts into its replies as they are. */
static tw_status expect_json(const char *text) {
    json_t *value = NULL;
    tw_status status = twi_json_parse(text, strlen(text), &value);
    json_decref(value);
    if (status != TW_OK && !twi_is_temporary(status)) {
        return twi_refuse_pack("a command's payload or result is not JSON");
    }
    return status;
}

static tw_status add_command(twi_unpacker *u, twi_command_row *command) {
    TW_TRY(expect_json(command->payload));
    if (command->result) {
        TW_TRY(expect_json(command->result));
    }
    if (u->command_count == 0) {
        TW_TRY(twi_prepare_server_tables(u->annex.store));
    }
    command->number = ++u->command_count;
    return twi_stage_command(&u->rebuild.writer.staged, u->info.id.text, command);
}

static tw_status add_generation(twi_unpacker *u, const twi_pack_generation *generation) {
    if (twi_check_stored_options(&(tw_stored_options){.name_space = generation->name_space}) !=
        TW_OK) {
        return twi_refuse_pack("it has a namespace that none may have");
    }
    tw_stored_info info = u->info;
    if (generation->is_ancestor) {
        info = (tw_stored_info){.removed = true};
        tw_make_id(&info.id);
    }
    info.forked_at = generation->forked_at;
    info.record_every = generation->record_every;
    info.backend = u->options.backend ? u->options.backend : generation->backend;
    snprintf(info.name_space, sizeof info.name_space, "%s",
             u->options.name_space ? u->options.name_space : generation->name_space);
    return twi_rebuild_generation(&u->rebuild, &info);
}

static tw_status add_present(twi_unpacker *u, const twi_pack_present *present) {
    TW_TRY(twi_expect_pack_end(&u->frames));
    return twi_rebuild_present(&u->rebuild, present, twi_unpacked_note(u));
}

static tw_status add_record(twi_unpacker *u, twi_pack_record *record,
                            twi_unpacked_record *unpacked) {
    switch (record->kind) {
    case TWI_PACK_COMMAND:
        unpacked->waiting_type = twi_is_waiting(&record->command) ? record->command.type : NULL;
        return add_command(u, &record->command);
    case TWI_PACK_GENERATION:
        return add_generation(u, &record->generation);
    case TWI_PACK_TICK:
        TW_TRY(twi_rebuild_tick(&u->rebuild, &record->tick));
        unpacked->entities = record->tick.state.left > 0 ? tw_entity_count(u->rebuild.world) : 0;
        return TW_OK;
    case TWI_PACK_GAP:
        return twi_rebuild_gap(&u->rebuild, record->gap);
    case TWI_PACK_PRESENT:
        unpacked->is_last = true;
        return add_present(u, &record->present);
    default:
        return twi_refuse_pack("it has a second head");
    }
}

tw_status twi_unpack_record(twi_unpacker *unpacker, twi_unpacked_record *unpacked) {
    twi_unpacker *u = unpacker;
    *unpacked = (twi_unpacked_record){.total = u->last_tick + 1 - u->first_tick};
    twi_pack_record record;
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_take_pack_record(&u->frames, &u->body, &record));
    TW_TRY(add_record(u, &record, unpacked));
    int64_t done = u->rebuild.next_tick - u->first_tick;
    unpacked->done = done < 0 ? 0 : done < unpacked->total ? done : unpacked->total;
    return twi_commit_if_due(&u->rebuild);
}

typedef struct ending {
    twi_unpacker *unpacker;
    twi_transaction *also;
    void *user;
} ending;

/* In the commit's own transaction, so that nothing can fail after it. */
static tw_status read_back(twi_db *db, void *user) {
    const ending *end = user;
    twi_stored stored;
    TW_TRY(twi_world_by_name(db, end->unpacker->info.id.text, &stored));
    end->unpacker->info = stored.info;
    return end->also ? end->also(db, end->user) : TW_OK;
}

tw_status twi_finish_unpacking(twi_unpacker *unpacker, twi_transaction *also, void *user) {
    return twi_adopt_annex(&unpacker->annex, unpacker->command_count, read_back,
                           &(ending){unpacker, also, user});
}

/* ---- All at once ---- */

static tw_status unpack_all(twi_unpacker *u, tw_stored_info *info) {
    for (twi_unpacked_record record = {0}; !record.is_last;) {
        TW_TRY(twi_unpack_record(u, &record));
    }
    TW_TRY(twi_finish_unpacking(u, NULL, NULL));
    if (info) {
        *info = u->info;
    }
    return TW_OK;
}

tw_status tw_store_unpack(tw_store *store,
                          tw_status (*read)(void *bytes, size_t size, size_t *got, void *user),
                          void *user, const tw_stored_options *options, tw_stored_info *info) {
    twi_unpacker *unpacker = NULL;
    tw_status status = twi_open_unpacker(store, read, user, options, &unpacker);
    if (status == TW_OK) {
        status = unpack_all(unpacker, info);
    }
    twi_close_unpacker(&unpacker);
    return status;
}

tw_status twi_copy_world(tw_store *from, const char *name, tw_store *to,
                         const tw_stored_options *options, tw_stored_info *info) {
    twi_packer *packer = NULL;
    tw_status status = twi_open_packer(from, name, &packer);
    if (status == TW_OK) {
        status = tw_store_unpack(to, twi_read_packer, packer, options, info);
    }
    twi_close_packer(&packer);
    return status;
}
