/* The primitives that draw: from the tape while it lasts, then zeros or invented values. */

uint32_t disprove_drawn;
static const struct value *tape;
static uint32_t tape_length, tape_at, bytes_in_a_row, bytes_on_tape;
static int inventing;
static uint32_t invented_calls;

void disprove_start_draws(const struct job *job) {
    tape = (const struct value *)(job + 1);
    tape_length = job->count;
    inventing = job->seed != 0;
    disprove_drawn = invented_calls = tape_at = bytes_in_a_row = bytes_on_tape = 0;
    if (inventing) disprove_start_inventing(job->seed);
}

union floats { uint64_t bits; float single; double twice; };

uint64_t disprove_float_bits(double number, enum kind kind) {
    union floats result = {0};
    if (kind == F32) result.single = number;
    else result.twice = number;
    return result.bits;
}

uint64_t disprove_convert(struct value value, enum kind kind) {
    int from_float = value.kind == F32 || value.kind == F64, to_float = kind == F32 || kind == F64;
    if (value.kind == kind || (!from_float && !to_float)) return value.bits;
    union floats given = {value.bits};
    double number = value.kind == F32   ? given.single
                    : value.kind == F64 ? given.twice
                    : value.kind == U64 ? (double)value.bits
                                        : (double)(int64_t)value.bits;
    if (to_float) return disprove_float_bits(number, kind);
    return number > -9e18 && number < 9e18 ? (uint64_t)(int64_t)number : 0;
}

/* Many calls make a slow run, so the search asks for them by itself. */
static int is_call_too_many(enum kind kind, uint32_t site) {
    enum { MOST_INVENTED_CALLS = 24 };
    return kind == CHOICE && site == disprove_exchange->steering.calls_site && ++invented_calls > MOST_INVENTED_CALLS;
}

static int is_of_bytes(enum kind kind) { return kind == I8 || kind == U8; }

/* A mutant may draw more or fewer bytes than its tape has. The values after them then keep their meaning, and one
   that gave their number, as the result of a `read` does, still gives it. */
static const struct value *next_on_tape(enum kind kind) {
    static struct value recounted;
    if (tape_at < tape_length && disprove_exchange->mode & SEARCHING && disprove_exchange->steering.realigns) {
        if (is_of_bytes(kind)) {
            bytes_in_a_row++;
            if (!is_of_bytes(tape[tape_at].kind)) return NULL;
            bytes_on_tape++;
        } else {
            for (; tape_at < tape_length && is_of_bytes(tape[tape_at].kind); tape_at++) bytes_on_tape++;
            int gave_number = tape_at < tape_length && tape[tape_at].bits == bytes_on_tape;
            int is_stale = gave_number && kind < CHOICE && bytes_in_a_row != bytes_on_tape;
            recounted = (struct value){.bits = bytes_in_a_row, .kind = U32};
            bytes_in_a_row = bytes_on_tape = 0;
            if (is_stale) return tape_at++, &recounted;
        }
    }
    return tape_at < tape_length ? &tape[tape_at++] : NULL;
}

static uint64_t draw_for(enum kind kind, uint32_t site, uint32_t most, uint32_t caller) {
    uint64_t bits = 0;
    if (disprove_drawn >= MOST_VALUES) disprove_end(EXHAUSTED, 0);
    const struct value *given = next_on_tape(kind);
    if (given) bits = disprove_convert(*given, kind);
    else if (inventing && !is_call_too_many(kind, site)) bits = disprove_invent(kind, caller + site * 40503u, most);
    if (kind == BOOL) bits = bits != 0;
    if (kind >= CHOICE && bits > most) bits %= (uint64_t)most + 1;
    disprove_exchange->log[disprove_drawn++] = (struct value){bits, caller, site, kind};
    return bits;
}

/* `frame` is the primitive's. Two frames up is the line that called a nondeterministic function,
   which tells apart draws that share a site. Checked code is built with frame pointers. */
static uint64_t draw(enum kind kind, uint32_t site, uint32_t most, void **frame) {
    return draw_for(kind, site, most, (uintptr_t)((void **)frame[0])[1]);
}

#define DRAW(kind, most) draw(kind, site, most, __builtin_frame_address(0))
/* The empty asm keeps the call from becoming a jump, which would take the frame away. */
#define PRIMITIVE(type, name, kind, conversion)  \
    type __disprove_##name(unsigned site) {      \
        union floats value = {DRAW(kind, 0)};    \
        __asm__ volatile("");                    \
        return (type)value.conversion;           \
    }

PRIMITIVE(_Bool, bool, BOOL, bits)
PRIMITIVE(signed char, i8, I8, bits)
PRIMITIVE(unsigned char, u8, U8, bits)
PRIMITIVE(short, i16, I16, bits)
PRIMITIVE(unsigned short, u16, U16, bits)
PRIMITIVE(int, i32, I32, bits)
PRIMITIVE(unsigned, u32, U32, bits)
PRIMITIVE(long long, i64, I64, bits)
PRIMITIVE(unsigned long long, u64, U64, bits)
PRIMITIVE(float, f32, F32, single)
PRIMITIVE(double, f64, F64, twice)

unsigned __disprove_choice(unsigned site, unsigned most) {
    volatile unsigned value = DRAW(CHOICE, most);
    return value;
}

unsigned __disprove_length(unsigned site, unsigned most) {
    volatile unsigned value = DRAW(LENGTH, most);
    return value;
}

/* A value just outside lands just inside, where the faults are. */
long long __disprove_fit(long long value, long long least, long long most) {
    if (least > most || (least <= value && value <= most)) return value;
    uint64_t span = (uint64_t)most - least + 1;
    uint64_t beyond = value < least ? (uint64_t)least - value : (uint64_t)value - most;
    uint64_t inside = value ? (beyond - 1) % span : 0;
    uint64_t bits = value < least ? least + inside : most - inside;
    if (disprove_drawn - 1 < MOST_VALUES) disprove_exchange->log[disprove_drawn - 1].bits = bits;
    return bits;
}

void __disprove_assume(int condition) {
    if (!condition) disprove_end(REFUSED, CALLER);
}

int __disprove_is_replayed(void) { return 1; }
