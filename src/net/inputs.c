#include "net/inputs.h"

tw_status twi_shape_inputs(twi_inputs *inputs, const tw_type *type, uint32_t players) {
    if (!type || type->field_count == 0 || !type->fields) {
        return tw_fail(TW_INVALID, "a session needs a type for its inputs, with a field or more");
    }
    inputs->players = players > 0 ? players : type->fields[0].length;
    inputs->size = 0;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (field->form != TW_ARRAY || field->length < inputs->players) {
            return tw_fail(TW_INVALID, "input %s.%s must be an array with an item for each player",
                           type->name, field->name);
        }
        if (field->kind == TW_STRUCT || field->kind == TW_CHAR) {
            return tw_fail(TW_INVALID, "input %s.%s must be an array of numbers", type->name,
                           field->name);
        }
        inputs->size += tw_kind_size(field->kind);
    }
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

void twi_pack_input(const twi_inputs *inputs, uint32_t player, const void *value, uint8_t *packed) {
    for (uint32_t i = 0; i < inputs->type->field_count; i++) {
        const tw_field *field = &inputs->type->fields[i];
        size_t size = tw_kind_size(field->kind);
        memcpy(packed, (const uint8_t *)value + field->offset + player * size, size);
        packed += size;
    }
}

void twi_unpack_input(const twi_inputs *inputs, uint32_t player, const uint8_t *packed,
                      void *value) {
    for (uint32_t i = 0; i < inputs->type->field_count; i++) {
        const tw_field *field = &inputs->type->fields[i];
        size_t size = tw_kind_size(field->kind);
        memcpy((uint8_t *)value + field->offset + player * size, packed, size);
        packed += size;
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
    for (uint32_t i = 0; i < inputs->type->field_count; i++) {
        tw_kind kind = inputs->type->fields[i].kind;
        uint64_t item = 0;
        memcpy(&item, packed, tw_kind_size(kind));
        if ((kind == TW_BOOL && item > 1) || (kind == TW_ENTITY && item >> 53 != 0)) {
            return false;
        }
        packed += tw_kind_size(kind);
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
