/* Tickwood for C++17. Each call is the C call of the same name, whose header has the details.
 *
 *     struct Body { glm::vec2 at, velocity; };
 *     TW_REFLECT(Body, at, velocity);
 *
 *     tw::world world;
 *     tw::entity ball = world.spawn(Body{{0, 0}, {1, 2}});
 *     world.add_processor("move", 0, [](Body &body) { body.at += body.velocity; });
 *     world.step();
 *     glm::vec2 at = world.get<Body>(ball).at;
 *
 * Worlds, sessions and entities convert to their C handles. Types from TW_COMPONENT work here, and
 * those from TW_REFLECT work in the C macros. */
#ifndef TICKWOOD_TICKWOOD_HPP
#define TICKWOOD_TICKWOOD_HPP

/* This is first, so that a compiler's list of includes above an error is short. */
#include "type.h"

#include "tickwood.h"

#ifndef TW_I_CPP17
#error "tickwood.hpp needs C++17: compile with -std=c++17 or later"
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <forward_list>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

/* ---- Describing types ----
 *
 * At global scope, name a struct and all its members; with none it is a tag. A member is a number,
 * a bool, an enum, a tw::entity, a tw_text, a described struct, a glm vector, quaternion or matrix,
 * or an array or std::array of those; char[N] is text. Where its type leaves a doubt, say what it
 * holds: (uint64_t, seed), (tw_entity, target), or for a tw_list, (float, samples).
 *
 * The defaults are those of T{}. The name is as written, so ai::State is "ai_State". */
#define TW_REFLECT(...) TW_I_REFLECT(TW_CHUNKED, __VA_ARGS__)
#define TW_REFLECT_SPARSE(...) TW_I_REFLECT(TW_SPARSE, __VA_ARGS__)
#define TW_REFLECT_STABLE(...) TW_I_REFLECT(TW_STABLE, __VA_ARGS__)

/* Gives an enum labels, for tables and expressions. Put it before the structs that hold the enum.
 */
#define TW_REFLECT_ENUM(Name, ...) TW_I_REFLECT_ENUM(Name, __VA_ARGS__)

namespace tw {

/* A tw_entity with a type of its own. tw::entity{} is none. */
enum entity : tw_entity {};

/* ---- Failures ----
 *
 * A call that fails throws tw::error. Without exceptions, it prints the message and calls
 * std::terminate. An exception that leaves a callback fails the tick, and never passes through C.
 */

class error : public tw_i_exception { /* with the member `status` */
  public:
    explicit error(tw_status failure); /* takes its message from tw_error */
    const char *what() const noexcept override;

  private:
    char message_[TW_MAX_ERROR];
};

/* A tw_status that cannot be overlooked: it fails in that way only if nobody reads it.
 *
 *     world.load(bytes);                     // throws
 *     if (world.load(bytes) != TW_OK) {...}  // does not */
class status {
  public:
    explicit status(tw_status code);
    status(const status &) = delete;
    ~status() noexcept(false); // NOLINT(bugprone-exception-escape)
    operator tw_status() const;
    explicit operator bool() const = delete; /* compare it with TW_OK */
    void ignore() const;

