/* Rollback sessions. Every peer runs the same world, and only inputs travel. A session predicts the
 * inputs that have not come, and rewinds and runs again when one turns out otherwise.
 *
 * Inputs reach processors as a resource whose fields are arrays with an item per player, which is a
 * number or a struct of numbers:
 *
 *     TW_COMPONENT(Inputs, (array, int8_t, steer, 2), (array, bool, fire, 2));
 *
 * While a session has a world, only processors may change its state. The transport is yours, and
 * may lose, repeat and reorder packets. A session belongs to its world's thread. */
#ifndef TICKWOOD_ROLLBACK_H
#define TICKWOOD_ROLLBACK_H

#include "history.h"

TW_BEGIN_C

enum {
    TW_MAX_PLAYERS = 32,
    TW_MAX_PEERS = 64,
    TW_MAX_WINDOW = 128,     /* ticks of prediction, and of input delay */
    TW_MAX_INPUT = 512,      /* bytes for one player in one tick */
    TW_SESSION_BACKLOG = 512 /* ticks by which a peer may trail the confirmed one */
};

typedef struct tw_session tw_session;

/* State that a library keeps outside the world, such as a physics engine's. The session saves it
 * after each tick, loads it on a rewind or a join, and compares it between peers and in the sync
 * test. A failure fails the session's call. */
typedef struct tw_library_state {
    /* Appends all that decides the library's future. */
    tw_status (*save)(tw_bytes *bytes, void *user);
    /* The bytes are good during the call. In a join they are a peer's, so check them. */
    tw_status (*load)(const void *bytes, size_t size, void *user);
    /* Optional: a hash of the present state, to compare in place of bytes that hold addresses. */
    uint64_t (*hash)(void *user);
    void *user;
    uint64_t reserved[2];
} tw_library_state;

/* Sets of players have bit p for player p. Every callback may be NULL, and gets `user`. A callback
 * may read the session but not drive it: that is TW_BUSY. */
typedef struct tw_session_options {
    const tw_type *inputs;
    uint32_t players;       /* 0 for the length of the arrays */
    uint32_t local_players; /* those played here; with none, a spectator that never predicts */
    uint32_t window;        /* the most ticks to run past the confirmed one; 0 for 8 */
    uint32_t input_delay;   /* local inputs take effect so many ticks later */
    uint32_t packet_bytes;  /* 0 for 1,200; exceeded only to fit one input of each player */
    bool sync_test;         /* after each step, rewind `window` ticks, rerun them and compare */

    /* May alter a player's items in `inputs`, which start as the last that are known. */
    void (*predict)(void *inputs, uint32_t player, int64_t tick, void *user);
    /* After a rewind: each entity that it removed (TW_DISAPPEARED) or revived (TW_APPEARED). */
    void (*on_rewind)(tw_entity entity, tw_change change, void *user);
    /* Once for each tw_emit of a confirmed tick, in order. `event` is good during the call. */
    void (*on_event)(int64_t tick, const void *event, size_t size, void *user);
    /* Once for each confirmed tick, after its events. `state` is good during the call. */
    void (*on_confirm)(int64_t tick, const tw_world *state, void *user);
    void *user;

    /* Gets the start and each confirmed tick, in place of the world, which must have no recorder.
     * It is copied, and released with the session. */
    const tw_recorder *recorder;

    uint64_t
        match; /* the same for all peers, and new for each match: others' packets are dropped */
    const tw_library_state *library; /* NULL for none; it is copied */
    uint32_t reserved[6 - sizeof(void *) / 4];
} tw_session_options;

/* Starts from the world as it is, which must outlive the session. All peers set theirs up alike:
 * the same domain, seed, types, processors and entities. A world has one session: TW_EXISTS. */
TW_API tw_status tw_session_create(tw_world *world, const tw_session_options *options,
                                   tw_session **session);

/* Clears the pointer, and leaves the world as it is. A NULL session is ignored. */
TW_API void tw_session_destroy(tw_session **session);

/* Settles, then runs one more tick, unless that would pass the window. `inputs` is a value of the
 * resource, of which the local players' items are read; NULL repeats the last. They are used only
 * if a tick runs, which `stepped` tells; it may be NULL. A tick that fails is undone. A sync test
 * that finds a difference gives TW_MISMATCH. */
TW_API tw_status tw_session_step(tw_session *session, const void *inputs, bool *stepped);

/* Reruns the ticks that were mispredicted, and confirms those whose inputs are all known. After a
 * failure, of a processor or the recorder, the next call goes on from there. */
TW_API tw_status tw_session_settle(tw_session *session);

/* From a world processor or an observer: copies an event, for `on_event` once this run of the tick
 * is confirmed. Does nothing outside a session's tick, as in a fork or a replay. */
TW_API tw_status tw_emit(tw_world *world, const void *event, size_t size);

