/* The answers that a processor got from outside the world, on their way into the record of a tick
 * and out of it. The engine carries them as text, which calls.py writes and reads. */
#ifndef TWP_ANSWERS_H
#define TWP_ANSWERS_H

#include "binding.h"

extern PyMethodDef twp_world_answer_methods[];
extern PyMethodDef twp_store_answer_methods[];

#endif
