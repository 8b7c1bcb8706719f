/* A compound literal at file scope has no name, but an earlier call can change it as any other static. */
#include "rare.h"

struct settings { int parts; };
static struct settings *const settings = &(struct settings){.parts = 2};

void set_parts(int parts) { settings->parts = parts; }

int share(unsigned key) {
    int total = 0;
    for (int i = 0; i < 5; i++) total += i;
    return RARE(key) ? total / settings->parts : 0;
}

static const struct { int *calls; } driver = {&(int){0}};

int next_slot(unsigned key) {
    int slots[4] = {0};
    return RARE(key) ? slots[(*driver.calls)++] : 0;
}
