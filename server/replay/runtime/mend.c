/* Passes checksums and length fields. A tie is a comparison that came out equal for the input that a job was made
   from. When a change breaks one, the value that the input states is replaced by the one that the code computed,
   and the job runs again. The code is never bypassed, so the mended tape is an input like any other. */

enum { MOST_MENDS = 4, LONGEST_MENDED = 1 << 13 };

static struct { uint8_t bytes[2][LONGEST_TEXT]; uint32_t size, is_number; } broken;
static uint64_t tie_filter;

static void start_ties(void) {
    struct steering *steering = &disprove_exchange->steering;
    broken.size = tie_filter = 0;
    if (!(disprove_exchange->mode & SEARCHING)) return;
    for (uint32_t index = 0; index < steering->tie_count && index < MOST_TIES; index++)
        tie_filter |= (uint64_t)1 << steering->ties[index] % 64;
}

static inline int may_be_tie(uint32_t slot) { return tie_filter >> slot % 64 & 1; }

/* Numbers come in little-endian order. */
static __attribute__((noinline)) void note_broken_tie(uint32_t slot, const void *left, const void *right, uint32_t size,
                                                      int is_number) {
    struct steering *steering = &disprove_exchange->steering;
    for (uint32_t index = 0; index < steering->tie_count && index < MOST_TIES; index++) {
        if (steering->ties[index] != slot) continue;
        copy_unchecked((char *)broken.bytes[0], left, size);
        copy_unchecked((char *)broken.bytes[1], right, size);
        broken.size = size;
        broken.is_number = is_number;
        tie_filter = 0;
    }
}

enum spelling { AS_IT_IS, REVERSED, UPPER_HEX, LOWER_HEX, SPELLING_COUNT };

struct patch { uint32_t at, size, total_weight; uint8_t bytes[LONGEST_TEXT]; };

static uint32_t spell(uint8_t *spelled, const uint8_t *bytes, uint32_t size, enum spelling spelling) {
    const char *digits = spelling == UPPER_HEX ? "0123456789ABCDEF" : "0123456789abcdef";
    for (uint32_t index = 0; index < size; index++) {
        uint8_t byte = bytes[spelling == AS_IT_IS ? index : size - 1 - index];
        if (spelling < UPPER_HEX) {
            spelled[index] = byte;
        } else {
            spelled[2 * index] = digits[byte >> 4];
            spelled[2 * index + 1] = digits[byte & 15];
        }
    }
    return spelling < UPPER_HEX ? size : 2 * size;
}

static int is_byte(struct value value, uint8_t byte) {
    return (uint8_t)value.bits == byte && (value.kind == I8 || value.kind == U8);
}

/* Each place that holds one operand may become the patch. A long match is seldom chance, unless it is of zeros. */
static void find_operand(struct patch *patch, int side, uint32_t size, enum spelling spelling) {
    const struct value *log = disprove_exchange->log;
    uint8_t stated[LONGEST_TEXT];
    uint32_t length = spell(stated, broken.bytes[side], size, spelling), weight = 1;
    for (uint32_t index = 0; index < length; index++) weight += stated[index] && length > 1 ? 64 : 0;
    for (uint32_t at = 0; at + length <= disprove_drawn; at++) {
        uint32_t matched = 0;
        while (matched < length && is_byte(log[at + matched], stated[matched])) matched++;
        if (matched < length || below(patch->total_weight += weight) >= weight) continue;
        patch->at = at;
        patch->size = spell(patch->bytes, broken.bytes[!side], size, spelling);
    }
}

/* A number may be stored in fewer bytes than it is compared in. */
static int may_be_stored_in(uint32_t size) {
    for (uint32_t index = size; index < broken.size; index++)
        if (broken.bytes[0][index] != broken.bytes[1][index]) return 0;
    return broken.is_number;
}

const struct job *disprove_mended_job(void) {
    static struct { struct job job; struct value tape[LONGEST_MENDED]; } mended;
    static uint32_t mends;
    struct exchange *exchange = disprove_exchange;
    struct patch patch = {0};
    int is_dull = !exchange->novelty && exchange->ending < OUT_OF_STEPS && !disprove_heap_is_full();
    if (is_dull && mends < MOST_MENDS && disprove_drawn <= LONGEST_MENDED) {
        for (uint32_t size = broken.size; size > 0; size /= 2) {
            for (int spelling = 0; spelling < (broken.is_number ? SPELLING_COUNT : 1); spelling++) {
                find_operand(&patch, 0, size, spelling);
                find_operand(&patch, 1, size, spelling);
            }
            if (!may_be_stored_in(size / 2)) break;
        }
    }
    mends = patch.size ? mends + 1 : 0;
    if (!patch.size) return NULL;
    copy_unchecked((char *)mended.tape, (const char *)exchange->log, disprove_drawn * sizeof *mended.tape);
    for (uint32_t index = 0; index < patch.size; index++) mended.tape[patch.at + index].bits = patch.bytes[index];
    mended.job = (struct job){disprove_drawn, random_bits() | 1};
    return &mended.job;
}
