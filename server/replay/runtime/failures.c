/* Every way in which checked code can stop: quietly, on an assertion, or in a sanitizer. */

#define DESCRIBE(...)                                                                       \
    do {                                                                                    \
        if (!(disprove_exchange->mode & SEARCHING))                                         \
            snprintf(disprove_exchange->text, sizeof disprove_exchange->text, __VA_ARGS__); \
    } while (0)

void __wrap_abort(void) { disprove_end(QUIT, CALLER); }
void __wrap_exit(void) __attribute__((alias("__wrap_abort")));
void __wrap__exit(void) __attribute__((alias("__wrap_abort")));
void __wrap__Exit(void) __attribute__((alias("__wrap_abort")));
void __wrap_quick_exit(void) __attribute__((alias("__wrap_abort")));

void __wrap___assert_fail(const char *condition) {
    DESCRIBE("assert(%s)", condition);
    disprove_end(ASSERTION, CALLER);
}

void __disprove_fail(const char *what) {
    DESCRIBE("%s", what);
    disprove_end(ASSERTION, CALLER);
}

/* AddressSanitizer. These are weak because the search's fast build has none. */

__attribute__((weak)) void __asan_set_error_report_callback(void (*callback)(const char *));
__attribute__((weak)) const char *__asan_get_report_description(void);

const char *__asan_default_options(void) {
    return "detect_leaks=0:symbolize=0:allocator_may_return_null=1:max_allocation_size_mb=1024:"
           "quarantine_size_mb=16:malloc_context_size=0:detect_stack_use_after_return=0:"
           "detect_odr_violation=0:print_legend=0:handle_sigfpe=0:verify_asan_link_order=0";
}

static void take_report(const char *report) {
    char *text = disprove_exchange->text;
    size_t used = 0;
    while (text[used]) used++;
    while (*report && used + 1 < sizeof disprove_exchange->text) text[used++] = *report++;
    text[used] = 0;
    disprove_end_with_process(MEMORY_FAULT, 0);
}

void __asan_on_error(void) {
    struct exchange *exchange = disprove_exchange;
    exchange->error_number = errno;
    disprove_note_frames();
    uintptr_t place = 0;
    for (uint32_t frame = 0; frame < exchange->frame_count && frame < 8; frame++)
        place = place * 31 + exchange->frames[frame].address;
    DESCRIBE("%s\n", __asan_get_report_description());
    if (!(exchange->mode & INSPECTING)) disprove_end_with_process(MEMORY_FAULT, place);
    __asan_set_error_report_callback(take_report);
}

/* The sanitizer's own report ends the process, which a search cannot afford at every bad access. */
#define BAD_ACCESS(which)                                                                 \
    __attribute__((weak)) void __real___asan_report_##which(void *address, size_t size);  \
    void __wrap___asan_report_##which(void *address, size_t size) {                       \
        if (disprove_exchange->mode & SEARCHING) disprove_end(MEMORY_FAULT, CALLER);      \
        __real___asan_report_##which(address, size);                                      \
    }
#define BAD_ACCESSES(size) BAD_ACCESS(load##size) BAD_ACCESS(store##size)

BAD_ACCESSES(1)
BAD_ACCESSES(2)
BAD_ACCESSES(4)
BAD_ACCESSES(8)
BAD_ACCESSES(16)
BAD_ACCESSES(_n)

/* UndefinedBehaviorSanitizer. Handling its checks here keeps the operands, and the process. */

struct type { uint16_t is_float, width_and_sign; char name[1]; };
struct check { const char *file; uint32_t line, column; const struct type *type, *second_type; };

/* An operand that is wider than a pointer comes by address. */
static long long operand(const struct type *type, uintptr_t value) {
    unsigned width = 1u << (type->width_and_sign >> 1);
    if (width > 8 * sizeof value) return *(const long long *)value;
    if (!(type->width_and_sign & 1)) return value;
    return (long long)((unsigned long long)value << (64 - width)) >> (64 - width);
}

static __attribute__((noreturn)) void end_at(const struct check *check, enum ending ending, uintptr_t place) {
    disprove_exchange->line = check->line;
    disprove_exchange->column = check->column;
    disprove_end(ending, place);
}

#define HANDLER(name) void __wrap___ubsan_handle_##name##_abort
#define ARITHMETIC(which, sign)                                                                   \
    HANDLER(which)(const struct check *check, uintptr_t left, uintptr_t right) {                  \
        long long first = operand(check->type, left), second = operand(check->type, right);       \
        if (*sign == '/' && second == 0) {                                                        \
            DESCRIBE("divides %lld by zero", first);                                              \
            end_at(check, ZERO_DIVISOR, CALLER);                                                  \
        }                                                                                         \
        DESCRIBE("%lld " sign " %lld does not fit in %s", first, second, check->type->name);      \
        end_at(check, OVERFLOWED, CALLER);                                                        \
    }

ARITHMETIC(add_overflow, "+")
ARITHMETIC(sub_overflow, "-")
ARITHMETIC(mul_overflow, "*")
ARITHMETIC(divrem_overflow, "/")

HANDLER(negate_overflow)(const struct check *check, uintptr_t value) {
    DESCRIBE("-(%lld) does not fit in %s", operand(check->type, value), check->type->name);
    end_at(check, OVERFLOWED, CALLER);
}

HANDLER(shift_out_of_bounds)(const struct check *check, uintptr_t left, uintptr_t right) {
    long long base = operand(check->type, left), count = operand(check->second_type, right);
    int width = 1 << (check->type->width_and_sign >> 1);
    if (count < 0 || count >= width) {
        DESCRIBE("shifts by %lld, but %s has %d bits", count, check->type->name, width);
        end_at(check, BAD_SHIFT_COUNT, CALLER);
    }
    if (base < 0) DESCRIBE("shifts %lld, a negative value, to the left", base);
    else DESCRIBE("%lld << %lld does not fit in %s", base, count, check->type->name);
    end_at(check, BAD_SHIFT_BASE, CALLER);
}

HANDLER(out_of_bounds)(const struct check *check, uintptr_t index) {
    disprove_exchange->operand = operand(check->second_type, index);
    DESCRIBE("%s", check->type->name);
    end_at(check, BAD_INDEX, CALLER);
}

HANDLER(type_mismatch_v1)(const struct check *check) { end_at(check, NULL_POINTER, CALLER); }

/* An array of no length, or a negative one, is an exhausted stack in all but name. */
HANDLER(vla_bound_not_positive)(void) { disprove_end(EXHAUSTED, CALLER); }
