#include "service/routes/packs.h"

#include <inttypes.h>

#include "base/error.h"
#include "service/routes/shapes.h"
#include "service/worlds/registry.h"
#include "store/pack/pack.h"
#include "store/pack/unpack.h"

#define PACK_MEDIA "application/vnd.tickwood.pack"

/* A pack may be small and its world large, so unpacking is charged by what it writes. */
enum { PACK_COST = 50, ROWS_PER_COST = 10000, ROWS_PER_RECORD = 100 };

/* ---- Packing ---- */

static tw_status send_pack(twi_route_call *call, twi_packer *packer) {
    call->reply->content_type = PACK_MEDIA;
    for (;;) {
        const void *bytes = NULL;
        size_t size = 0;
        int64_t done = 0, total = 0;
        TW_TRY(twi_next_of_pack(packer, &bytes, &size));
        if (size == 0) {
            return TW_OK;
        }
        TW_TRY(twi_send_piece(call, bytes, size));
        twi_packing_progress(packer, &done, &total);
        TW_TRY(twi_report_progress(call, done, total));
    }
}

/* It is audited before the first byte leaves, so that hanging up hides nothing. */
static tw_status get_pack(twi_route_call *call) {
    twi_served *served = call->served;
    if (served->storage.history != TWI_DURABLE) {
        return tw_fail(TW_UNSUPPORTED, "only a durable world can be packed, and \"%s\" is not one",
                       served->name);
    }
    TW_TRY(twi_make_room_for_past(call));
    TW_TRY(twi_sync_served(served));
    TW_TRY(twi_charge(&call->bill, PACK_COST, 0));
    twi_audit(call, "pack_world", served->name, served->id.text);
    TW_TRY(twi_settle_call(call));
    twi_packer *packer = NULL;
    tw_status status = twi_open_packer(call->service->store, served->id.text, &packer);
    if (status == TW_OK) {
        status = send_pack(call, packer);
    }
    twi_close_packer(&packer);
    return status;
}

/* ---- Unpacking ---- */

typedef struct arrival {
    twi_route_call *call;
    const char *action;
    twi_unpacker *unpacker;
    twi_served *served;
    uint64_t unpaid_rows;
    uint64_t waiting; /* commands */
} arrival;

static tw_status choose_options(const twi_route_call *call, tw_stored_options *options) {
    const char *backend = twi_text_member(call->args, "backend");
    *options = (tw_stored_options){.name = twi_text_member(call->args, "name"),
                                   .name_space = twi_text_member(call->args, "namespace")};
    if (backend) {
        options->backend = strcmp(backend, tw_backend_name(TW_LANCE)) == 0 ? TW_LANCE : TW_ICEBERG;
    }
    return options->name ? twi_check_chosen_name("world", options->name) : TW_OK;
}

static tw_status claim_names(arrival *a) {
    const tw_stored_info *info = twi_unpacked_info(a->unpacker);
    if (info->name[0]) {
        TW_TRY(twi_at(twi_check_chosen_name("world", info->name), "give this one another name"));
    }
    TW_TRY(twi_served_create(a->call->service, NULL, &a->served));
    twi_name_stored(a->served, info);
    return twi_claim_names(a->served);
}

/* A world whose queue cannot be loaded could not be stepped or read. */
static tw_status check_waiting(arrival *a, const char *type_name) {
    const twi_command_type *type;
    uint64_t most = a->call->service->options.limits.waiting;
    TW_TRY(twi_at(twi_find_command_type(type_name, &type), "a command in the pack"));
    if (++a->waiting > most) {
        return tw_fail(TW_LIMIT, "the pack has more than the %" PRIu64 " commands that may wait",
                       most);
    }
    return TW_OK;
}

static tw_status take_records(arrival *a) {
    for (twi_unpacked_record record = {0}; !record.is_last;) {
        TW_TRY(twi_unpack_record(a->unpacker, &record));
        if (record.waiting_type) {
            TW_TRY(check_waiting(a, record.waiting_type));
        }
        a->unpaid_rows += record.entities + ROWS_PER_RECORD;
        TW_TRY(twi_charge(&a->call->bill, (int64_t)(a->unpaid_rows / ROWS_PER_COST), 0));
        a->unpaid_rows %= ROWS_PER_COST;
        TW_TRY(twi_report_progress(a->call, record.done, record.total));
    }
    return TW_OK;
}

static tw_status reply_and_settle(twi_db *db, void *user) {
    arrival *a = user;
    twi_route_call *call = a->call;
    twi_describe_stored(a->served, twi_unpacked_info(a->unpacker), twi_unpacked_note(a->unpacker));
    twi_put_world(&call->out, a->served);
    twi_put_close(&call->out, '}');
    twi_audit(call, a->action, a->served->name, a->served->id.text);
    return twi_settle_in(db, call);
}

static tw_status receive(arrival *a) {
    TW_TRY(claim_names(a));
    TW_TRY(take_records(a));
    TW_TRY(twi_finish_unpacking(a->unpacker, reply_and_settle, a));
    twi_mark_settled(a->call);
    twi_list_world(a->served);
    return TW_OK;
}

tw_status twi_receive_world(twi_route_call *call, const char *action, twi_pack_reader *read,
                            void *user) {
    tw_stored_options options;
    TW_TRY(choose_options(call, &options));
    TW_TRY(twi_charge(&call->bill, TWI_CREATE_COST, 0));
    arrival a = {.call = call, .action = action};
    tw_status status = twi_open_unpacker(call->service->store, read, user, &options, &a.unpacker);
    if (status == TW_OK) {
        status = receive(&a);
    }
    if (status != TW_OK && a.served) {
        twi_give_up_names(a.served);
    }
    twi_served_release(a.served);
    twi_close_unpacker(&a.unpacker);
    return status;
}

typedef struct upload {
    twi_route_call *call;
    twi_reader piece;
} upload;

static tw_status read_body(void *bytes, size_t size, size_t *got, void *user) {
    upload *from = user;
    if (from->piece.left == 0) {
        const char *piece = NULL;
        TW_TRY(twi_next_piece(from->call, &piece, &from->piece.left));
        from->piece.at = (const uint8_t *)piece;
    }
    *got = twi_min(size, from->piece.left);
    memcpy(bytes, twi_take(&from->piece, *got), *got);
    return TW_OK;
}

static tw_status unpack(twi_route_call *call) {
    if (call->service->options.short_lived) { /* the limit is for what a server spools */
        call->body_limit = UINT64_MAX;
    }
    tw_status status = twi_receive_world(call, "unpack_world", read_body, &(upload){.call = call});
    if (status == TW_CORRUPT) { /* which otherwise blames the server */
        call->http_status = 400;
    }
    return status;
}

/* clang-format off */
const twi_json_shape twi_arrival_members[] = {
    TWI_MAY("name", TWI_A_STRING, "In place of the one that it had."),
    TWI_MAY("backend", TWI_A_STRING, "By default, as it was.", .choices = "lance|iceberg"),
    TWI_MAY("namespace", TWI_A_STRING, "By default, as it was."),
    {0}};

const twi_route twi_pack_routes[] = {
    {"GET", "/worlds/{world}/pack", "pack_world", "The world and its history, as one file", TWI_READ,
     .media = PACK_MEDIA, .handle = get_pack},

    {"POST", "/unpack", "unpack_world", "Add the world of a pack", TWI_MANAGE,
     .retry = TWI_ONCE, .upload = PACK_MEDIA, .is_import = true,
     .query = twi_arrival_members, .reply = &twi_world_shape, .handle = unpack},

    {0}};
/* clang-format on */
