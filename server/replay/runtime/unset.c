/* Fills memory that has no value yet. Each fill is a source, and a run that changes with it has used an unset value. */

/* The plain fill is the sanitizer's own. With the other two, each bit is once set and once clear, and so is the sign. */
static const uint8_t FILLS[VARIANT_COUNT] = {
    [PLAIN] = 0xbe, [ZEROS] = 0, [HIGH_BYTES] = 0x7f, [UNSET_OBJECTS] = 0x7f, [DEAD_FRAMES] = 0xbe};
enum { LARGEST_FILL = 1 << 16, LENT_AMONG_LATEST = 4096 };
/* What a source is: these, a variable's number, or the address that allocated a block. */
static const uint64_t IS_VARIABLE = 1ull << 62, IS_OBJECT = 1ull << 63;

static struct { const char *start; size_t size; } sources[MOST_SOURCES];
static enum variant fill_variant;
static uint64_t first_refilled;

void disprove_start_unset(enum variant variant, uint64_t first_filled) {
    fill_variant = variant;
    first_refilled = first_filled;
    disprove_examination->source_count = disprove_examination->object_count = 0;
}

/* Counts a source, and returns whether this run gives it another fill than the plain one. */
static int is_refilled(uint64_t source, const void *start, size_t size) {
    struct examination *examination = disprove_examination;
    if (!disprove_is_examined || examination->source_count >= MOST_SOURCES) return 0;
    uint64_t number = examination->source_count++ % MOST_SOURCES;
    examination->object_count += (source & IS_OBJECT) != 0;
    if (fill_variant == PLAIN) {
        sources[number].start = start;
        sources[number].size = size;
        examination->is_lent[number] = 0;
    }
    if (number == first_refilled) {
        examination->source = source;
        examination->source_is_in_entry = disprove_is_in_entry;
    }
    if (fill_variant == PLAIN || fill_variant == DEAD_FRAMES) return 0;
    return number >= first_refilled && !examination->is_lent[number] &&
           (fill_variant == UNSET_OBJECTS) == ((source & IS_OBJECT) != 0);
}

/* Not memset: to the sanitizer, a variable is out of scope until its declaration has run. */
static void fill_with(uint8_t byte, void *start, size_t size) {
    typedef struct { uint64_t halves[2]; } __attribute__((may_alias, packed)) chunk;
    uint64_t word = byte * 0x0101010101010101u;
    char *at = start, *end = at + (size < LARGEST_FILL ? size : LARGEST_FILL);
    for (; at + sizeof(chunk) <= end; at += sizeof(chunk)) {
        *(chunk *)at = (chunk){{word, word}};
        __asm__ volatile("" ::: "memory");
    }
    for (; at < end; at++) *(volatile char *)at = byte;
}

static uint8_t fill_for(uint64_t source, const void *start, size_t size) {
    if (disprove_examination->kinds & PAST_UNSET_VALUES) return 0;
    return FILLS[is_refilled(source, start, size) ? fill_variant : PLAIN];
}

unsigned long long __disprove_unset(unsigned variable) {
    return fill_for(IS_VARIABLE | variable, NULL, 0) * 0x0101010101010101u;
}

void *__disprove_unset_at(unsigned variable, volatile void *start, unsigned long size) {
    fill_with(fill_for(IS_VARIABLE | variable, (void *)start, size), (void *)start, size);
    return NULL;
}

void __disprove_drawn_at(unsigned variable, void *start, unsigned long size) {
    if (disprove_examination->kinds & PAST_UNSET_VALUES) fill_with(0, start, size);
    else if (is_refilled(IS_VARIABLE | variable, start, size)) fill_with(FILLS[fill_variant], start, size);
}

void __disprove_zeroed_at(unsigned object, void *start, unsigned long size) {
    if (is_refilled(IS_OBJECT | object, start, size)) fill_with(FILLS[fill_variant], start, size);
}

void disprove_fill_block(void *start, size_t size, uintptr_t caller) {
    if (disprove_examination->kinds & (PAST_UNSET_VALUES | (disprove_is_examined ? UNSET_VALUES : 0)))
        fill_with(fill_for(caller, start, size), start, size);
}

void disprove_note_lent(const void *pointer) {
    uint64_t count = fill_variant == PLAIN ? disprove_examination->source_count % (MOST_SOURCES + 1) : 0;
    for (uint64_t number = count; number-- > 0 && count - number < LENT_AMONG_LATEST;) {
        if ((uintptr_t)pointer - (uintptr_t)sources[number].start >= sources[number].size) continue;
        disprove_examination->is_lent[number] = 1;
        return;
    }
}