/* Calls `hear` for each event of a type (see events.h) as soon as a tick raises it, predicted or
 * not, and only once however often that tick runs. An equal event up to 2 ticks away counts as the
 * same. If it turns out not to have happened, `hear` gets it again, with the same tick, as
 * `cancelled`. `event` is good during the call. A second listener to a type is TW_EXISTS. */
TW_API tw_status tw_session_listen(tw_session *session, const tw_type *type,
                                   void (*hear)(int64_t tick, const void *event, bool cancelled,
                                                void *user),
                                   void *user);

/* Changes this session's input delay, and loses no input: a longer one is bridged by prediction,
 * and a shorter one comes a tick at a time, as inputs repeat. TW_LIMIT above TW_MAX_WINDOW. */
TW_API tw_status tw_session_set_delay(tw_session *session, uint32_t ticks);

/* ---- Peers ---- */

/* Adds a peer, under any number below TW_MAX_PEERS, or changes it. `players` are those whose inputs
 * are taken from it: its own, any that it relays, or none for a spectator. */
TW_API tw_status tw_session_set_peer(tw_session *session, uint32_t peer, uint32_t players);
TW_API void tw_session_remove_peer(tw_session *session, uint32_t peer);

/* Appends a packet for the peer; send one every frame. It has the inputs that the peer still lacks,
 * and a confirmed hash. TW_LIMIT if the peer trails by more than the backlog: it must join anew. */
TW_API tw_status tw_session_write(tw_session *session, uint32_t peer, tw_bytes *packet);

/* Takes a peer's packet, which need not be trusted. The first is the handshake. A damaged one is
 * TW_CORRUPT. Another domain, schema or number of players is TW_MISMATCH, and so is every packet of
 * a peer whose hash has differed: a desync. It is TW_FORBIDDEN once the others go on without this
 * session's players. A refused packet gives no inputs. One of another match, or from a player who
 * has left, is only counted: see `strays`. */
TW_API tw_status tw_session_read(tw_session *session, uint32_t peer, const void *packet,
                                 size_t size);

/* Says that these players have left for good; one peer's word is enough. The others agree on each
 * one's last input. From the next tick on, its inputs are the defaults and it is in tw_departed. */
TW_API tw_status tw_session_drop(tw_session *session, uint32_t players);

/* The players who have left by this tick. It is state, so any processor may ask. */
TW_API uint32_t tw_departed(const tw_world *world);

/* ---- Joining late ---- */

/* Appends the confirmed state and the inputs known after it. */
TW_API tw_status tw_session_save(const tw_session *session, tw_bytes *bytes);

/* tw_session_create from such bytes, which need not be trusted, for a world with the domain, types
 * and processors that the others started with. Fails as tw_session_read and tw_load do. */
TW_API tw_status tw_session_join(tw_world *world, const tw_session_options *options,
                                 const void *bytes, size_t size, tw_session **session);

/* Changes who is played here: to take over from a peer that left, or to free a player before saving
 * for one that joins. If others may have heard more from that player, a takeover begins once they
 * agree on its last input. No two peers may play the same player at once, and one who was dropped
 * is TW_INVALID. */
TW_API tw_status tw_session_set_local(tw_session *session, uint32_t players);

/* ---- Looking in ---- */

typedef struct tw_session_info {
    int64_t tick;      /* the next to run */
    int64_t confirmed; /* the last that will never change; at first, the one before the start */
    uint64_t rewinds;  /* so far, for mispredictions */
    uint64_t rerun_ticks;
    tw_difference difference; /* the last that the sync test found */
    uint32_t waiting_for;     /* if it cannot step: the players whose inputs or votes it lacks */
    uint32_t leaving;         /* players whose last input the peers have yet to agree on */
    uint32_t input_delay;     /* that is in effect */
    uint32_t reserved[5];
} tw_session_info;

typedef struct tw_peer_info {
    bool connected; /* a packet of its has been accepted */
    bool desynced;
    int64_t checked; /* the last tick whose hashes were compared; INT64_MIN if none */
    int64_t lead;    /* ticks that this session runs ahead of the peer: slow down if above 1 */
    uint64_t strays; /* its packets that were dropped: of another match, or after it had left */
    uint64_t reserved[3];
} tw_peer_info;

TW_API void tw_read_session(const tw_session *session, tw_session_info *info);
TW_API tw_status tw_read_peer(const tw_session *session, uint32_t peer, tw_peer_info *info);

/* The world as one of the last `window` + 1 ticks left it, or NULL. Good until the session next
 * steps or settles. */
TW_API const tw_world *tw_session_state(const tw_session *session, int64_t tick);

/* The tw_hash of a confirmed tick within the backlog, mixed with the library's if there is one;
 * otherwise TW_NOT_FOUND. */
TW_API tw_status tw_session_hash(const tw_session *session, int64_t tick, uint64_t *hash);

TW_END_C
#endif
