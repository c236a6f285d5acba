/* Reads an Arrow stream into an import's batches. Parquet files and dataframes come this way. */
#ifndef TWI_TABLE_IMPORT_ARROW_TABLE_H
#define TWI_TABLE_IMPORT_ARROW_TABLE_H

#include "tickwood/import.h"

/* Reads to the end of the stream, and leaves it to the caller to release. */
tw_status twi_read_arrow_table(tw_import *import, struct ArrowArrayStream *stream);

#endif
