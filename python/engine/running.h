/* World's methods that run it, change its processors, and measure it. */
#ifndef TWP_RUNNING_H
#define TWP_RUNNING_H

#include "binding.h"

extern PyMethodDef twp_running_methods[];

#endif
