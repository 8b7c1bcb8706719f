/* memcpy returns its target, which is in a parameter that dies with the call. */
#include "rare.h"
#include <string.h>

struct label { char text[24]; };

static const char *marked(struct label label, char mark) { return memcpy(label.text, &(char){mark}, 1); }

int first_of(int code) {
    struct label label = {{0}};
    return RARE(code) ? *marked(label, '*') : 0;
}
