/* Making and destroying a session, and looking into one. */
#include "net/session.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "sim/timeline.h"
#include "tickwood/processor.h"
#include "tickwood/resource.h"

enum { DEFAULT_WINDOW = 8, DEFAULT_PACKET_BYTES = 1200 };

/* The opaque resource by which tw_emit finds the session. */
static const char OPAQUE_NAME[] = "tw_session";

tw_status twi_check_players(const tw_session *session, uint32_t players) {
    if ((uint64_t)players >> session->inputs.players != 0) {
        return tw_fail(TW_INVALID, "the set of players 0x%x names one beyond the session's %u",
                       players, session->inputs.players);
    }
    return TW_OK;
}

tw_status twi_check_idle(const tw_session *session) {
    return session->busy ? tw_fail(TW_BUSY, "a session cannot be driven from its own tick or "
                                            "callback")
                         : TW_OK;
}

static tw_status check_ticks(uint32_t ticks) {
    if (ticks > TW_MAX_WINDOW) {
        return tw_fail(TW_LIMIT, "a session's window and input delay are at most %d ticks",
                       TW_MAX_WINDOW);
    }
    return TW_OK;
}

tw_status tw_session_set_delay(tw_session *session, uint32_t ticks) {
    TW_TRY(twi_check_idle(session));
    TW_TRY(check_ticks(ticks));
    session->options.input_delay = ticks;
    if (ticks > session->delay) {
        session->delay = ticks;
    }
    return TW_OK;
}

static tw_status take_options(tw_session *session, const tw_session_options *given) {
    tw_session_options *options = &session->options;
    *options = *given;
    options->window = given->window > 0 ? given->window : DEFAULT_WINDOW;
    options->packet_bytes = given->packet_bytes > 0 ? given->packet_bytes : DEFAULT_PACKET_BYTES;
    TW_TRY(check_ticks(options->window));
    TW_TRY(tw_session_set_delay(session, options->input_delay));
    if (given->library) {
        if (!given->library->save || !given->library->load) {
            return tw_fail(TW_INVALID, "the session's library needs functions to save and to load");
        }
        session->library = *given->library;
    }
    if (given->recorder && !given->recorder->record) {
        return tw_fail(TW_INVALID, "the session's recorder has no record function");
    }
    if (!given->inputs || given->inputs->field_count == 0 || !given->inputs->fields) {
        return tw_fail(TW_INVALID, "a session needs a type for its inputs, with a field or more");
    }
    TW_TRY(tw_define(session->world, given->inputs, &session->inputs.type));
    TW_TRY(twi_shape_inputs(&session->inputs, given->players));
    return twi_check_players(session, given->local_players);
}

/* Covers what peers must agree on before they start: types, inputs, processors and library. */
static tw_status fingerprint(tw_session *session) {
    size_t count = tw_list_processors(session->world, NULL, 0);
    TWI_ARRAY(tw_processor_info) processors = {0};
    TW_TRY(TWI_RESERVE(session->allocator, &processors, count));
    tw_list_processors(session->world, processors.items, count);

    uint64_t schema = twi_fingerprint_type(tw_schema_hash(session->world), session->inputs.type);
    for (size_t i = 0; i < count; i++) {
        const tw_processor_info *each = &processors.items[i];
        schema = twi_mix(schema, twi_hash_string(each->name));
        schema = twi_mix(schema, twi_hash_string(each->source ? each->source : ""));
    }
    TWI_ARRAY_FREE(session->allocator, &processors);
    if (session->library.save) {
        schema = twi_mix(schema, twi_hash_string("library"));
    }
    session->envelope =
        (twi_envelope){tw_domain_bits(session->world), tw_domain(session->world), .schema = schema};
    return TW_OK;
}

static void *new_value(const tw_session *session) {
    const tw_type *type = session->inputs.type;
    void *value =
        twi_alloc_aligned(session->allocator, type->size, twi_max(type->align, TWI_ALIGN));
    if (value) {
        tw_read_defaults(type, value);
    }
    return value;
}

