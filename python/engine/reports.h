/* Functions that read a source of ticks: a report, as an Arrow stream or as a file's bytes, and the
 * first difference between two sources. */
#ifndef TWP_REPORTS_H
#define TWP_REPORTS_H

#include "binding.h"

#include <tickwood/report.h>
#include <tickwood/store.h>

extern PyMethodDef twp_report_functions[];

/* Takes over `source` in a capsule, for one of those functions. */
PyObject *twp_wrap_source(tw_status status, tw_source *source);

/* (tick, difference), unless `status` is a failure to raise. */
PyObject *twp_divergence(tw_status status, const tw_divergence *found);

#endif
