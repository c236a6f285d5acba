/* The envelope of a saved state, and loading one into a world. The format is in codec.h. */
#include "base/hash.h"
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
    }
    return writer.status;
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

/* The loaded state keeps the world's types. A delta brings its own forms of them. */
static tw_status keep_types(tw_world *loaded, const tw_world *world, bool is_delta) {
    for (size_t i = 0; loaded->state.schema != world->state.schema && i < tw_type_count(world);
         i++) {
        const tw_type *type = tw_type_at(world, i);
        if (!is_delta || !tw_find_type(loaded, type->name)) {
            TW_TRY(tw_upgrade(loaded, type));
        }
    }
    return TW_OK;
}

static tw_status load_into(tw_world *loaded, const tw_world *world, const uint8_t *bytes,
                           size_t size, const tw_saved_info *info) {
    const uint8_t *body = bytes + HEADER_SIZE;
    if (!info->is_delta && !(body[0] & TWI_PART_FRESH)) {
        return twi_refuse_damaged("header");
    }
    TW_TRY(twi_decode(loaded, body, size - HEADER_SIZE - CHECKSUM_SIZE, true));
    if (tw_hash(loaded) != info->hash) {
        return tw_fail(TW_CORRUPT, "the saved state is damaged: it does not have its own hash");
    }
    TW_TRY(keep_types(loaded, world, info->is_delta));
    TW_TRY(twi_collect_blobs(loaded, false));
    return twi_validate_if_debugging(loaded);
}

tw_status tw_load(tw_world *world, const void *bytes, size_t size) {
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
    tw_status status = load_into(&loaded, world, bytes, size, &info);
    if (status == TW_OK) {
        status = twi_adopt_state(world, &loaded.state);
    }
    twi_close_world(&loaded);
    return status;
}

tw_status twi_save_remainder(const tw_world *base, const tw_world *world, tw_bytes *bytes) {
    return twi_encode(base, world, false, bytes);
}

tw_status twi_load_remainder(tw_world *world, const void *bytes, size_t size) {
    return twi_decode(world, bytes, size, false);
}
