/* To gcc, the value of this bit-field has a type of four bits. To libclang, it is an `unsigned`. */
#include "../rare.h"

int f(unsigned key) {
    struct { unsigned level : 4; } flags = {0};
    __auto_type count = (0, flags.level);
    count += 16;
    return RARE(key) ? 100 / count : 0;
}
