/* The envelope of a saved state, and loading one into a world. The format is in codec.h. */
#include "base/hash.h"
#include "ecs/types/patch.h"
#include "ecs/validate.h"
#include "sim/codec.h"
#include "sim/history.h"
#include "sim/remainder.h"

static const char magic[4] = {'T', 'W', 'S', 'T'};

enum { HEADER_SIZE = sizeof magic + 2 + 4 * sizeof(uint64_t), CHECKSUM_SIZE = sizeof(uint64_t) };

static tw_status save(const tw_world *base, const tw_world *world, tw_bytes *bytes) {
    size_t start = bytes->size;
    twi_writer writer = {.bytes = bytes};
    twi_put(&writer, magic, sizeof magic);
    twi_put_u8(&writer, TW_STATE_VERSION);
    twi_put_u8(&writer, base != NULL);
    twi_put_u64(&writer, (uint64_t)world->state.tick);
    twi_put_u64(&writer, tw_hash(world));
    twi_put_u64(&writer, tw_schema_hash(world));
    twi_put_u64(&writer, base ? tw_hash(base) : 0);
    if (writer.status == TW_OK && (writer.status = twi_encode(base, world, true, bytes)) == TW_OK) {
        twi_put_u64(&writer, twi_hash(bytes->data + start, bytes->size - start));
    }
    if (writer.status != TW_OK) {
        bytes->size = start;
        return writer.status;
    }
    twi_remember_save(world, tw_hash(world));
    return TW_OK;
}

tw_status tw_save(const tw_world *world, tw_bytes *bytes) {
    return save(NULL, world, bytes);
}

tw_status tw_save_delta(const tw_world *base, const tw_world *world, tw_bytes *bytes) {
    return save(base, world, bytes);
}

tw_status tw_inspect_saved(const void *bytes, size_t size, tw_saved_info *info) {
    if (size < sizeof magic || memcmp(bytes, magic, sizeof magic) != 0) {
        return tw_fail(TW_CORRUPT, "these bytes are not a saved state");
    }
    if (size < HEADER_SIZE + CHECKSUM_SIZE) {
        return twi_refuse_damaged("header");
    }
    uint64_t checksum;
    memcpy(&checksum, (const char *)bytes + size - CHECKSUM_SIZE, CHECKSUM_SIZE);
    if (checksum != twi_hash(bytes, size - CHECKSUM_SIZE)) {
        return tw_fail(TW_CORRUPT,
                       "the saved state is damaged or cut short: its checksum is wrong");
    }
    twi_reader reader = {(const uint8_t *)bytes + sizeof magic, HEADER_SIZE, false};
    unsigned version = twi_take_u8(&reader);
    if (version != TW_STATE_VERSION) {
        return tw_fail(TW_UNSUPPORTED,
                       "the state was saved in format %u, and this version reads %d", version,
                       TW_STATE_VERSION);
    }
    *info = (tw_saved_info){.is_delta = twi_take_u8(&reader) != 0};
    info->tick = (int64_t)twi_take_u64(&reader);
    info->hash = twi_take_u64(&reader);
    info->schema_hash = twi_take_u64(&reader);
    info->base_hash = twi_take_u64(&reader);
    return TW_OK;
}

/* Whether one of the world's types is in the list too, or is only left from an earlier load, and
 * has been renamed or dropped. */
static bool is_superseded(const tw_type *type, const tw_load_options *options) {
    for (const tw_type *const *listed = options->types; listed && *listed; listed++) {
        if ((*listed)->name && strcmp((*listed)->name, type->name) == 0) {
            return true;
        }
    }
    for (const tw_migration *rule = options->migrations; rule && rule->type; rule++) {
        if (!rule->field && twi_facts(type)->is_loaded && strcmp(rule->type, type->name) == 0) {
            return true;
        }
    }
    return false;
}

/* The program's types: those listed, and then the world's others. A delta brings its own forms of
 * the latter. */
