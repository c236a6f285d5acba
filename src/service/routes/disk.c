/* What the data folder takes, and giving room back. */
#include "service/routes/shapes.h"
#include "store/collect/collect.h"

static void put_collected(twi_writer *out, const tw_collected *collected, bool dry_run) {
    twi_put_bool(out, "dry_run", dry_run);
    twi_put_int(out, "bytes", (int64_t)collected->bytes);
    twi_put_int(out, "freed_bytes", (int64_t)collected->freed_bytes);
    twi_put_int(out, "held_bytes", (int64_t)collected->held_bytes);
    twi_put_int(out, "ticks", (int64_t)collected->ticks);
    twi_put_int(out, "held_ticks", (int64_t)collected->held_ticks);
    twi_put_int(out, "worlds", (int64_t)collected->worlds);
    twi_put_close(out, '}');
}

static tw_status put_footprint(const tw_footprint *footprint, void *user) {
    twi_writer *out = user;
    const tw_stored_info *world = footprint->world;
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "world_id", world->id.text);
    twi_put_text(out, "name", world->name[0] ? world->name : world->id.text);
    twi_put_bool(out, "removed", world->removed);
    twi_put_int(out, "ticks", (int64_t)footprint->ticks);
    twi_put_int(out, "bytes", (int64_t)footprint->bytes);
    twi_put_int(out, "shared_bytes", (int64_t)footprint->shared_bytes);
    twi_put_int(out, "needless_bytes", (int64_t)footprint->needless_bytes);
    twi_put_close(out, '}');
    return out->status;
}

static tw_status get_space(twi_route_call *call) {
    tw_collected all;
    twi_put_open(&call->out, NULL, '{');
    twi_put_open(&call->out, "worlds", '[');
    TW_TRY(tw_store_space(call->service->store, put_footprint, &call->out, &all));
    twi_put_close(&call->out, ']');
    twi_put_open(&call->out, "gc", '{');
    put_collected(&call->out, &all, true);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static twi_asker ask(twi_route_call *call, bool dry_run) {
    if (!dry_run) {
        call->service->has_gaps = true;
    }
    return (twi_asker){call->actor->grant.name, twi_now(call->service)};
}

static tw_status collect(twi_route_call *call) {
    bool dry_run = twi_flag_member(call->args, "dry_run");
    tw_collected collected;
    TW_TRY(twi_store_gc(call->service->store, ask(call, dry_run), dry_run, &collected));
    twi_put_open(&call->out, NULL, '{');
    put_collected(&call->out, &collected, dry_run);
    return TW_OK;
}

static tw_status thin(twi_route_call *call) {
    const twi_served *served = call->served;
    if (served->storage.history != TWI_DURABLE) {
        return tw_fail(TW_UNSUPPORTED, "the world \"%s\" is not durable, so it takes no disk",
                       served->name);
    }
    if (!twi_given(call->args, "before") && !twi_given(call->args, "keep_every")) {
        return tw_fail(TW_INVALID, "say which ticks to drop: give before, keep_every or both");
    }
    int64_t before = twi_int_member(call->args, "before", TW_PRESENT);
    uint32_t keep_every = (uint32_t)twi_int_member(call->args, "keep_every", 0);
    bool dry_run = twi_flag_member(call->args, "dry_run");
    tw_collected collected;
    TW_TRY(twi_store_thin(call->service->store, ask(call, dry_run), served->id.text, before,
                          keep_every, dry_run, &collected));
    twi_begin_reply(call);
    put_collected(&call->out, &collected, dry_run);
    return TW_OK;
}

/* ---- The ticks that are left ---- */

typedef struct tick_run {
    int64_t first, last, every;
} tick_run;

static void put_run(twi_writer *out, const tick_run *run) {
    twi_put_open(out, NULL, '{');
    twi_put_int(out, "first", run->first);
    twi_put_int(out, "last", run->last);
    twi_put_int(out, "every", run->every);
    twi_put_close(out, '}');
}

/* Lone ticks at equal distances make one run. */
static tw_status get_ticks(twi_route_call *call) {
    int64_t first, last;
    twi_tick_span kept;
    twi_tick_range(call->served, &first, &last);
    TW_TRY(twi_kept_ticks(call->served, first, last, &kept));
    tick_run run = {kept.first, kept.last, 1};
    twi_put_open(&call->out, NULL, '[');
    while (run.last < last) {
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_kept_ticks(call->served, run.last + 1, last, &kept));
        int64_t distance = kept.first - run.last;
        bool fits = run.first == run.last || distance == run.every;
        if (fits && (kept.first == kept.last || distance == 1)) {
            run = (tick_run){run.first, kept.last, distance};
        } else {
            put_run(&call->out, &run);
            run = (tick_run){kept.first, kept.last, 1};
        }
    }
    put_run(&call->out, &run);
    twi_put_close(&call->out, ']');
    return TW_OK;
}

