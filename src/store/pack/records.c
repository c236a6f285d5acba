#include "store/pack/records.h"

#include "base/utf8.h"
#include "store/id.h"

enum { PREFIX_SIZE = 1 + sizeof(uint64_t) }; /* the kind, and the size of the body */

enum { IS_WITHDRAWN = 1, HAS_APPLIED_TICK = 2, HAS_RESULT = 4, HAS_ERROR = 8, ALL_FLAGS = 15 };

tw_status twi_refuse_pack(const char *problem) {
    return tw_fail(TW_CORRUPT, "the pack is damaged: %s", problem);
}

/* ---- Writing ---- */

static void put_string(twi_writer *out, const char *text) {
    twi_put(out, text ? text : "", (text ? strlen(text) : 0) + 1);
}

static void put_blob(twi_writer *out, twi_reader bytes) {
    twi_put_sized(out, bytes.at, bytes.left);
}

static void put_head(twi_writer *out, const twi_pack_head *head) {
    put_string(out, head->id);
    put_string(out, head->name);
    put_string(out, head->note);
    twi_put_zigzag(out, head->first_tick);
    twi_put_zigzag(out, head->last_tick);
}

static void put_command(twi_writer *out, const twi_command_row *command) {
    put_string(out, command->id.text);
    put_string(out, command->type);
    put_string(out, command->payload);
    put_string(out, command->actor);
    twi_put_zigzag(out, command->tick);
    twi_put_zigzag(out, command->priority);
    twi_put_zigzag(out, command->submitted_at);
    twi_put_u8(out,
               (uint8_t)((command->is_withdrawn ? IS_WITHDRAWN : 0) |
                         (command->has_applied_tick ? HAS_APPLIED_TICK : 0) |
                         (command->result ? HAS_RESULT : 0) | (command->error ? HAS_ERROR : 0)));
    twi_put_zigzag(out, command->applied_tick);
    put_string(out, command->result);
    put_string(out, command->error);
}

static void put_generation(twi_writer *out, const twi_pack_generation *generation) {
    twi_put_u8(out, generation->is_ancestor);
    twi_put_zigzag(out, generation->forked_at);
    put_string(out, generation->name_space);
    twi_put_u8(out, (uint8_t)generation->backend);
    twi_put_varint(out, generation->record_every);
}

static void put_tick(twi_writer *out, const twi_pack_tick *tick) {
    twi_put_zigzag(out, tick->tick);
    twi_put_u8(out, tick->has_only_edits);
    put_blob(out, tick->commands);
    put_blob(out, tick->edits);
    put_blob(out, tick->state);
    if (tick->state.left == 0) {
        twi_put_u64(out, tick->hash);
    }
}

static void put_present(twi_writer *out, const twi_pack_present *present) {
    twi_put_varint(out, present->entity_count);
    twi_put_u64(out, present->hash);
    put_blob(out, present->edits);
}

tw_status twi_put_pack_record(tw_bytes *out, const twi_pack_record *record) {
    twi_writer writer = {.bytes = out};
    twi_put_u8(&writer, (uint8_t)record->kind);
    twi_put_u64(&writer, 0);
    size_t start = out->size;
    switch (record->kind) {
    case TWI_PACK_HEAD:
        put_head(&writer, &record->head);
        break;
    case TWI_PACK_COMMAND:
        put_command(&writer, &record->command);
        break;
    case TWI_PACK_GENERATION:
        put_generation(&writer, &record->generation);
        break;
    case TWI_PACK_TICK:
        put_tick(&writer, &record->tick);
        break;
    case TWI_PACK_GAP:
        twi_put_zigzag(&writer, record->gap.first);
        twi_put_zigzag(&writer, record->gap.last);
        break;
    case TWI_PACK_PRESENT:
        put_present(&writer, &record->present);
        break;
    }
    TW_TRY(writer.status);
    uint64_t size = out->size - start;
    memcpy(out->data + start - sizeof size, &size, sizeof size);
    return TW_OK;
}

/* ---- Reading ---- */

static const char *take_string(twi_reader *in) {
    const uint8_t *end = in->left > 0 ? memchr(in->at, '\0', in->left) : NULL;
    const uint8_t *text = twi_take(in, end ? (size_t)(end - in->at) + 1 : SIZE_MAX);
    return text ? (const char *)text : "";
}

static const char *take_utf8(twi_reader *in) {
    const char *text = take_string(in);
    in->failed |= twi_utf8_prefix(text, strlen(text)) != strlen(text);
    return text;
}