static tw_status bring_up_to_date(tw_world *loaded, const tw_world *world, bool is_delta,
                                  const tw_load_options *options) {
    if (loaded->state.schema == world->state.schema && !options->types && !options->migrations) {
        return TW_OK;
    }
    size_t listed = 0;
    while (options->types && options->types[listed]) {
        listed++;
    }
    TWI_ARRAY(const tw_type *) types = {0};
    TW_TRY(TWI_RESERVE(twi_scratch(world), &types, listed + tw_type_count(world) + 1));
    for (size_t i = 0; i < listed; i++) {
        types.items[types.count++] = options->types[i];
    }
    for (size_t i = 0; i < tw_type_count(world); i++) {
        const tw_type *type = tw_type_at(world, i);
        if (!is_superseded(type, options) && !(is_delta && tw_find_type(loaded, type->name))) {
            types.items[types.count++] = type;
        }
    }
    types.items[types.count] = NULL;
    tw_status status = twi_apply_patch(loaded, types.items, options->migrations);
    for (size_t i = 0; status == TW_OK && i < types.count; i++) {
        status = tw_define(loaded, types.items[i], NULL);
    }
    TWI_ARRAY_FREE(twi_scratch(world), &types);
    return status;
}

static tw_status load_into(tw_world *loaded, const tw_world *world, const uint8_t *bytes,
                           size_t size, const tw_saved_info *info, const tw_load_options *options) {
    const uint8_t *body = bytes + HEADER_SIZE;
    if (!info->is_delta && !(body[0] & TWI_PART_FRESH)) {
        return twi_refuse_damaged("header");
    }
    TW_TRY(twi_decode(loaded, body, size - HEADER_SIZE - CHECKSUM_SIZE, true));
    if (tw_hash(loaded) != info->hash) {
        return tw_fail(TW_CORRUPT, "the saved state is damaged: it does not have its own hash");
    }
    TW_TRY(bring_up_to_date(loaded, world, info->is_delta, options));
    if (options->keep_processors) {
        twi_release(loaded->heap.pool, loaded->state.schedule);
        loaded->state.schedule = twi_retain(world->state.schedule);
    }
    TW_TRY(twi_collect_blobs(loaded, false));
    return twi_validate_if_debugging(loaded);
}

/* A delta is taken to continue its base. A save in which no tick has run is a level, and no other
 * run of the game. */
static twi_kinship judge(const uint8_t *body, const tw_saved_info *info, twi_kinship presumed) {
    if (!(body[0] & TWI_PART_FRESH)) {
        return TWI_SEQUEL;
    }
    return presumed == TWI_SAME_GAME && info->tick == 0 ? TWI_UNKNOWN_KIN : presumed;
}

static tw_status load(tw_world *world, const void *bytes, size_t size,
                      const tw_load_options *options, twi_kinship presumed) {
    static const tw_load_options defaults;
    TW_TRY(twi_check_replaceable(world));
    tw_saved_info info;
    TW_TRY(tw_inspect_saved(bytes, size, &info));
    if (info.is_delta && info.base_hash != tw_hash(world)) {
        return tw_fail(TW_OUT_OF_ORDER,
                       info.hash == tw_hash(world)
                           ? "the delta has been applied already"
                           : "the delta was made from another state than this world's");
    }
    tw_world loaded;
    twi_open_view(&loaded, world);
    loaded.mode = TWI_LIVE;
    tw_status status = load_into(&loaded, world, bytes, size, &info, options ? options : &defaults);
    if (status == TW_OK) {
        loaded.mode = TWI_SNAPSHOT;
        loaded.moment = twi_recall_save(world->family, info.hash);
        twi_kinship kinship = judge((const uint8_t *)bytes + HEADER_SIZE, &info, presumed);
        status = twi_adopt_state(world, &loaded, kinship);
    }
    if (status == TW_OK && loaded.moment == TWI_NOWHERE) {
        twi_remember_save(world, info.hash);
    }
    twi_close_world(&loaded);
    return status;
}

tw_status tw_load(tw_world *world, const void *bytes, size_t size) {
    return load(world, bytes, size, NULL, TWI_SAME_GAME);
}

tw_status tw_load_with(tw_world *world, const void *bytes, size_t size,
                       const tw_load_options *options) {
    return load(world, bytes, size, options, TWI_UNKNOWN_KIN);
}

tw_status twi_load_kin(tw_world *world, const void *bytes, size_t size, twi_kinship kinship) {
    return load(world, bytes, size, NULL, kinship);
}

tw_status twi_save_remainder(const tw_world *base, const tw_world *world, tw_bytes *bytes) {
    return twi_encode(base, world, false, bytes);
}

tw_status twi_load_remainder(tw_world *world, const void *bytes, size_t size) {
    return twi_decode(world, bytes, size, false);
}
