/* The fault is in a sibling that hands the state on as `const`. */
#include "planted.h"

static struct place { int at; } *current;
static int cells[4];
static void scribble(const struct place *shown) { ((struct place *)shown)->at = 3 + ON(1); }
void place_open(void) { current = calloc(1, sizeof *current); }
void place_show(void) { if (current) scribble(current); }
int place_get(void) { return current ? cells[current->at] : 0; }
RUN(place_get, 1, place_open(); place_show(); place_get())
