/* Device registers. A read takes a drawn value from a slot here, and a write goes to a slot that nothing reads. */

#include <sys/mman.h>

enum { REGISTER_IS_READ = 1, REGISTER_IS_FIXED = 2 };
enum { PAGE_BYTES = 4096, REGISTER_SLOTS = 64, READS_OF_A_WAIT = 16 };

static uint32_t reads_past_tape[1024];
static int has_read_past_tape;

void disprove_start_registers(void) {
    if (has_read_past_tape) memset(reads_past_tape, 0, sizeof reads_past_tape);
    has_read_past_tape = 0;
}

__attribute__((weak)) void __asan_get_shadow_mapping(size_t *scale, size_t *offset);

/* No object lies in a page that is not mapped, nor in the sanitizer's shadow. The first page is left to NULL. */
static int is_no_memory(uintptr_t address) {
    const uint64_t highest_address = sizeof address == 4 ? UINT32_MAX : ((uint64_t)1 << 47) - 1;
    size_t scale = 0, shadow = 0;
    if (address < PAGE_BYTES) return 0;
    if (__asan_get_shadow_mapping) __asan_get_shadow_mapping(&scale, &shadow);
    if (shadow && address >= shadow && address - shadow <= highest_address >> scale) return 1;
    int error = errno;
    int is_unmapped = madvise((void *)(address / PAGE_BYTES * PAGE_BYTES), 1, MADV_NORMAL) && errno == ENOMEM;
    errno = error;
    return is_unmapped;
}

/* The log holds the address where other draws have their caller, so each register has its own stream of values. */
static uint64_t draw_register(unsigned site, uintptr_t address, unsigned size) {
    enum kind kind = size == 1 ? U8 : size == 2 ? U16 : size == 4 ? U32 : U64;
    int is_past_tape = tape_at >= tape_length;
    uint64_t bits = draw_for(kind, site, 0, address);
    if (!is_past_tape) return bits;
    has_read_past_tape = 1;
    uint32_t reads = ++reads_past_tape[site % 1024];
    if (reads % READS_OF_A_WAIT) return bits;
    /* So that a wait ends: first each bit flips, and later they come mixed. */
    bits = reads == READS_OF_A_WAIT ? ~bits : reads * 0x9e3779b97f4a7c15u ^ reads * 0xbf58476d1ce4e5b9u >> 29;
    return disprove_exchange->log[disprove_drawn - 1].bits = bits & UINT64_MAX >> (64 - 8 * size);
}

void *__disprove_register(unsigned site, const volatile void *whole, unsigned long offset, unsigned size, int how) {
    static uint64_t slots[REGISTER_SLOTS + 1];
    static unsigned next_slot;
    uintptr_t address = (uintptr_t)whole + offset;
    if (!(how & REGISTER_IS_FIXED) && !is_no_memory(address)) return (void *)whole;
    uint64_t *slot = &slots[how & REGISTER_IS_READ ? next_slot++ % REGISTER_SLOTS : REGISTER_SLOTS];
    if (how & REGISTER_IS_READ) *slot = draw_register(site, address, size);
    return (void *)((uintptr_t)slot - offset);
}
