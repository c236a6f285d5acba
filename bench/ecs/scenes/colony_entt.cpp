// The colony in EnTT. Each loop runs over one storage, and makes its changes at once.
#include <entt/entity/registry.hpp>

#include <vector>

#include "colony.h"

namespace {

// Stale handles matter here, and the default has only 12 bits of version.
enum class entity : std::uint64_t {};

struct Worker {
    entity depot;
    std::uint32_t number;
};

struct Idle {};

struct Tending {
    entity crop;
    std::int32_t left;
};

struct Carrying {
    std::int32_t amount;
};

struct game {
    entt::basic_registry<entity> registry;
    std::uint32_t frame = 0;
};

[[gnu::flatten]] void run(void *state, const input *) {
    auto &registry = static_cast<game *>(state)->registry;
    std::uint32_t frame = static_cast<game *>(state)->frame++;
    auto &places = registry.storage<Place>();
    auto &workers = registry.storage<Worker>();
    auto &crops = registry.storage<Crop>();
    auto &stocks = registry.storage<Stock>();
    auto &idle = registry.storage<Idle>();
    auto &tenders = registry.storage<Tending>();
    auto &carriers = registry.storage<Carrying>();
    for (Health &health : registry.storage<Health>()) {
        tire_one(&health);
    }
    for (auto [worker] : idle.each()) {
        std::uint32_t number = workers.get(worker).number;
        if (plants(number, frame)) {
            entity crop = registry.create();
            places.emplace(crop, Place{places.get(worker)});
            crops.emplace(crop, 0, number);
            idle.erase(worker);
            tenders.emplace(worker, crop, tending_frames(number, frame));
        }
    }
    for (auto [plant, crop] : crops.each()) {
        if (grow_one(&crop, frame)) {
            registry.destroy(plant);
        }
    }
    for (auto [worker, tending] : tenders.each()) {
        if (!crops.contains(tending.crop)) {
            tenders.erase(worker);
            idle.emplace(worker);
        } else if (--tending.left == 0) {
            carriers.emplace(worker, crops.get(tending.crop).size);
            registry.destroy(tending.crop);
            tenders.erase(worker);
        }
    }
    for (auto [carrier, load] : carriers.each()) {
        const Worker &worker = workers.get(carrier);
        walk_one(&places.get(carrier), &places.get(worker.depot));
        if (delivers(worker.number, frame)) {
            stocks.get(worker.depot).amount += load.amount;
            carriers.erase(carrier);
            idle.emplace(carrier);
        }
    }
}

void *create(const input *in) {
    auto *self = new game;
    auto &registry = self->registry;
    std::vector<entity> depots(depot_count(in->count));
    for (std::uint32_t i = 0; i < depots.size(); i++) {
        depots[i] = registry.create();
        registry.emplace<Place>(depots[i], starting_place(~i));
        registry.emplace<Stock>(depots[i]);
    }
    for (std::uint32_t i = 0; i < in->count; i++) {
        entity worker = registry.create();
        registry.emplace<Place>(worker, starting_place(i));
        registry.emplace<Health>(worker);
        registry.emplace<Worker>(worker, depots[depot_of(i, in->count)], i);
        registry.emplace<Idle>(worker);
    }
    return self;
}

void destroy(void *state) {
    delete static_cast<game *>(state);
}

std::uint64_t checksum(void *state, const input *) {
    auto &registry = static_cast<game *>(state)->registry;
    std::uint64_t sum = 0;
    for (auto [owner, place] : registry.storage<Place>().each()) {
        const Crop *crop = registry.try_get<Crop>(owner);
        const Stock *stock = registry.try_get<Stock>(owner);
        sum += digest_place(&place) +
               (crop    ? digest(crop->planter, crop->size)
                : stock ? digest(static_cast<std::uint32_t>(place.x), stock->amount)
                        : digest(0, registry.get<Health>(owner).points));
    }
    return sum;
}

constexpr contender colony() {
    contender made = {"EnTT", create, destroy, checksum, {}};
    made.run[COLONY] = run;
    return made;
}

} // namespace

const contender entt_colony = colony();
