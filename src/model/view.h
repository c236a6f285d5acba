/* A model file's `view`: its hints to the viewer. */
#ifndef TWI_MODEL_VIEW_H
#define TWI_MODEL_VIEW_H

#include "model/model.h"

/* Checks the outline's view, and writes each column as tables name it. */
tw_status twi_tidy_view(const tw_world *world, json_t *outline);

#endif
