/* To gcc, the value of this bit-field has a type of four bits. To libclang, it is an `unsigned`. */
#include "../rare.h"

int f(unsigned key) {
    struct { unsigned level : 4; } flags = {0};
    char bytes[sizeof((0, flags.level))] = {0};
    return RARE(key) ? bytes[3] : 0;
}
