/* Writes random model files whose rules run on tiles and change no structure, and random
 * expressions for them. All have the same components, parameters and resource. */
#ifndef TESTS_MODEL_RANDOM_MODEL_H
#define TESTS_MODEL_RANDOM_MODEL_H

#include "tickwood/tickwood.h"

/* Each replaces what `text` holds, and gives it as a C string. */
const char *random_model(tw_bytes *text, tw_rng *rng);
const char *random_scalar(tw_bytes *text, tw_rng *rng);
const char *random_filter(tw_bytes *text, tw_rng *rng);

#endif
