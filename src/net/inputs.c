#include "net/inputs.h"

#include "ecs/types/member.h"

static tw_status add_part(twi_inputs *inputs, const tw_field *field, uint32_t step) {
    if (field->kind == TW_CHAR || field->kind == TW_TEXT || field->form == TW_LIST) {
        return tw_fail(TW_INVALID, "input %s.%s must hold numbers, and not text or a list",
                       inputs->type->name, field->name);
    }
    size_t size = step > 0 ? tw_field_size(field) : tw_kind_size(field->kind);
    inputs->parts[inputs->part_count++] = (twi_input_part){field, step, (uint32_t)size};
    inputs->size += size;
    return TW_OK;
}

/* Only a declaration that lists its own leaves can make them differ. */
static bool has_like_items(const twi_type_member *array, size_t leaves) {
    for (twi_type_member item = {0}; twi_next_member(array, &item);) {
        if ((size_t)(item.end - item.first) != leaves) {
            return false;
        }
        for (size_t i = 0; i < leaves; i++) {
            const tw_field *a = array->first + i;
            const tw_field *b = item.first + i;
            if (a->kind != b->kind || a->form != b->form || a->length != b->length) {
                return false;
            }
        }
    }
    return true;
}

static tw_status add_array(twi_inputs *inputs, const twi_type_member *array) {
    bool is_leaf = twi_member_is_leaf(array);
    size_t length = is_leaf ? array->first->length : twi_member_count(array);
    if (inputs->players == 0) {
        inputs->players = (uint32_t)length;
    }
    size_t leaves = is_leaf ? 1 : (size_t)(array->end - array->first) / length;
    bool is_array = is_leaf ? array->first->form == TW_ARRAY : has_like_items(array, leaves);
    if (!is_array || length < inputs->players) {
        char path[TW_MAX_NAME + 1];
        return tw_fail(TW_INVALID, "input %s.%s must be an array with an item for each player",
                       inputs->type->name, twi_member_path(array, path));
    }
    if (is_leaf) {
        return add_part(inputs, array->first, 0);
    }
    for (size_t i = 0; i < leaves; i++) {
        TW_TRY(add_part(inputs, array->first + i, (uint32_t)leaves));
    }
    return TW_OK;
}

static tw_status add_members(twi_inputs *inputs, const twi_type_member *holder) {
    for (twi_type_member member = {0}; twi_next_member(holder, &member);) {
        bool is_struct = !twi_member_is_leaf(&member) && !twi_member_is_array(&member);
        TW_TRY(is_struct ? add_members(inputs, &member) : add_array(inputs, &member));
    }
    return TW_OK;
}

tw_status twi_shape_inputs(twi_inputs *inputs, uint32_t players) {
    twi_type_member whole = twi_whole_type(inputs->type);
    inputs->players = players;
    TW_TRY(add_members(inputs, &whole));
    if (inputs->players > TW_MAX_PLAYERS) {
        return tw_fail(TW_LIMIT, "a session has at most %d players, not %u", TW_MAX_PLAYERS,
                       inputs->players);
    }
    if (inputs->size > TW_MAX_INPUT) {
        return tw_fail(TW_LIMIT, "a player's input takes %zu bytes, and the limit is %d",
                       inputs->size, TW_MAX_INPUT);
    }
    return TW_OK;
}

void twi_start_inputs(twi_inputs *inputs, int64_t tick, const void *defaults) {
    inputs->first = tick;
    for (uint32_t player = 0; player < inputs->players; player++) {
        inputs->next[player] = tick;
        twi_pack_input(inputs, player, defaults, twi_input_at(inputs, player, tick - 1));
    }
}

static size_t offset_of(const twi_input_part *part, uint32_t player) {
    return part->step > 0 ? part->field[(size_t)player * part->step].offset
                          : part->field->offset + (size_t)player * part->size;
}

void twi_pack_input(const twi_inputs *inputs, uint32_t player, const void *value, uint8_t *packed) {
    for (size_t i = 0; i < inputs->part_count; i++) {
        const twi_input_part *part = &inputs->parts[i];
        memcpy(packed, (const uint8_t *)value + offset_of(part, player), part->size);
        packed += part->size;
    }
}

void twi_unpack_input(const twi_inputs *inputs, uint32_t player, const uint8_t *packed,
                      void *value) {
    for (size_t i = 0; i < inputs->part_count; i++) {
        const twi_input_part *part = &inputs->parts[i];
        memcpy((uint8_t *)value + offset_of(part, player), packed, part->size);
        packed += part->size;
    }
}

int64_t twi_inputs_known_until(const twi_inputs *inputs) {
    int64_t until = INT64_MAX;
    for (uint32_t player = 0; player < inputs->players; player++) {
        until = inputs->next[player] < until ? inputs->next[player] : until;
    }
    return until;
}

int64_t twi_take_ticks(twi_reader *reader) {
    uint64_t ticks = twi_take_varint(reader);
    reader->failed |= ticks > TWI_MOST_TICKS;
    return reader->failed ? 0 : (int64_t)ticks;
}

void twi_put_input_run(twi_writer *writer, const twi_inputs *inputs, uint32_t player, int64_t first,
                       size_t count) {
    twi_put_varint(writer, count);
    for (size_t i = 0; i < count; i++) {
        twi_put(writer, twi_input_at(inputs, player, first + (int64_t)i), inputs->size);
    }
}

static bool is_valid(const twi_inputs *inputs, const uint8_t *packed) {
    for (size_t i = 0; i < inputs->part_count; i++) {
        tw_kind kind = inputs->parts[i].field->kind;
        for (const uint8_t *end = packed + inputs->parts[i].size; packed != end;
             packed += tw_kind_size(kind)) {
            uint64_t item = 0;
            memcpy(&item, packed, tw_kind_size(kind));
            if ((kind == TW_BOOL && item > 1) || (kind == TW_ENTITY && item >> 53 != 0)) {
                return false;
            }
        }
    }
    return true;
}

twi_input_run twi_take_input_run(twi_reader *reader, const twi_inputs *inputs) {
    twi_input_run run = {.count = twi_take_count(reader, TWI_INPUT_RING)};
    run.packed = twi_take(reader, run.count * inputs->size);
    for (size_t i = 0; i < run.count && !reader->failed; i++) {
        reader->failed = !is_valid(inputs, run.packed + i * inputs->size);
    }
    return run;
}

void twi_add_input_run(twi_inputs *inputs, uint32_t player, int64_t first, const twi_input_run *run,
                       int64_t end) {
    int64_t *next = &inputs->next[player];
    for (; *next >= first && *next < first + (int64_t)run->count && *next < end; ++*next) {
        const uint8_t *packed = run->packed + (size_t)(*next - first) * inputs->size;
        memcpy(twi_input_at(inputs, player, *next), packed, inputs->size);
    }
}
