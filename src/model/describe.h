/* A live world, written out as a model file. */
#ifndef TWI_MODEL_DESCRIBE_H
#define TWI_MODEL_DESCRIBE_H

#include "base/bytes.h"
#include "tickwood/model.h"

/* Writes the list of processors: each one's name and priority, then what `put_rest` adds. */
typedef void twi_put_processor(twi_writer *writer, const tw_world *world,
                               const tw_processor_info *info, void *user);
void twi_put_processors(twi_writer *writer, const tw_world *world, twi_put_processor *put_rest,
                        void *user);

twi_put_processor twi_put_required_components;

#endif