static const char *take_id(twi_reader *in) {
    const char *text = take_string(in);
    in->failed |= !twi_is_id(text);
    return text;
}

static twi_reader take_blob(twi_reader *in) {
    twi_reader bytes = {0};
    bytes.at = twi_take_sized(in, &bytes.left);
    return in->failed ? (twi_reader){0} : bytes;
}

static int64_t take_between(twi_reader *in, int64_t least, int64_t most) {
    int64_t number = twi_take_zigzag(in);
    in->failed |= number < least || number > most;
    return number;
}

/* One that can be added to another without overflow. */
static int64_t take_tick_number(twi_reader *in) {
    return take_between(in, -1, INT64_MAX / 4);
}

static void take_head(twi_reader *in, twi_pack_head *head) {
    head->id = take_id(in);
    head->name = take_string(in);
    head->note = take_string(in);
    head->first_tick = take_tick_number(in);
    head->last_tick = take_between(in, -2, INT64_MAX / 4);
}

static void take_command(twi_reader *in, twi_command_row *command) {
    *command = (twi_command_row){0};
    const char *id = take_id(in);
    if (!in->failed) {
        memcpy(command->id.text, id, sizeof command->id.text);
    }
    command->type = take_utf8(in);
    command->payload = take_utf8(in);
    command->actor = take_utf8(in);
    command->tick = twi_take_zigzag(in);
    command->priority = (int32_t)take_between(in, INT32_MIN, INT32_MAX);
    command->submitted_at = twi_take_zigzag(in);
    unsigned flags = twi_take_u8(in);
    in->failed |= flags > ALL_FLAGS;
    command->is_withdrawn = flags & IS_WITHDRAWN;
    command->has_applied_tick = flags & HAS_APPLIED_TICK;
    command->applied_tick = twi_take_zigzag(in);
    const char *result = take_utf8(in), *error = take_utf8(in);
    command->result = flags & HAS_RESULT ? result : NULL;
    command->error = flags & HAS_ERROR ? error : NULL;
}

static void take_generation(twi_reader *in, twi_pack_generation *generation) {
    generation->is_ancestor = twi_take_count(in, 1) == 1;
    generation->forked_at = take_tick_number(in);
    generation->name_space = take_string(in);
    generation->backend = (tw_backend)twi_take_count(in, TW_ICEBERG);
    generation->record_every = (uint32_t)twi_take_count(in, UINT32_MAX);
    in->failed |= generation->backend == TW_DEFAULT_BACKEND || generation->record_every == 0;
}

static void take_tick(twi_reader *in, twi_pack_tick *tick) {
    tick->tick = take_tick_number(in);
    tick->has_only_edits = twi_take_count(in, 1) == 1;
    tick->commands = take_blob(in);
    tick->edits = take_blob(in);
    tick->state = take_blob(in);
    tick->hash = tick->state.left == 0 ? twi_take_u64(in) : 0;
    in->failed |= tick->commands.left > 0 && tick->commands.at[tick->commands.left - 1] != '\0';
}

static void take_present(twi_reader *in, twi_pack_present *present) {
    present->entity_count = twi_take_count(in, UINT32_MAX);
    present->hash = twi_take_u64(in);
    present->edits = take_blob(in);
}

tw_status twi_take_pack_record(twi_frame_reader *frames, tw_bytes *body, twi_pack_record *record) {
    TW_TRY(twi_take_content(frames, PREFIX_SIZE, body));
    twi_reader in = {body->data, body->size, false};
    unsigned kind = twi_take_u8(&in);
    if (kind < TWI_PACK_HEAD || kind > TWI_PACK_PRESENT) {
        return twi_refuse_pack("it has a record of an unknown kind");
    }
    TW_TRY(twi_take_content(frames, twi_take_u64(&in), body));
    in = (twi_reader){body->data, body->size, false};
    record->kind = (twi_pack_record_kind)kind;
    switch (record->kind) {
    case TWI_PACK_HEAD:
        take_head(&in, &record->head);
        break;
    case TWI_PACK_COMMAND:
        take_command(&in, &record->command);
        break;
    case TWI_PACK_GENERATION:
        take_generation(&in, &record->generation);
        break;
    case TWI_PACK_TICK:
        take_tick(&in, &record->tick);
        break;
    case TWI_PACK_GAP:
        record->gap.first = take_tick_number(&in);
        record->gap.last = take_tick_number(&in);
        break;
    case TWI_PACK_PRESENT:
        take_present(&in, &record->present);
        break;
    }
    return in.failed || in.left > 0 ? twi_refuse_pack("a record has the wrong form") : TW_OK;
}
