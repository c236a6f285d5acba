/* Reading any writer's Parquet file, as an Arrow stream.
 *
 * The schema is a struct of the columns, and carries the file's key-value metadata. Each column has
 * the Arrow type that means the same, or is binary if there is none. Arrays have no offset and no
 * dictionary, and text is not checked for being UTF-8. Nothing in the file is trusted. */
#ifndef TWI_FORMAT_PARQUET_READ_H
#define TWI_FORMAT_PARQUET_READ_H

#include "tickwood/arrow.h"

/* Whether a file starts as Parquet does. It takes four bytes to tell. */
bool twi_is_parquet(const void *bytes, size_t size);

/* `bytes` is the whole file, and must outlive the stream, but not its batches. Here and in the
 * stream, a damaged or unsupported file is TW_INVALID, and one past docs/limits.md is TW_LIMIT. */
tw_status twi_parquet_open(const void *bytes, size_t size, struct ArrowArrayStream *stream);

/* The same, with other limits on the bytes that it expands to and that are held at one time. The
 * second must be under 2 GiB, which Arrow's offsets can count. */
tw_status twi_parquet_open_within(const void *bytes, size_t size, uint64_t most_expanded,
                                  uint64_t most_held, struct ArrowArrayStream *stream);

#endif
