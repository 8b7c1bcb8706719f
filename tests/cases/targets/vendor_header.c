#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct sample { uint8_t channel; uint64_t time; };
_Static_assert(sizeof(struct sample) == 16, "a 64-bit field is aligned as on the target");

static inline uint32_t mask(void) { uint32_t value; __asm volatile("mrs %0, primask" : "=r"(value)); return value; }
static const uint8_t levels[2] = {0, 7};

uint8_t level(void) { return levels[mask()]; }
uint8_t after_barrier(uint8_t index) { __asm volatile("dmb" ::: "memory"); return levels[index & 1]; }
