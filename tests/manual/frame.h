/* Each program here gives the C examples of one page of docs/ what they take for granted, and
 * checks what they did. tests/python/test_manual.py cuts the page into the .inc files. */
#ifndef FRAME_H
#define FRAME_H

#include <assert.h>
#include <math.h>
#include <string.h>

#include "example.h"

#endif
