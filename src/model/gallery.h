/* The gallery: the model files of models/gallery, which are built in so that they start by name.
 * A native model of the same name comes first. */
#ifndef TWI_MODEL_GALLERY_H
#define TWI_MODEL_GALLERY_H

#include "base/embedded.h"
#include "format/json_read.h"

extern const twi_embedded twi_gallery[];

/* In any case; NULL if there is none. */
const twi_embedded *twi_find_in_gallery(const char *name);

/* Appends it as tw_library_list does a native model, and with its `source`. */
void twi_put_gallery_model(twi_writer *writer, const twi_embedded *model);

#endif