/* clang-format off */
#define DRY_RUN TWI_MAY("dry_run", TWI_A_FLAG, "Only say what would go.")

static const twi_json_shape collected_members[] = {
    TWI_MUST("dry_run", TWI_A_FLAG, "Nothing was done, and freed_bytes is an estimate."),
    TWI_MUST("bytes", TWI_AN_INTEGER, "In the data folder before."),
    TWI_MUST("freed_bytes", TWI_AN_INTEGER, "By how much it shrank."),
    TWI_MUST("held_bytes", TWI_AN_INTEGER, "In replaced files that a tagged Lance version keeps."),
    TWI_MUST("ticks", TWI_AN_INTEGER, "Dropped."),
    TWI_MUST("held_ticks", TWI_AN_INTEGER, "Given up by a thinning, but read by another world."),
    TWI_MUST("worlds", TWI_AN_INTEGER, "Removed ones, now forgotten."),
    {0}};

const twi_route twi_disk_routes[] = {
    {"GET", "/space", "get_space", "What each stored world takes on the disk", TWI_MONITOR,
     .reply = TWI_OBJECT_OF(
         TWI_MUST("worlds", TWI_A_LIST, "Oldest first, removed ones too.", .of = TWI_OBJECT_OF(
             TWI_WORLD_SHOWN,
             TWI_MUST("name", TWI_A_STRING, "Its id, if it was given none."),
             TWI_MUST("removed", TWI_A_FLAG, ""),
             TWI_MUST("ticks", TWI_AN_INTEGER, "Of its own that are kept."),
             TWI_MUST("bytes", TWI_AN_INTEGER, "Stored under its id."),
             TWI_MUST("shared_bytes", TWI_AN_INTEGER, "Of those, what its forks read too."),
             TWI_MUST("needless_bytes", TWI_AN_INTEGER, "Of those, what gc would give back."))),
         TWI_MUST("gc", TWI_AN_OBJECT, "A dry run.", .of = collected_members)),
     .handle = get_space},

    {"POST", "/gc", "gc", "Delete what no world needs, and merge small files", TWI_MANAGE,
     .only_reads = true, /* in a dry run; a read-only store refuses any other */
     .body = TWI_OBJECT_OF(DRY_RUN),
     .reply = TWI_SHAPE(TWI_AN_OBJECT, .of = collected_members), .handle = collect},

    {"POST", "/worlds/{world}/thin", "thin_world", "Drop some of its past ticks for good",
     TWI_ERASE, .only_reads = true,
     .body = TWI_OBJECT_OF(
         TWI_MAY("before", TWI_A_TICK, "Thin only the ticks before this one."),
         TWI_MAY("keep_every", TWI_AN_INTEGER, "Keep ticks -1, k - 1, 2k - 1 and so on.",
                 .least = 1, .most = UINT32_MAX),
         DRY_RUN),
     .reply = TWI_OBJECT_OF(TWI_WORLD_SHOWN, TWI_ALSO(collected_members)), .handle = thin},

    {"GET", "/worlds/{world}/ticks", "list_ticks", "The ticks that can be read", TWI_READ,
     .reply = TWI_SHAPE(TWI_A_LIST, .of = TWI_OBJECT_OF(
         TWI_MUST("first", TWI_A_TICK, ""),
         TWI_MUST("last", TWI_A_TICK, ""),
         TWI_MUST("every", TWI_AN_INTEGER, "The distance between them."))),
     .handle = get_ticks},

    {0}};
/* clang-format on */
