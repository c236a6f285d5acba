/* The World method that notes spawns and despawns. */
#ifndef TWP_LISTENING_H
#define TWP_LISTENING_H

#include "binding.h"

extern PyMethodDef twp_listening_methods[];

#endif
