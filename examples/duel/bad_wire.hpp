// One direction of a bad connection, in place of a socket. It loses a quarter of the packets, and
// delays each of the others by its own number of frames, so that they overtake each other.
#ifndef DUEL_BAD_WIRE_HPP
#define DUEL_BAD_WIRE_HPP

#include <cstdint>
#include <map>
#include <random>
#include <vector>

using Packet = std::vector<uint8_t>;

class BadWire {
  public:
    explicit BadWire(uint32_t seed) : dice_(seed) {
    }

    void send(int frame, const Packet &packet) {
        if (dice_() % 4 != 0) {
            int delay = 2 + static_cast<int>(dice_() % 6);
            by_arrival_.emplace(frame + delay, packet);
        }
    }

    // Takes the next packet that has arrived by this frame, if there is one.
    bool receive(int frame, Packet &packet) {
        if (by_arrival_.empty() || by_arrival_.begin()->first > frame) {
            return false;
        }
        packet = by_arrival_.extract(by_arrival_.begin()).mapped();
        return true;
    }

  private:
    std::mt19937 dice_;
    std::multimap<int, Packet> by_arrival_;
};

#endif