  private:
    tw_status code_;
    mutable bool is_read_ = false;
};

/* For a C call: tw::must(tw_set_threads(world, 4)); */
inline void must(tw_status code);

/* ---- For C calls ---- */

template <class T> const tw_type *type();
template <class T> constexpr tw_key key();
template <class T> tw_value value(const T &data);  /* it points at `data` */
template <class T> tw_value value();               /* the defaults */
template <class... Terms> const tw_query *query(); /* each a type that is required, or a filter */

/* ---- The parameters of loops and processors ----
 *
 *     const T &, T &    the entity has T, which is read or written
 *     const T *, T *    the same, but nullptr where it lacks T
 *     tw::entity        its handle
 *
 * and these filters. A body returns nothing or a status; in a loop, also false to stop. */

template <class... T> struct with {};
template <class... T> struct without {};
template <class... T> struct with_any {};
template <class... T> struct with_optional {}; /* to take in TwDisabled or TwPrefab */

/* Processors may also take `const tw_chunk &` and the next five. */

template <class T> struct resource {
    const T *pointer;
    const T &operator*() const;
    const T *operator->() const;
};

/* Reads by handle, inlined. As a parameter, it gives the values from before the processor began. */
template <class T> struct reader {
    tw_reader raw;
    const T &get(tw_entity entity) const;
    const T *try_get(tw_entity entity) const;
};

/* The events of this tick so far. For a tag there is only size(). */
template <class T> struct events {
    const T *first;
    size_t count;
    const T *begin() const;
    const T *end() const;
    size_t size() const;
};

/* The entity's own numbers, in this tick and this processor. */
struct random {
    tw_rng raw;
    double uniform(double low = 0, double high = 1);
    double normal(double mean = 0, double deviation = 1);
    bool chance(double probability);
    uint32_t below(uint32_t bound);
};

/* Changes for the start of the next tick, and events for later processors in this one. */
struct later {
    const tw_chunk *chunk;
    size_t row;
    template <class... T> entity spawn(const T &...values) const; /* a provisional handle */
    void despawn(tw_entity entity) const;
    template <class... T> void add(tw_entity entity, const T &...values) const;
    template <class T> void add(tw_entity entity) const;
    template <class... T> void set(tw_entity entity, const T &...values) const;
    template <class... T> void remove(tw_entity entity) const;
    template <class T> void raise(const T &event) const;
};

/* ---- Worlds ---- */

/* Writes by handle, inlined. */
template <class T> struct writer {
    tw_writer raw;
    T &get(tw_entity entity) const;
    T *try_get(tw_entity entity) const;
};

/* Bytes to read, which it does not own. */
struct bytes {
    const void *data;
    size_t size;
    bytes(const void *first, size_t count);
    template <class Container> bytes(const Container &container);
};

/* As tw_migration: {"Unit", "hp", "health"}, {"Unit", "mana"}, or
 * {"Unit", "degrees", [](float degrees, Unit &unit) { unit.turns = degrees / 360; }} */
struct migration {
    tw_migration raw;
    const tw_type *converts_to = nullptr;
    std::shared_ptr<void> converter;
    migration(const char *type, const char *field = nullptr, const char *to = nullptr);
    template <class F, class = decltype(&F::operator())>
    migration(const char *type, const char *field, F convert);
};

class world;
class snapshot;

/* Any world or snapshot, to read. It owns nothing: pass it by value. References last as the
 * pointers of tw_get do. A `get` fails where its `try_get` gives nullptr. */
class const_world {
  public:
    const_world(const tw_world *raw);
    const_world(const const_world &) = default;
    operator const tw_world *() const;

    int64_t tick() const;
    size_t entity_count() const;
    bool alive(tw_entity entity) const;
    template <class... T> bool has(tw_entity entity) const; /* all of them */
    template <class T> const T &get(tw_entity entity) const;
    template <class T> const T *try_get(tw_entity entity) const;
    template <class T> tw::reader<T> reader() const;
    template <class T> const T &resource() const;
    template <class T> const T *try_resource() const;
    template <class T> tw::events<T> events() const;
    template <class T> T *attached(tw_entity entity) const; /* nullptr if there is none */
    tw::random random(tw_entity entity, const char *stream = nullptr) const;

    template <class F> status each(F &&body) const;
    template <class... Terms> size_t count() const;
    template <class... Terms> std::vector<entity> list() const;
    /* Those that also have T, by less(const T &, const T &). Ties go by handle. */
    template <class... Terms, class F> std::vector<entity> sorted(F less) const;
    template <class... Terms> std::vector<entity> parents_first() const;
    entity parent(tw_entity child) const;
    std::vector<entity> children(tw_entity parent) const;

    tw::world fork(const tw_fork_options &options = {}) const;
    tw::snapshot snapshot() const;
    tw::snapshot past(int64_t tick) const;
    uint64_t hash() const;
    std::vector<uint8_t> save() const;

  protected:
    const_world &operator=(const const_world &) = default;
    tw_world *raw_;
};

/* Owns a frozen world, which any threads may read at once. It can be moved. */
class snapshot : public const_world {
  public:
    static snapshot adopt(tw_world *raw);
    snapshot(snapshot &&other) noexcept;
    snapshot &operator=(snapshot &&other) noexcept;
    ~snapshot();

  private:
    explicit snapshot(tw_world *raw);
};

/* Owns a live world. It can be moved; to copy it, fork it. */
class world : public const_world {
  public:
    world();
    explicit world(const tw_world_options &options);
    static world adopt(tw_world *raw);
    static world borrow(tw_world *raw); /* one that will not destroy it */
    world(world &&other) noexcept;
    world &operator=(world &&other) noexcept;
    ~world();
    operator tw_world *();

    /* A value is an object of a described type, or a tw_value. With none, T has its defaults. */
    template <class T, class... More> entity spawn(const T &value, const More &...more);
    template <class... T> entity spawn();
    template <class T, class... More>
    status add(tw_entity entity, const T &value, const More &...more);
    template <class... T> status add(tw_entity entity);
    template <class T, class... More>
    status set(tw_entity entity, const T &value, const More &...more);
    template <class T> status remove(tw_entity entity);
    status despawn(tw_entity entity);
    template <class T> T &get_mut(tw_entity entity);
    template <class T> T *try_get_mut(tw_entity entity); /* fails if it is there but not writable */
    template <class T> tw::writer<T> writer();

