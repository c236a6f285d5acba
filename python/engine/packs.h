/* The methods of Store that write and read packs. Each takes an open file's descriptor. */
#ifndef TWP_PACKS_H
#define TWP_PACKS_H

#include "binding.h"

extern PyMethodDef twp_pack_methods[];

#endif
