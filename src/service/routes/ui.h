/* The files of web/, which are built in. */
#ifndef TWI_SERVICE_ROUTES_UI_H
#define TWI_SERVICE_ROUTES_UI_H

#include "base/embedded.h"

extern const twi_embedded twi_ui_files[];

#endif
