/* The engine's importer. A table is read into a capsule, which holds a finished import; the
 * package then looks at its report, and spawns its rows or writes them over entities. */
#ifndef TWP_IMPORTING_H
#define TWP_IMPORTING_H

#include "binding.h"

extern PyMethodDef twp_import_methods[], twp_import_functions[];

#endif
