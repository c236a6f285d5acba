/* A rollback session's parts. */
#ifndef TWI_NET_SESSION_H
#define TWI_NET_SESSION_H

#include "net/departures.h"
#include "net/envelope.h"
#include "net/library.h"
#include "net/listener.h"

#define TWI_NO_TICK INT64_MIN

/* The latest run of one tick. */
typedef struct twi_frame {
    int64_t tick;
    tw_world *state;   /* as the tick left it */
    tw_world *edited;  /* for a recorder: as it began, if setting the inputs changed anything */
    void *inputs;      /* the value of the resource that it ran with */
    uint32_t departed; /* and the players who had left */
    twi_library_copy library;     /* as the tick left it */
    tw_bytes events;              /* each a size and its bytes, both padded to TWI_ALIGN */
    TWI_ARRAY(tw_world *) stages; /* for the sync test: before the processors, and after each */
} twi_frame;

typedef struct twi_peer {
    bool present;
    bool desynced;
    uint32_t players; /* whose inputs are taken from it */

    /* From its newest packet. */
    uint64_t received; /* that packet's number; 0 before the handshake */
    int64_t tick;
    int64_t lead; /* how far it saw itself ahead of this session */
    int64_t confirmed;
    uint32_t wanted;
    int64_t next[TW_MAX_PLAYERS];

    uint32_t relayed; /* the players that it has wanted from this session in every packet */
    uint64_t strays;
    int64_t checked;
    int64_t claimed_tick; /* of a hash that waits for this session to confirm that tick */
    uint64_t claimed_hash;
} twi_peer;

struct tw_session {
    tw_world *world;
    const tw_allocator *allocator;
    tw_session_options options; /* with the defaults filled in */
    twi_envelope envelope;
    uint64_t origin; /* the hash of the world that the match began with; 0 if it is not known */
    twi_inputs inputs;
    void *defaults; /* a value of the inputs' type */
    void *scratch;  /* another */
    uint32_t delay; /* in effect: it comes down to options.input_delay a tick at a time */
    twi_ballot ballot;
    bool has_lost_peer;
    TWI_ARRAY(twi_listener) listeners;

    tw_library_state library;       /* all zero if there is none */
    twi_library_copy spare_library; /* for the sync test, and to undo a join */
    bool has_loaded_library;        /* in a join */

    int64_t tick; /* the next new one; `ran` trails it only in a rerun */
    int64_t confirmed;
    twi_frame *frames;
    size_t frame_count;
    tw_bytes *events; /* where tw_emit writes; NULL to drop them */
    bool busy;
    bool adrift; /* the world is in no frame's state, and must be restored first */
    int64_t ran; /* the tick after the last frame that is good */
    uint64_t hashes[TW_SESSION_BACKLOG];

    tw_recorder recorder;
    bool recorded_start;
    uint64_t rewinds;
    uint64_t rerun_ticks;
    tw_difference difference;
    uint64_t packets; /* written so far, for any peer */
    twi_peer peers[TW_MAX_PEERS];
};

static inline bool twi_has_player(uint32_t players, uint32_t player) {
    return players >> player & 1;
}

static inline twi_frame *twi_frame_of(const tw_session *session, int64_t tick) {
    return &session->frames[(tick - session->inputs.first + 1) % (int64_t)session->frame_count];
}

static inline size_t twi_hash_slot(int64_t tick) {
    return (size_t)((uint64_t)tick % TW_SESSION_BACKLOG);
}

static inline bool twi_has_hash(const tw_session *session, int64_t tick) {
    return tick <= session->confirmed && tick > session->confirmed - TW_SESSION_BACKLOG &&
           tick >= session->inputs.first - 1;
}

static inline size_t twi_event_bytes(size_t size) {
    return TWI_ALIGN + twi_round_up(size, TWI_ALIGN);
}

/* session.c */

/* Makes a session. `load`, if given, first changes the world, and is undone on any failure. */
typedef tw_status twi_session_loader(tw_session *session, void *user);
tw_status twi_open_session(tw_world *world, const tw_session_options *options,
                           twi_session_loader *load, void *user, tw_session **session);

tw_status twi_check_players(const tw_session *session, uint32_t players);
tw_status twi_check_idle(const tw_session *session);

/* rewind.c */

/* Restores the last good frame after a failure, and keeps that failure's message. If even that
 * fails, the next settling tries again. */
void twi_return_to_last_frame(tw_session *session);

/* Drops what a run left in a frame, and keeps its memory. */
void twi_clear_frame(twi_frame *frame);

/* Gives the world the inputs and the departures that a frame holds. */
tw_status twi_set_frame_inputs(const tw_session *session, const twi_frame *frame);

/* Restores the state that `tick` left, and tells `on_rewind`. */
tw_status twi_rewind_to(tw_session *session, int64_t tick);

/* The players whose inputs or votes keep the session from stepping. */
uint32_t twi_waiting_for(const tw_session *session);

/* sync_test.c */

/* tw_step, which also fills frame->stages. */
tw_status twi_step_keeping_stages(tw_session *session, twi_frame *frame);

tw_status twi_sync_test(tw_session *session);

#endif
