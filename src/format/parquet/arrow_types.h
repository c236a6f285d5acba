/* Parquet has no type for a duration or for a pandas period, so pyarrow and Polars write those as
 * plain integers. What they really are is only in the Arrow schema that is kept in the footer. */
#ifndef TWI_FORMAT_PARQUET_ARROW_TYPES_H
#define TWI_FORMAT_PARQUET_ARROW_TYPES_H

#include "format/parquet/schema.h"

#define TWI_PARQUET_ARROW_KEY "ARROW:schema"

/* The keys of Arrow's metadata that a node's `extension` has the values of. */
extern const char *const twi_parquet_extension_keys[2];

/* Marks the durations, and names the extension types. `value` is that key's. The names point into
 * `decoded`, which the caller frees in any case. */
tw_status twi_parquet_restore_types(twi_parquet_schema *schema, twi_parquet_slice value,
                                    tw_bytes *decoded);

#endif
