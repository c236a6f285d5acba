// One player's machine: its own world, the session that keeps that in step with the other's, and a
// stand-in for its loudspeaker.
#ifndef DUEL_PEER_HPP
#define DUEL_PEER_HPP

#include "bad_wire.hpp"
#include "game.hpp"

struct Peer {
    static constexpr uint32_t OTHER = 0; // the number by which the session knows the other peer

    tw::world world = new_duel(); // first, so that it outlives the session
    tw::session<Inputs> session;
    int sounds_played = 0, sounds_faded = 0;

    explicit Peer(uint32_t player) {
        tw::session_options<Inputs> options;
        options.local_players = 1u << player;
        options.match = 42; // a lobby would draw it
        session = tw::session<Inputs>(world, options);
        session.set_peer(OTHER, 1u << (1 - player));

        // A sound plays as soon as its event is predicted, and only once however often that tick
        // runs. If the event turns out not to have happened, it is heard again, as cancelled.
        session.listen([this](int64_t, const Shot &, bool cancelled) { sound(cancelled); });
        session.listen([this](int64_t, const Hit &, bool cancelled) { sound(cancelled); });
    }

    void sound(bool cancelled) {
        (cancelled ? sounds_faded : sounds_played)++;
    }

    // `script` stands in for a gamepad. The session reads only this player's part of it.
    void run_frame(int frame, const std::vector<Inputs> &script, BadWire &in, BadWire &out) {
        Packet packet;
        while (in.receive(frame, packet)) {
            session.read(OTHER, packet); // throws if the peers' hashes differ
        }
        auto tick = static_cast<size_t>(world.tick());
        if (tick < script.size()) {
            session.step(script[tick]); // first reruns the ticks that it had guessed wrong
        } else {
            session.settle();
        }
        session.write(OTHER, packet);
        out.send(frame, packet);
    }
};

#endif