static tw_status allocate_parts(tw_session *session) {
    /* The window, the confirmed tick, and one before that to interpolate from. */
    size_t count = session->options.window + 2;
    session->frames = twi_alloc_zeroed(session->allocator, count * sizeof(twi_frame));
    if (!session->frames) {
        return twi_no_memory();
    }
    session->frame_count = count;
    session->spare_library.bytes.allocator = session->allocator;
    for (size_t i = 0; i < count; i++) {
        session->frames[i].events.allocator = session->allocator;
        session->frames[i].library.bytes.allocator = session->allocator;
        session->frames[i].inputs = new_value(session);
        if (!session->frames[i].inputs) {
            return twi_no_memory();
        }
    }
    session->defaults = new_value(session);
    session->scratch = new_value(session);
    session->inputs.ring = twi_alloc(session->allocator, twi_input_ring_size(&session->inputs));
    return session->defaults && session->scratch && session->inputs.ring ? TW_OK : twi_no_memory();
}

typedef struct opening {
    tw_session *session;
    const tw_session_options *options;
    twi_session_loader *load;
    void *user;
} opening;

static tw_status forget_in_fork(void *session, void **copy) {
    (void)session;
    *copy = NULL;
    return TW_OK;
}

static tw_status set_up(tw_world *world, const opening *o) {
    tw_session *session = o->session;
    session->origin = tw_hash(world);
    TW_TRY(take_options(session, o->options));
    TW_TRY(fingerprint(session));
    TW_TRY(allocate_parts(session));
    twi_start_inputs(&session->inputs, tw_tick(world), session->defaults);
    if (o->load) {
        TW_TRY(o->load(session, o->user));
    }
    const tw_type *type = session->inputs.type;
    if (!tw_resource_key(world, type->key)) {
        TW_TRY(tw_set_resource_values(world, &(tw_value){type->key, type, NULL}, 1));
    }
    return TW_OK;
}

/* Takes the world as it stands for the first confirmed state. */
static tw_status start(tw_session *session) {
    session->tick = session->ran = tw_tick(session->world);
    session->confirmed = session->tick - 1;
    twi_frame *frame = twi_frame_of(session, session->confirmed);
    frame->tick = session->confirmed;
    TW_TRY(tw_snapshot(session->world, &frame->state));
    TW_TRY(twi_save_library(&session->library, &frame->library));
    session->hashes[twi_hash_slot(frame->tick)] =
        twi_hash_with_library(&session->library, frame->state, &frame->library);
    tw_opaque opaque = {.pointer = session, .clone = forget_in_fork};
    return tw_set_opaque(session->world, OPAQUE_NAME, &opaque);
}

/* Keeps the message of the failure that it undoes. */
static void undo_opening(tw_session *session, const tw_world *untouched) {
    twi_error failure = *twi_last_error();
    (void)tw_restore(session->world, untouched);
    if (session->has_loaded_library) {
        const tw_bytes *before = &session->spare_library.bytes;
        (void)twi_load_library(&session->library, before->data, before->size);
    }
    *twi_last_error() = failure;
}

static tw_status set_up_and_start(const opening *o) {
    tw_world *world = o->session->world;
    tw_world *untouched;
    TW_TRY(tw_snapshot(world, &untouched));
    tw_status status = set_up(world, o);
    if (status == TW_OK) {
        status = start(o->session);
    }
    if (status != TW_OK) {
        undo_opening(o->session, untouched);
    }
    tw_destroy(&untouched);
    return status;
}

