/* The little of Protocol Buffers that Lance's metadata needs. */
#ifndef TWI_STORE_LANCE_PROTO_H
#define TWI_STORE_LANCE_PROTO_H

#include "base/bytes.h"

void twi_proto_number(twi_writer *writer, uint32_t field, uint64_t number);
void twi_proto_bytes(twi_writer *writer, uint32_t field, const void *data, size_t size);
void twi_proto_text(twi_writer *writer, uint32_t field, const char *text);
void twi_proto_pair(twi_writer *writer, uint32_t field, const char *first, const char *second);

/* Opens a nested message or a packed list, and returns what twi_proto_close takes. */
size_t twi_proto_open(twi_writer *writer, uint32_t field);
void twi_proto_close(twi_writer *writer, size_t start);

/* The first nested message or text with that number; a failed reader if there is none. */
twi_reader twi_proto_find(twi_reader message, uint32_t field);

#endif
