// The frame in EnTT, in two ways: with views alone, and with an owning group of all that moves and
// is not stunned. Storages are held by reference, and changes are made at once, as EnTT allows.
#include <entt/entity/registry.hpp>

#include <vector>

#include "frame.h"

namespace {

struct Mind {
    entt::entity target;
    std::uint32_t unit;
};

template <int> struct effect { std::int32_t left; };
template <int> struct tag {};

struct game {
    entt::registry registry;
    std::uint32_t frame = 0;
};

template <typename Storage> void afflict(Storage &effects, entt::entity target) {
    if (effects.contains(target)) {
        effects.get(target).left = EFFECT_FRAMES;
    } else {
        effects.emplace(target, EFFECT_FRAMES);
    }
}

void attack(entt::registry &registry, std::uint32_t frame) {
    auto &places = registry.storage<Place>();
    auto &headings = registry.storage<Heading>();
    auto &healths = registry.storage<Health>();
    auto &shots = registry.storage<Shot>();
    auto &stunned = registry.storage<effect<STUNNED>>();
    auto &burning = registry.storage<effect<BURNING>>();
    auto &marked = registry.storage<effect<MARKED>>();
    registry.view<const Mind>().each([&](entt::entity unit, const Mind &mind) {
        std::uint32_t roll = roll_for(mind.unit, frame);
        if (hits(roll)) {
            healths.get(mind.target).points--;
        }
        if (afflicts(roll) && effect_of(roll) == STUNNED) {
            afflict(stunned, mind.target);
        } else if (afflicts(roll) && effect_of(roll) == BURNING) {
            afflict(burning, mind.target);
        } else if (afflicts(roll)) {
            afflict(marked, mind.target);
        }
        if (shoots(roll)) {
            entt::entity shot = registry.create();
            places.emplace(shot, Place{places.get(unit)});
            headings.emplace(shot, shot_heading);
            shots.emplace(shot, SHOT_FRAMES);
        }
    });
}

template <int E> void count_down(entt::registry &registry) {
    auto &effects = registry.storage<effect<E>>();
    auto &healths = registry.storage<Health>();
    for (auto [unit, active] : effects.each()) {
        if (E == BURNING) {
            healths.get(unit).points--;
        }
        if (--active.left == 0) {
            effects.erase(unit);
        }
    }
}

template <bool has_group> [[gnu::flatten]] void run(void *state, const input *) {
    game &self = *static_cast<game *>(state);
    entt::registry &registry = self.registry;
    const auto &places = registry.storage<Place>();
    const auto &minds = registry.storage<Mind>();
    auto unstunned = entt::exclude<effect<STUNNED>>;
    auto advance = [](Place &place, Heading &heading) { advance_one(&place, &heading); };
    if constexpr (has_group) {
        auto movers = registry.group<Place, Heading>(entt::get<>, unstunned);
        movers.each([&](entt::entity mover, Place &place, Heading &heading) {
            if (minds.contains(mover)) {
                steer_one(&heading, &place, &places.get(minds.get(mover).target));
            }
        });
        movers.each(advance);
    } else {
        registry.view<Mind, Place, Heading>(unstunned).each(
            [&](Mind &mind, Place &place, Heading &heading) {
                steer_one(&heading, &place, &places.get(mind.target));
            });
        registry.view<Place, Heading>(unstunned).each(advance);
    }
    attack(registry, self.frame++);
    count_down<STUNNED>(registry);
    count_down<BURNING>(registry);
    count_down<MARKED>(registry);
    for (auto [entity, shot] : registry.storage<Shot>().each()) {
        if (--shot.left == 0) {
            registry.destroy(entity);
        }
    }
}

void *create(const input *in) {
    auto *self = new game;
    entt::registry &registry = self->registry;
    std::vector<entt::entity> units(in->count);
    registry.create(units.begin(), units.end());
    for (std::uint32_t i = 0; i < in->count; i++) {
        registry.emplace<Place>(units[i], starting_place(i));
        registry.emplace<Heading>(units[i]);
        registry.emplace<Health>(units[i], FULL_HEALTH);
        registry.emplace<Mind>(units[i], units[target_of(i, in->count)], i);
        i & 1 ? registry.emplace<tag<0>>(units[i]) : void();
        i & 2 ? registry.emplace<tag<1>>(units[i]) : void();
        i & 4 ? registry.emplace<tag<2>>(units[i]) : void();
    }
    return self;
}

void destroy(void *state) {
    delete static_cast<game *>(state);
}

template <int E> std::uint64_t digest_effects(entt::registry &registry) {
    std::uint64_t sum = 0;
    for (auto [unit, active] : registry.storage<effect<E>>().each()) {
        sum += digest_effect(registry.get<Mind>(unit).unit, E, active.left);
    }
    return sum;
}

std::uint64_t checksum(void *state, const input *) {
    entt::registry &registry = static_cast<game *>(state)->registry;
    std::uint64_t sum = digest_effects<STUNNED>(registry) + digest_effects<BURNING>(registry) +
                        digest_effects<MARKED>(registry);
    for (auto [entity, place] : registry.storage<Place>().each()) {
        const Mind *mind = registry.try_get<Mind>(entity);
        sum += digest_place(&place);
        sum += mind ? digest(mind->unit, registry.get<Health>(entity).points)
                    : digest(0, registry.get<Shot>(entity).left);
    }
    return sum;
}

template <bool has_group> constexpr contender way(const char *name) {
    contender made = {name, create, destroy, checksum, {}};
    made.run[FRAME] = made.run[ORDINARY_FRAME] = made.run[FRAME_AS_PROCESSORS] = run<has_group>;
    return made;
}

} // namespace

const contender entt_view_frame = way<false>("EnTT, views");
const contender entt_group_frame = way<true>("EnTT, group");
