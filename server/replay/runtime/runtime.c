/* The runtime is one translation unit, so that it builds in one step and its parts can be inlined. */
#include "runtime.h"

#include "examination.h"

#include "server.c"

#include "draws.c"

#include "invent.c"

#include "registers.c"

#include "mend.c"

#include "coverage.c"

#include "texts.c"

#include "heap.c"

#include "failures.c"

#include "world.c"

#include "examine.c"

#include "unset.c"

#include "show.c"

#include "leaks.c"

#include "hangs.c"

#include "fields.c"

#include "locks.c"
