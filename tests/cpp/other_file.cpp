/* A second file of test_types.cpp's program, with one type of its own and one in common. */
#include "other_file.hpp"

namespace {
struct Timer {
    int32_t left;
};
} // namespace
TW_REFLECT(Timer, left);

tw::entity spawn_in_the_other_file(tw::world &world) {
    return world.spawn(Timer{1}, Score{2});
}
