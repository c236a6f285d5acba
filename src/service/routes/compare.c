/* Replay and diff: does a world agree with itself, and where do two worlds part? */
#include <inttypes.h>

#include "service/routes/shapes.h"
#include "service/worlds/registry.h"

#define KIND_NAMES "entity|component|field|resource|other"

enum { SLICE_NANOSECONDS = 100000000 }; /* a replay can be stopped about this often */

static void put_difference(twi_writer *out, const tw_divergence *found) {
    const tw_difference *difference = &found->difference;
    char text[512];
    if (difference->kind == TW_SAME) {
        twi_put_raw(out, "difference", NULL);
        return;
    }
    twi_put_open(out, "difference", '{');
    twi_put_int(out, "tick", found->tick);
    twi_put_text(
        out, "kind",
        twi_choice_at(KIND_NAMES, (int)difference->kind - TW_DIFFERENT_ENTITY, text, sizeof text));
    twi_put_int_or_null(out, "entity_id", difference->entity != 0, (int64_t)difference->entity);
    twi_put_text(out, "component", difference->component);
    twi_put_text(out, "field", difference->field);
    twi_put_text(out, "a", difference->a);
    twi_put_text(out, "b", difference->b);
    twi_put_text(out, "processor", difference->processor);
    twi_put_text(out, "description", tw_describe_difference(difference, text, sizeof text));
    twi_put_close(out, '}');
}

/* ---- Replay ---- */

static tw_status replay_in_slices(twi_route_call *call, int64_t from, int64_t to,
                                  tw_divergence *found) {
    int64_t entities = call->view ? (int64_t)twi_max(tw_entity_count(call->view->world), 1) : 0;
    int64_t slice = call->served->storage.history == TWI_DURABLE ? call->served->storage.every : 1;
    *found = (tw_divergence){.tick = from};
    while (found->tick < to && found->difference.kind == TW_SAME) {
        int64_t start = found->tick, count = to - start < slice ? to - start : slice;
        uint64_t began = twi_nanoseconds();
        twi_restart_time_limit(call->watch);
        TW_TRY(twi_report_progress(call, start - from, to - from));
        TW_TRY(twi_charge(&call->bill, 0, entities * count));
        TW_TRY(twi_replay_ticks(call->served, start, start + count, found));
        slice *= twi_nanoseconds() - began < SLICE_NANOSECONDS ? 2 : 1;
    }
    return TW_OK;
}

static tw_status replay(twi_route_call *call) {
    twi_served *served = call->served;
    if (served->storage.history == TWI_NO_HISTORY) {
        return tw_fail(TW_UNSUPPORTED, "the world \"%s\" keeps no history to replay", served->name);
    }
    if (twi_is_confined(call->actor)) {
        TW_TRY(twi_load_view(call)); /* it pays by the present's entities */
    }
    int64_t from, to;
    twi_tick_range(served, &from, &to);
    twi_tick_span kept;
    TW_TRY(twi_kept_ticks(served, from, to, &kept));
    from = twi_int_member(call->args, "from", kept.first);
    to = twi_int_member(call->args, "to", to);
    TW_TRY(twi_check_tick(served, from));
    TW_TRY(twi_check_tick(served, to));
    if (from > to) {
        return tw_fail(TW_INVALID, "a replay cannot go back from tick %" PRId64 " to %" PRId64,
                       from, to);
    }
    if (served->service->has_gaps) { /* both ends must be kept, or less is checked than was asked */
        TW_TRY(twi_hash_tick(served, from, &(uint64_t){0}));
        TW_TRY(twi_hash_tick(served, to, &(uint64_t){0}));
    }
    tw_divergence found;
    TW_TRY(twi_make_room_for_past(call));
    TW_TRY(replay_in_slices(call, from, to, &found));
    twi_put_open(&call->out, NULL, '{');
    twi_put_text(&call->out, "world_id", served->id.text);
    twi_put_bool(&call->out, "ok", found.difference.kind == TW_SAME);
    twi_put_int(&call->out, "from", from);
    twi_put_int(&call->out, "ticks_checked", found.tick - from);
    put_difference(&call->out, &found);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

/* ---- Diff ---- */

/* `views` are for the caller to release. */
static tw_status compare_stored(twi_served *a, twi_served *b, twi_view *views[2],
                                tw_divergence *found) {
    uint64_t hashes[2];
    TW_TRY(twi_hash_tick(a, found->tick, &hashes[0]));
    TW_TRY(twi_hash_tick(b, found->tick, &hashes[1]));
    if (hashes[0] == hashes[1]) {
        return TW_OK;
    }
    TW_TRY(twi_read_tick(a, found->tick, &views[0]));
    TW_TRY(twi_read_tick(b, found->tick, &views[1]));
    return tw_compare(views[0]->world, views[1]->world, &found->difference);
}

/* Worlds with the same ticks may still differ by an import since. */
static tw_status compare_presents(twi_served *a, twi_served *b, twi_view *views[2],
                                  tw_divergence *found) {
    TW_TRY(twi_present(a, &views[0]));
    TW_TRY(twi_present(b, &views[1]));
    if (twi_view_tick(views[0]) != found->tick || twi_view_tick(views[1]) != found->tick) {
        return TW_OK;
    }
    return tw_compare(views[0]->world, views[1]->world, &found->difference);
}

static tw_status compare(twi_served *a, twi_served *b, bool presents, tw_divergence *found) {
    twi_view *views[2] = {0};
    tw_status status = (presents ? compare_presents : compare_stored)(a, b, views, found);
    twi_view_release(views[0]);
    twi_view_release(views[1]);
    return status;
}

/* The first run of ticks from `tick` on that both worlds have kept. */
static tw_status find_common(twi_served *a, twi_served *b, int64_t tick, int64_t last,
                             twi_tick_span *common) {
    twi_tick_span other = {tick, last};
    do {
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_kept_ticks(a, other.first, last, common));
        TW_TRY(twi_kept_ticks(b, common->first, last, &other));
    } while (other.first != common->first && other.first <= last);
    *common = (twi_tick_span){other.first, other.last < common->last ? other.last : common->last};
    return TW_OK;
}

