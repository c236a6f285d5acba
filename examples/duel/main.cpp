// Two peers fight a duel over a bad connection, and end just as a game without one does. Then a
// save from the game's first release, whose structs were different, is loaded and played on.
//
// Run it from the top of the checkout, or give it the path of release1.save.
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>

#include "peer.hpp"

namespace {

constexpr int TICKS = 600;

// What the players do in each tick. Each changes their mind a few times a second.
std::vector<Inputs> write_script() {
    std::mt19937 dice(7);
    std::vector<Inputs> script;
    Inputs held;
    while (script.size() < TICKS) {
        for (size_t player = 0; player < 2; player++) {
            if (dice() % 12 == 0) {
                held.steer[player] = static_cast<int8_t>(static_cast<int>(dice() % 3) - 1);
                held.fire[player] = dice() % 2 == 0;
            }
        }
        script.push_back(held);
    }
    return script;
}

void show(const char *title, tw::const_world world) {
    std::cout << title << ", at tick " << world.tick() << ":\n";
    world.each([](const Ship &ship, const Transform &place, const Burning *burning) {
        std::cout << "  " << ship.name << " heads " << std::lround(glm::degrees(place.angle))
                  << " degrees, with health " << ship.health << " and shield " << ship.shield
                  << (burning ? ", on fire\n" : "\n");
    });
}

// Plays the rest of the script on one machine. Gives the number of events that make a sound.
size_t play_offline(tw::world &world, const std::vector<Inputs> &script) {
    size_t sounds = 0;
    while (world.tick() < TICKS) {
        world.set_resource(script[static_cast<size_t>(world.tick())]);
        world.step();
        sounds += world.events<Shot>().size() + world.events<Hit>().size();
    }
    return sounds;
}

void play_online(Peer &left, Peer &right, const std::vector<Inputs> &script) {
    BadWire to_left(1), to_right(2);
    auto is_done = [](const Peer &peer) { return peer.session.info().confirmed == TICKS - 1; };
    for (int frame = 0; !is_done(left) || !is_done(right); frame++) {
        left.run_frame(frame, script, to_left, to_right);
        right.run_frame(frame, script, to_right, to_left);
    }
}

void compare_online_with_offline(const std::vector<Inputs> &script) {
    tw::world offline = new_duel();
    size_t sounds = play_offline(offline, script);
    show("offline", offline);
    std::cout << "  " << sounds << " sounds\n";

    Peer left(0), right(1);
    play_online(left, right, script);
    for (const Peer *peer : {&left, &right}) {
        show(peer == &left ? "the left peer" : "the right peer", peer->world);
        std::cout << "  " << peer->sounds_played - peer->sounds_faded << " sounds, and "
                  << peer->sounds_faded << " more that were faded out\n"
                  << "  after " << peer->session.info().rewinds << " rewinds, its hash is "
                  << (peer->world.hash() == offline.hash() ? "the same" : "DIFFERENT") << "\n";
    }
}

// In release 1, a Ship had `int16_t hp` and `fuel` but no shield, a Transform had `degrees`, and
// Burning was OnFire and not sparse. A new member and a new storage need no migration.
void resume_old_save(const char *path, const std::vector<Inputs> &script) {
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        throw std::runtime_error(std::string("cannot open ") + path);
    }
    std::vector<char> saved(std::istreambuf_iterator<char>(file), {});

    auto to_radians = [](float degrees, Transform &now) { now.angle = glm::radians(degrees); };
    std::vector<tw::migration> migrations = {
        {"Ship", "hp", "health"},             // renamed, and widened
        {"Ship", "fuel"},                     // dropped
        {"Transform", "degrees", to_radians}, // converted
        {"OnFire", nullptr, "Burning"},       // the type was renamed
    };
    tw::world world = empty_arena();
    world.load_patched(saved, migrations);
    show("the save from release 1", world);
    play_offline(world, script);
    show("played on", world);
}

} // namespace

int main(int argc, char **argv) {
    try {
        std::vector<Inputs> script = write_script();
        compare_online_with_offline(script);
        resume_old_save(argc > 1 ? argv[1] : "examples/duel/release1.save", script);
    } catch (const std::exception &error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
