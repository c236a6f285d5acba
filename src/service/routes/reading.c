/* Reading one tick: its summary, an entity, or the rows that pass a filter, page by page. */
#include <inttypes.h>

#include "base/hash.h"
#include "ecs/storage/sparse.h"
#include "format/names.h"
#include "service/routes/census.h"
#include "service/routes/filter.h"
#include "service/routes/shapes.h"
#include "tickwood/archetype.h"
#include "tickwood/json.h"
#include "tickwood/model.h"
#include "tickwood/tickwood.h"

static tw_status get_state(twi_route_call *call) {
    TW_TRY(twi_load_view(call));
    const tw_world *world = call->view->world;
    twi_begin_reply(call);
    twi_put_int(&call->out, "entity_count", (int64_t)tw_entity_count(world));
    twi_put_hash(&call->out, "hash", tw_hash(world));
    twi_mutex_lock(&call->served->lock);
    twi_put_durable_tick(&call->out, call->served);
    twi_mutex_unlock(&call->served->lock);
    TW_TRY(twi_put_archetype_counts(&call->out, world));
    twi_put_json_key(&call->out, "resources");
    TW_TRY(tw_resources_json(world, call->out.bytes));
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status get_entity(twi_route_call *call) {
    tw_entity entity;
    TW_TRY(twi_entity_in_path(call, &entity));
    TW_TRY(twi_load_view(call));
    twi_begin_reply(call);
    twi_put_int(&call->out, "entity_id", (int64_t)entity);
    twi_put_json_key(&call->out, "components");
    TW_TRY(tw_entity_json(call->view->world, entity, call->out.bytes));
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status count_matches(const twi_route_call *call, size_t *count) {
    if (!twi_given(call->args, "where")) {
        tw_query query;
        TW_TRY(twi_filter_query(call, &query));
        return tw_count(call->view->world, &query, count);
    }
    tw_bytes entities = {.allocator = &call->scratch->allocator};
    tw_status status = twi_select_entities(call, &entities);
    *count = entities.size / sizeof(tw_entity);
    tw_bytes_free(&entities);
    return status;
}

static tw_status get_count(twi_route_call *call) {
    size_t count;
    TW_TRY(twi_load_view(call));
    TW_TRY(count_matches(call, &count));
    twi_begin_reply(call);
    twi_put_int(&call->out, "count", (int64_t)count);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

/* ---- Pages ----
 *
 * A cursor names a tick, its hash and the last entity given. The world keeps the matches of the
 * last few queries with pages to come; any other is run again, on a state with that hash. */

typedef struct cursor {
    int64_t tick;
    uint64_t hash;
    tw_entity after;
} cursor;

static tw_status parse_cursor(const char *text, cursor *at) {
    char *end;
    at->tick = strtoll(text, &end, 10);
    at->hash = *end == '.' ? strtoull(end + 1, &end, 16) : 0;
    at->after = *end == '.' ? strtoull(end + 1, &end, 10) : 0;
    return at->after && !*end ? TW_OK : tw_fail(TW_INVALID, "\"%.100s\" is not a cursor", text);
}

static uint64_t pin_key(const twi_route_call *call, uint64_t hash) {
    for (const twi_json_shape *member = twi_filter_members; member->key; member++) {
        const char *text = twi_text_member(call->args, member->key);
        hash = twi_mix(hash, twi_hash_string(text ? text : ""));
    }
    return hash | 1;
}

/* A running world must copy all that a pin holds on to. So a confined actor's pin on another's
 * world is kept only if there is room to spare for that copy. */
static bool may_keep(const twi_route_call *call, twi_pin *pin) {
    if (!twi_is_confined(call->actor) || call->served->keeper || pin->account) {
        return true;
    }
    tw_stats stats;
    tw_read_stats(pin->view->world, &stats);
    if (twi_account_take_spare(call->served->memory, stats.block_bytes)) {
        pin->account = call->served->memory;
        pin->set_aside = stats.block_bytes;
    }
    return pin->account != NULL;
}

static tw_status open_view_again(twi_route_call *call, const cursor *at) {
    TW_TRY(twi_present(call->served, &call->view));
    if (tw_hash(call->view->world) == at->hash) {
        return TW_OK;
    }
    twi_view_release(call->view);
    call->view = NULL;
    TW_TRY(twi_make_room_for_past(call));
    tw_status status = twi_read_tick(call->served, at->tick, &call->view);
    if (status == TW_NOT_FOUND || (status == TW_OK && tw_hash(call->view->world) != at->hash)) {
        return tw_fail(TW_MISMATCH, "the state that this cursor was reading is gone: start again");
    }
    return status;
}

static void put_column_names(twi_writer *out, const tw_type *type) {
    char name[TWI_COLUMN_NAME];
    for (uint32_t i = 0; i < twi_max(type->field_count, 1); i++) {
        twi_field_column_name(type, type->field_count > 0 ? &type->fields[i] : NULL, name);
        twi_print(out, ",\"%s\"", name);
    }
}

static tw_status note_types(twi_map *used, const tw_archetype *archetype) {
    size_t count;
    const tw_type *const *types = tw_archetype_types(archetype, &count);
    for (size_t i = 0; i < count; i++) {
        if (!twi_map_insert(used, types[i]->key)) {
            return TW_NO_MEMORY;
        }
    }
    return TW_OK;
}

/* It is quickest with the entities in the world's order, where each archetype's are together. */
static tw_status list_columns(const tw_world *world, twi_pin *pin) {
    const tw_entity *entities = (const void *)pin->entities.data;
    size_t count = pin->entities.size / sizeof *entities;
    const tw_archetype *last = NULL;
    twi_map used = {0};
    twi_writer out = {.bytes = &pin->columns};
    for (size_t i = 0; out.status == TW_OK && i < count; i++) {
        const tw_archetype *archetype = tw_archetype_of(world, entities[i], NULL);
        out.status = archetype == last ? TW_OK : note_types(&used, archetype);
        last = archetype;
    }
    twi_print(&out, "[\"entity_id\"");
    for (size_t i = 0; out.status == TW_OK && i < tw_type_count(world); i++) {
        out.status = tw_check_interrupt();
        tw_key key = tw_type_at(world, i)->key;
        const twi_sparse_set *set = twi_find_sparse(&world->state, key);
        if (set ? twi_holds_any(&world->state, set, entities, count)
                : twi_map_find(&used, key) != NULL) {
            put_column_names(&out, tw_type_at(world, i));
        }
    }
    twi_print(&out, "]");
    twi_map_free(&used);
    return out.status;
}

static tw_status fill_pin(twi_route_call *call, twi_pin *pin) {
    pin->view = twi_view_hold(call->view);
    pin->entities.allocator = &call->served->memory->allocator;
    TW_TRY(twi_select_entities(call, &pin->entities));
    TW_TRY(list_columns(call->view->world, pin));
    tw_entity *entities = (void *)pin->entities.data;
    size_t count = pin->entities.size / sizeof *entities, sorted = 1;
    while (sorted < count && entities[sorted - 1] < entities[sorted]) {
        sorted++;
    }
    if (sorted < count) {
        qsort(entities, count, sizeof *entities, twi_compare_u64);
    }
    return TW_OK;
}

static tw_status open_pin(twi_route_call *call, cursor *at, twi_pin *pin) {
    const char *text = twi_text_member(call->args, "cursor");
    if (text) {
        TW_TRY(parse_cursor(text, at));
        twi_take_pin(call->served, pin_key(call, at->hash), pin);
    }
    if (pin->key) {
        call->view = twi_view_hold(pin->view);
        return TW_OK;
    }
    TW_TRY(text ? open_view_again(call, at) : twi_load_view(call));
    return fill_pin(call, pin);
}

static size_t first_after(const tw_entity *entities, size_t count, tw_entity after) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (entities[middle] <= after) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

static void put_row(twi_writer *out, const tw_world *world, tw_entity entity) {
    twi_put_literal(out, "{");
    twi_put_json_row_members(out, world, entity);
    const twi_shape *shape = tw_archetype_of(world, entity, NULL)->shape;
    twi_type_walk walk = {0};
    for (const tw_type *type; (type = twi_next_type(&world->state, shape, &walk)) != NULL;) {
        if (type->field_count == 0 && tw_has_key(world, entity, type->key)) {
            char name[TWI_COLUMN_NAME];
            twi_field_column_name(type, NULL, name);
            twi_put_bool(out, name, true);
        }
    }
    twi_put_close(out, '}');
}

static tw_status put_page(twi_route_call *call, twi_pin *pin) {
    twi_writer *out = &call->out;
    cursor at = {0};
    int64_t limit;
    TW_TRY(twi_page_limit(call, 1000, &limit));
    TW_TRY(open_pin(call, &at, pin));
    const tw_entity *entities = (const void *)pin->entities.data;
    size_t count = pin->entities.size / sizeof *entities;
    size_t first = first_after(entities, count, at.after);
    first += twi_min(count - first, (size_t)twi_int_member(call->args, "offset", 0));
    size_t end = twi_min(count, first + (size_t)limit);

    twi_begin_reply(call);
    twi_put_raw(out, "columns", (const char *)pin->columns.data);
    twi_put_open(out, "rows", '[');
    for (size_t i = first; i < end; i++) {
        twi_put(out, ",", i > first);
        put_row(out, call->view->world, entities[i]);
        TW_TRY(twi_send_if_large(call));
    }
    if (end == count) {
        twi_put_literal(out, "],\"next\":null}");
        return TW_OK;
    }
    uint64_t hash = tw_hash(call->view->world);
    twi_print(out, "],\"next\":\"%" PRId64 ".%" PRIx64 ".%" PRIu64 "\"}", twi_view_tick(call->view),
              hash, entities[end - 1]);
    pin->key = pin_key(call, hash);
    if (may_keep(call, pin)) {
        twi_keep_pin(call->served, pin);
    }
    return TW_OK;
}

static tw_status get_rows(twi_route_call *call) {
    twi_pin pin = {0};
    tw_status status = put_page(call, &pin);
    twi_pin_free(&pin);
    return status;
}

/* clang-format off */
const twi_route twi_read_routes[] = {
    {"GET", "/worlds/{world}/state", "get_state", "A summary of one tick", TWI_READ,
     .query = TWI_MEMBERS(TWI_AT_TICK),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN, TWI_TICK_SHOWN,
         TWI_MUST("entity_count", TWI_AN_INTEGER, ""),
         TWI_MUST("hash", TWI_A_STRING, "16 hex digits."),
         TWI_DURABLE_TICK,
         TWI_MUST("archetype_counts", TWI_AN_OBJECT, "Entities by their components' names."),
         TWI_MUST("resources", TWI_AN_OBJECT, "The parameters are Params.")),
     .handle = get_state},

    {"GET", "/worlds/{world}/entities/{entity}", "get_entity", "An entity's components", TWI_READ,
     .query = TWI_MEMBERS(TWI_AT_TICK),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN, TWI_TICK_SHOWN,
         TWI_MUST("entity_id", TWI_AN_INTEGER, ""),
         TWI_MUST("components", TWI_AN_OBJECT, "Fields by component.")),
     .handle = get_entity},

    {"GET", "/worlds/{world}/components", "get_rows", "A page of entities, by id", TWI_READ,
     .query = TWI_MEMBERS(
         TWI_AT_TICK, TWI_ALSO(twi_filter_members),
         TWI_LIMIT_ROWS("Rows in the page: 1,000."),
         TWI_MAY("offset", TWI_AN_INTEGER, "Rows to skip first.", .least = 0, .most = INT32_MAX),
         TWI_MAY("cursor", TWI_A_STRING, "The next of the page before.")),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN, TWI_TICK_SHOWN,
         TWI_MUST("columns", TWI_A_LIST, "Of all the matches.", .of = TWI_STRINGS),
         TWI_MUST("rows", TWI_A_LIST, "Each has entity_id and its own columns.", .of = TWI_OBJECTS),
         TWI_MAY("next", TWI_A_STRING, "Null on the last page.")),
     .handle = get_rows},

    {"GET", "/worlds/{world}/count", "count_entities", "How many entities pass a filter", TWI_READ,
     .query = TWI_MEMBERS(TWI_AT_TICK, TWI_ALSO(twi_filter_members)),
     .reply = TWI_OBJECT_OF(TWI_WORLD_SHOWN, TWI_TICK_SHOWN, TWI_MUST("count", TWI_AN_INTEGER, "")),
     .handle = get_count},

    {0}};
/* clang-format on */
