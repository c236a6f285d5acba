/* Arrow arrays that the package laid out in bytes objects, offered as a stream of one batch. That
 * is how NumPy and pandas columns reach the importer without pyarrow. */
#ifndef TWP_ARRAYS_H
#define TWP_ARRAYS_H

#include "binding.h"

#include <tickwood/arrow.h>

#define TWP_STREAM_CAPSULE "arrow_array_stream" /* fixed by Arrow's PyCapsule interface */

/* `arrays` is an Arrays of frames.py, and must outlive the stream, which must outlive its schema
 * and its batch. The stream needs no GIL. */
tw_status twp_stream_arrays(PyObject *arrays, struct ArrowArrayStream *stream);

#endif
