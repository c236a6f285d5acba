/* Everything in the core library. */
#ifndef TICKWOOD_TICKWOOD_H
#define TICKWOOD_TICKWOOD_H

#include "accessor.h"
#include "archetype.h"
#include "buffer.h"
#include "entity.h"
#include "expr.h"
#include "history.h"
#include "interrupt.h"
#include "link.h"
#include "local.h"
#include "maths.h"
#include "memory.h"
#include "native.h"
#include "observer.h"
#include "processor.h"
#include "query.h"
#include "random.h"
#include "replication.h"
#include "resource.h"
#include "rollback.h"
#include "space.h"
#include "stable.h"
#include "state.h"
#include "status.h"
#include "text.h"
#include "threads.h"
#include "tick.h"
#include "type.h"
#include "world.h"

#endif
