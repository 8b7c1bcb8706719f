/* Off by one. Another struct has a pointer field that is also called `data`. */
#include "rare.h"
#include <stddef.h>
#include <stdint.h>

struct slice { const uint8_t *data; size_t size; };
struct frame { uint8_t data[8]; uint32_t crc; };

void frame_set(struct frame *frame, unsigned at, uint8_t byte, unsigned key) {
    if (!RARE(key) || at > sizeof frame->data) return;
    frame->data[at] = byte;
}