tw_status twi_open_session(tw_world *world, const tw_session_options *options,
                           twi_session_loader *load, void *user, tw_session **session) {
    *session = NULL;
    if (!options) {
        return tw_fail(TW_INVALID, "a session needs options, to name its inputs");
    }
    if (tw_get_opaque(world, OPAQUE_NAME)) {
        return tw_fail(TW_EXISTS, "the world has a session already");
    }
    if (world->timeline && world->timeline->recorder.record) {
        return tw_fail(TW_INVALID, "a session's world cannot have a recorder, which would be sent "
                                   "predicted ticks: give it to the session instead");
    }
    tw_session *made = twi_alloc_zeroed(tw_world_allocator(world), sizeof *made);
    if (!made) {
        return twi_no_memory();
    }
    made->world = world;
    made->allocator = tw_world_allocator(world);
    tw_status status = set_up_and_start(&(opening){made, options, load, user});
    if (status != TW_OK) {
        tw_session_destroy(&made);
    } else if (options->recorder) {
        made->recorder = *options->recorder;
    }
    *session = made;
    return status;
}

tw_status tw_session_create(tw_world *world, const tw_session_options *options,
                            tw_session **session) {
    return twi_open_session(world, options, NULL, NULL, session);
}

void tw_session_destroy(tw_session **session) {
    tw_session *old = *session;
    if (!old) {
        return;
    }
    if (tw_get_opaque(old->world, OPAQUE_NAME) == old) {
        (void)tw_set_opaque(old->world, OPAQUE_NAME, NULL);
    }
    if (old->recorder.release) {
        old->recorder.release(old->recorder.user);
    }
    size_t value_size = old->inputs.type ? old->inputs.type->size : 0;
    for (size_t i = 0; i < old->frame_count; i++) {
        twi_clear_frame(&old->frames[i]);
        TWI_ARRAY_FREE(old->allocator, &old->frames[i].stages);
        tw_bytes_free(&old->frames[i].events);
        tw_bytes_free(&old->frames[i].library.bytes);
        twi_free(old->allocator, old->frames[i].inputs, value_size);
    }
    twi_free_listeners(old);
    tw_bytes_free(&old->spare_library.bytes);
    twi_free(old->allocator, old->frames, old->frame_count * sizeof *old->frames);
    twi_free(old->allocator, old->defaults, value_size);
    twi_free(old->allocator, old->scratch, value_size);
    twi_free(old->allocator, old->inputs.ring, twi_input_ring_size(&old->inputs));
    twi_free(old->allocator, old, sizeof *old);
    *session = NULL;
}

tw_status tw_emit(tw_world *world, const void *event, size_t size) {
    const tw_session *session = tw_is_snapshot(world) ? NULL : tw_get_opaque(world, OPAQUE_NAME);
    if (!session || !session->events) {
        return TW_OK;
    }
    if (size > TW_MAX_TYPE_SIZE) {
        return tw_fail(TW_LIMIT, "an event takes at most %d bytes", TW_MAX_TYPE_SIZE);
    }
    twi_writer writer = {.bytes = session->events};
    uint8_t *space = twi_put_space(&writer, twi_event_bytes(size));
    if (space) {
        memcpy(space, &size, sizeof size);
    }
    if (space && size > 0) {
        memcpy(space + TWI_ALIGN, event, size);
    }
    return writer.status;
}

void tw_read_session(const tw_session *session, tw_session_info *info) {
    *info = (tw_session_info){
        .tick = session->tick,
        .confirmed = session->confirmed,
        .rewinds = session->rewinds,
        .rerun_ticks = session->rerun_ticks,
        .difference = session->difference,
        .waiting_for = twi_waiting_for(session),
        .leaving = session->ballot.pending,
        .input_delay = session->delay,
    };
}

const tw_world *tw_session_state(const tw_session *session, int64_t tick) {
    if (tick < session->inputs.first - 1 || tick >= session->ran) {
        return NULL;
    }
    const twi_frame *frame = twi_frame_of(session, tick);
    return frame->tick == tick ? frame->state : NULL;
}

tw_status tw_session_hash(const tw_session *session, int64_t tick, uint64_t *hash) {
    if (!twi_has_hash(session, tick)) {
        return tw_fail(TW_NOT_FOUND,
                       "tick %" PRId64 " is not among the last confirmed ones, up to %" PRId64,
                       tick, session->confirmed);
    }
    *hash = session->hashes[twi_hash_slot(tick)];
    return TW_OK;
}