    template <class T> status set_resource(const T &value);
    template <class T> T &resource_mut();
    template <class T> status remove_resource();
    template <class T> status raise(const T &event);

    /* Local components: any class, made in place from `arguments`, and never copied or moved. */
    template <class T, class... Arguments> T &attach(tw_entity entity, Arguments &&...arguments);
    template <class T> void detach(tw_entity entity);

    /* Trees. Children keep the order in which they were given their parent. */
    status set_parent(tw_entity child, tw_entity parent);
    template <class... T> entity clone_tree(tw_entity root, const T &...overrides);
    template <class... T> entity instantiate(tw_entity prefab, const T &...overrides);
    status enable(tw_entity root, bool enabled = true);

    using const_world::each;
    template <class F> status each(F &&body);

    /* `body` takes the parameters above, and runs for each match on any thread; or it takes only a
     * tw::world &, and runs alone. `condition` takes a tw::const_world. Both are shared with forks,
     * and destroyed with the last. What they capture is not state, so they cannot be mutable. */
    template <class F, class C = std::nullptr_t>
    status add_processor(const char *name, int32_t priority, F body, C condition = nullptr);
    template <class Ticks>
    status set_interval(const char *name, Ticks interval, uint32_t offset = 0);
    status remove_processor(const char *name);
    template <class F> status apply(const char *name, F body); /* once, now, on the threads */
    status step();
    status run(int64_t steps);

    /* hook(tw::world &, int64_t tick). It lasts as long as the world. */
    template <class F> status add_hook(tw_phase phase, F hook);

    /* notify(tw::world &, tw::entity), with `const T &` too if it hears of one type's values.
     * `Terms` are that type, or the query of TW_ON_ENTER or TW_ON_LEAVE. Gives an id. If it fails,
     * so does the tick that it is in, or else this thread's next step. */
    template <class... Terms, class F> uint32_t observe(tw_event_kind on, F notify);
    status unobserve(uint32_t id);

    template <class F> status atomically(F &&change); /* change(tw::world &) */
    status restore(const_world source);
    status rewind(int64_t tick);
    template <class... T> status define();
    status load(bytes saved);
    /* For a save from before a patch. It keeps the world's processors, and converts values to the
     * world's types and to T. */
    template <class... T>
    status load_patched(bytes saved, const std::vector<migration> &migrations = {});

  private:
    world(tw_world *raw, bool is_owner);
    bool is_owner_;
};

/* ---- Rollback sessions, whose inputs are the resource `Inputs` ---- */

/* tw_session_options, with functions in place of its callbacks. Any may be empty. */
template <class Inputs> struct session_options : tw_session_options {
    session_options();
    std::function<void(Inputs &inputs, uint32_t player, int64_t tick)> predict;
    std::function<void(entity entity, tw_change change)> on_rewind;
    std::function<void(int64_t tick, bytes event)> on_event;
    std::function<void(int64_t tick, const_world state)> on_confirm;
    /* As in tw_library_state. */
    std::function<tw_status(tw_bytes *state)> save_library;
    std::function<tw_status(bytes state)> load_library;
    std::function<uint64_t()> hash_library;
};

/* Owns a session, and can be moved. Its world must outlive it. An exception from a callback fails
 * the call that ran it. */
template <class Inputs> class session {
  public:
    session(); /* an empty one, to join with */
    session(world &world, session_options<Inputs> options);
    status join(world &world, session_options<Inputs> options, bytes saved);
    operator tw_session *() const;

    status step(const Inputs &inputs, bool *stepped = nullptr);
    status settle();
    status set_peer(uint32_t peer, uint32_t players);
    status write(uint32_t peer, std::vector<uint8_t> &packet); /* replaces its contents */
    status read(uint32_t peer, bytes packet);
    std::vector<uint8_t> save() const;
    tw_session_info info() const;
    tw_peer_info peer(uint32_t peer) const;

    /* hear(int64_t tick, const Event &, bool cancelled), for predicted events. */
    template <class F> status listen(F hear);

  private:
    struct parts;
    parts &started() const;
    std::unique_ptr<parts> parts_;
};

} // namespace tw

#include "detail/cpp/status.hpp"

#include "detail/cpp/reflect.hpp"

#include "detail/cpp/world.hpp"

#include "detail/cpp/callbacks.hpp"

#include "detail/cpp/saves.hpp"

#include "detail/cpp/session.hpp"

#endif
