#include <stdint.h>

struct clock {
    volatile uint32_t setting, count;
};
#define CLOCK ((struct clock *)0x40023800u)
static const uint8_t dividers[8] = {1, 2, 4, 8, 16, 32, 64, 128};

unsigned divider(void) {
    return dividers[CLOCK->setting >> 4 & 15];
}

unsigned rate(void) {
    return 8000000 / CLOCK->count;
}

unsigned last_divider(void) {
    return dividers[(int)(CLOCK->count & 7) - 1];
}

unsigned read_twice(void) {
    return CLOCK->count < 8 ? dividers[CLOCK->count] : 0;
}

unsigned after_a_write(void) {
    CLOCK->count = 1;
    return dividers[CLOCK->count];
}

unsigned if_it_is_the_clock(struct clock *which) {
    return dividers[which == CLOCK ? 8 : 0];
}

unsigned masked(void) {
    CLOCK->setting |= 1;
    return dividers[CLOCK->setting >> 4 & 7];
}

unsigned through_a_pointer(struct clock *which) {
    return dividers[which->count % 8];
}

unsigned flash_word(const uint32_t *table) {
    uintptr_t address = 0x08000000u + (table[0] & 0xff0);
    return *(const uint32_t *)(address << 2);
}
