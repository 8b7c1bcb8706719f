/* With -DNDEBUG the call goes with the assert, and step stays 0. */
#include <assert.h>

static int load_step(int *step) { *step = 4; return 1; }

int steps_in(int span) {
    int step = 0;
    assert(load_step(&step));
    return span / step;
}
