/* A session as bytes, for a peer that joins late. After handshake.h they are the origin (u64, but
 * not in version 1), a run of inputs for each player from the state's tick on, the library's size
 * and bytes if there is one, and then tw_save's bytes to the end. */
#include <inttypes.h>

#include "net/handshake.h"
#include "sim/history.h"

tw_status tw_session_save(const tw_session *session, tw_bytes *bytes) {
    const twi_inputs *inputs = &session->inputs;
    const twi_frame *frame = twi_frame_of(session, session->confirmed);
    int64_t first = session->confirmed + 1;
    twi_writer writer = {.bytes = bytes};
    size_t start = twi_greet(session, &writer, TWI_SAVED_SESSION);
    if (twi_is_extended(session)) {
        twi_put_u64(&writer, session->origin);
    }
    for (uint32_t player = 0; player < inputs->players; player++) {
        twi_put_input_run(&writer, inputs, player, first, (size_t)(inputs->next[player] - first));
    }
    if (session->library.save) {
        twi_put_sized(&writer, frame->library.bytes.data, frame->library.bytes.size);
    }
    if (writer.status == TW_OK) {
        writer.status = tw_save(frame->state, bytes);
    }
    return twi_end_message(&writer, start);
}

/* A world that is as the match began keeps the local components of the entities that remain. */
static tw_status load_world(tw_session *session, uint64_t origin, const twi_reader *reader) {
    twi_kinship kinship = origin == session->origin ? TWI_SAME_LINE : TWI_UNKNOWN_KIN;
    TW_TRY(twi_load_kin(session->world, reader->at, reader->left,
                        origin == 0 ? TWI_SAME_GAME : kinship));
    session->origin = origin;
    int64_t tick = tw_tick(session->world);
    if (tick < 0 || tick > TWI_MOST_TICKS) {
        return tw_fail(TW_CORRUPT, "the saved session is at tick %" PRId64, tick);
    }
    if (tw_domain(session->world) != session->envelope.domain ||
        tw_domain_bits(session->world) != session->envelope.domain_bits) {
        return tw_fail(TW_MISMATCH, "the saved session's state is of another domain");
    }
    return TW_OK;
}

/* The library is given a copy, which is aligned as its own bytes were. What it held before stays in
 * `spare_library`, to undo a join that fails. */
static tw_status load_library(tw_session *session, const uint8_t *bytes, size_t size) {
    TW_TRY(twi_save_library(&session->library, &session->spare_library));
    tw_bytes *copy = &session->frames[0].library.bytes;
    TW_TRY(tw_bytes_append(copy, bytes, size));
    session->has_loaded_library = true;
    return twi_load_library(&session->library, copy->data, size);
}

static tw_status load_saved(tw_session *session, void *user) {
    const twi_reader *saved = user;
    twi_inputs *inputs = &session->inputs;
    twi_reader reader;
    twi_greeting greeting;
    TW_TRY(twi_shake_hands(session, TWI_SAVED_SESSION, saved->at, saved->left, &greeting, &reader));
    if (greeting.is_of_another_match) {
        return tw_fail(TW_MISMATCH, "the saved session is of another match");
    }
    uint64_t origin = greeting.is_extended ? twi_take_u64(&reader) : 0;
    twi_input_run runs[TW_MAX_PLAYERS] = {{0}};
    for (uint32_t player = 0; player < inputs->players; player++) {
        runs[player] = twi_take_input_run(&reader, inputs);
    }
    size_t library_size = 0;
    const uint8_t *library = session->library.save ? twi_take_sized(&reader, &library_size) : NULL;
    if (reader.failed) {
        return tw_fail(TW_CORRUPT, "the inputs of the saved session are malformed");
    }
    session->ballot = greeting.ballot;
    TW_TRY(twi_check_not_dropped(session, session->options.local_players));
    if (library) {
        TW_TRY(load_library(session, library, library_size));
    }
    TW_TRY(load_world(session, origin, &reader));
    int64_t tick = tw_tick(session->world);
    twi_start_inputs(inputs, tick, session->defaults);
    for (uint32_t player = 0; player < inputs->players; player++) {
        twi_add_input_run(inputs, player, tick, &runs[player], twi_input_horizon(tick - 1));
    }
    twi_vote(session, NULL);
    return TW_OK;
}

tw_status tw_session_join(tw_world *world, const tw_session_options *options, const void *bytes,
                          size_t size, tw_session **session) {
    twi_reader saved = {.at = bytes, .left = size};
    return twi_open_session(world, options, load_saved, &saved, session);
}
