/* Store's methods for what the folder takes, and for giving room back. */
#ifndef TWP_DISK_H
#define TWP_DISK_H

#include "binding.h"

extern PyMethodDef twp_disk_methods[];

#endif
