#ifndef TESTS_CPP_OTHER_FILE_HPP
#define TESTS_CPP_OTHER_FILE_HPP

#include "tickwood/tickwood.hpp"

struct Score {
    int32_t points;
};
TW_REFLECT(Score, points);

tw::entity spawn_in_the_other_file(tw::world &world);

#endif