static tw_status find_difference(twi_route_call *call, twi_served *other, tw_divergence *found,
                                 int64_t *compared) {
    int64_t first, last, other_first, other_last;
    twi_tick_range(call->served, &first, &last);
    twi_tick_range(other, &other_first, &other_last);
    int64_t from = twi_int_member(call->args, "tick", first > other_first ? first : other_first);
    int64_t to = twi_int_member(call->args, "tick", last < other_last ? last : other_last);
    twi_tick_span common = {from, to};
    if (!twi_given(call->args, "tick")) {
        TW_TRY(find_common(call->served, other, from, to, &common));
    }
    if (common.first > to) {
        return tw_fail(TW_NOT_FOUND, "the worlds \"%s\" and \"%s\" have no tick in common",
                       call->served->name, other->name);
    }
    while (common.first <= to && found->difference.kind == TW_SAME) {
        found->tick = common.first++;
        ++*compared;
        TW_TRY(twi_report_progress(call, found->tick - from, to - from + 1));
        TW_TRY(compare(call->served, other, false, found));
        if (common.first > common.last && common.first <= to) {
            TW_TRY(find_common(call->served, other, common.first, to, &common));
        }
    }
    bool are_level = last == other_last && !twi_given(call->args, "tick");
    return are_level && found->difference.kind == TW_SAME
               ? compare(call->served, other, true, found)
               : TW_OK;
}

static tw_status diff_with(twi_route_call *call, twi_served *other) {
    tw_divergence found = {0};
    int64_t compared = 0;
    TW_TRY(twi_check_world_access(call->actor, TWI_READ, other));
    TW_TRY(twi_make_room_for_past(call));
    TW_TRY(find_difference(call, other, &found, &compared));
    twi_begin_reply(call);
    twi_put_text(&call->out, "other_id", other->id.text);
    twi_put_bool(&call->out, "same", found.difference.kind == TW_SAME);
    twi_put_int(&call->out, "ticks_compared", compared);
    put_difference(&call->out, &found);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status diff(twi_route_call *call) {
    twi_served *other;
    TW_TRY(twi_find_world(call->service, call->variables[1], &other));
    tw_status status = diff_with(call, other);
    twi_leave_world(other);
    return status;
}

/* clang-format off */
static const twi_json_shape difference_members[] = {
    TWI_MUST("tick", TWI_A_TICK, "The first that differs."),
    TWI_MUST("kind", TWI_A_STRING, "", .choices = KIND_NAMES),
    TWI_MAY("entity_id", TWI_AN_INTEGER, ""),
    TWI_MAY("component", TWI_A_STRING, "Or the resource."),
    TWI_MAY("field", TWI_A_STRING, ""),
    TWI_MAY("a", TWI_A_STRING, "The first world's value, or the stored one."),
    TWI_MAY("b", TWI_A_STRING, "The second world's value, or the replayed one."),
    TWI_MAY("processor", TWI_A_STRING, "In a replay, the last that wrote it."),
    TWI_MUST("description", TWI_A_STRING, "All that as a sentence."),
    {0}};

#define DIFFERENCE TWI_MAY("difference", TWI_AN_OBJECT, "Null if none.", .of = difference_members)

const twi_route twi_compare_routes[] = {
    {"POST", "/worlds/{world}/replay", "replay", "Run again, and compare with the history",
     TWI_READ, .only_reads = true,
     .body = TWI_OBJECT_OF(
         TWI_MAY("from", TWI_A_TICK, "The stored tick to start from: the oldest."),
         TWI_MAY("to", TWI_A_TICK, "The last to check: the latest.")),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("ok", TWI_A_FLAG, "Every tick came out the same."),
         TWI_MUST("from", TWI_A_TICK, ""),
         TWI_MUST("ticks_checked", TWI_AN_INTEGER, ""),
         DIFFERENCE),
     .handle = replay},

    {"GET", "/worlds/{world}/diff/{other}", "diff", "Where two worlds part", TWI_READ,
     .query = TWI_MEMBERS(TWI_MAY("tick", TWI_A_TICK, "Compare only this one.")),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("other_id", TWI_A_STRING, ""),
         TWI_MUST("same", TWI_A_FLAG, "At every tick that both have."),
         TWI_MUST("ticks_compared", TWI_AN_INTEGER, ""),
         DIFFERENCE),
     .handle = diff},

    {0}};
/* clang-format on */
